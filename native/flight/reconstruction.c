/* Take in one sensor packet: what the last burn and pass did, and where the spacecraft now is. */
#include "flight/prediction.h"

enum { MOST_SKIPPED_ORBITS = 3 };

/* Drag that was not felt is doubted by this many times its sigma, as its tail is long. */
static const double UNFELT_SIGMAS = 2;
static const double MOST_HIDDEN = 4;      /* times the predicted drag */
static const double SAME_BURN_MPS = 1e-9; /* whatever a build's rounding made of it */
static const double LEARNING_PASSES = 3;  /* in which the estimator takes up a change of level */

static bool has_fix(const ab_flight_config *config, const ab_flight_state *state,
                    const ab_sensors *sensors, ab_fix_kind kind) {
    const ab_fix *fix = &sensors->fix;
    const ab_orbit *orbit = &fix->orbit;
    const bool hyperbola = state->mode == AB_MODE_CAPTURE && orbit->apoapsis_radius_km < 0;
    const double apoapsis_km = hyperbola ? -orbit->apoapsis_radius_km : orbit->apoapsis_radius_km;
    return sensors->fix_kind == (int32_t)kind && ab_within(fix->apoapsis_time_s, -1e11, 1e11) &&
           ab_within(orbit->periapsis_radius_km, config->planet.polar_radius_km / 2, apoapsis_km) &&
           apoapsis_km < 1e9 && ab_within(orbit->inclination_deg, -1, 189) &&
           ab_within(orbit->raan_deg, -1e3, 1e3) && ab_within(orbit->aop_deg, -1e3, 1e3) &&
           ab_within(fix->time_sigma_s, 0, 1e4) && ab_within(fix->apoapsis_sigma_km, 0, 1e3) &&
           ab_within(fix->periapsis_sigma_km, 0, 1e3) && ab_within(fix->angle_sigma_deg, 0, 90);
}

/* An error in periapsis that has stood for some passes is in the estimator's level by now. */
static bool take_fix(const ab_flight_config *config, ab_flight_state *state,
                     const ab_sensors *sensors, ab_fix_kind kind) {
    const double before_km = state->orbit.periapsis_radius_km;
    const double passes = fmax(state->navigator.passes_since_fix - 1, 0);
    if (!has_fix(config, state, sensors, kind) || !ab_take_fix(state, &sensors->fix))
        return false;
    if (state->estimator.passes > 0)
        ab_estimator_lift(config, &state->estimator,
                          (state->orbit.periapsis_radius_km - before_km) * passes /
                              (passes + LEARNING_PASSES));
    return true;
}

/* A burn at the wrong time does less than it should. */
static double review_burn(const ab_flight_config *config, ab_flight_state *state,
                          const ab_sensors *sensors, bool works) {
    const ab_felt_burn burn = ab_read_burn(config, state, sensors, works);
    const double off_rad =
        AB_TURN_RAD * state->flown.timing_sigma_s / ab_period_s(&config->planet, &state->orbit);
    ab_filter_burn(&config->planet, state, burn.delta_v_mps,
                   state->flown.km_per_mps *
                       (burn.sigma_mps + fabs(burn.delta_v_mps) * fmin(off_rad * off_rad, 1)));
    return burn.delta_v_mps;
}

static void measure_air(const ab_flight_config *config, ab_flight_state *state,
                        const ab_pulse *pulse) {
    const ab_prediction *flown = &state->flown;
    const ab_pass *pass = &flown->pass;
    const double peak = log(ab_clamp(pulse->peak_mps2 / pass->peak_deceleration_mps2, 1e-2, 1e2));
    const double drag = log(ab_clamp(pulse->drag_mps / pass->drag_delta_v_mps, 1e-2, 1e2));
    const double noise = pulse->peak_sigma_mps2 / pulse->peak_mps2;
    const double drag_noise = pulse->drag_sigma_mps / pulse->drag_mps;
    const ab_air_reading reading = {
        .log_scale = log(flown->density_scale) + peak,
        .variance = noise * noise,
        .shape_variance = noise * noise + drag_noise * drag_noise,
        .shape = ab_clamp(state->estimator.shape.mean + drag - peak, -1, 1),
        .spike = log(ab_clamp(pulse->highest_mps2 / pulse->peak_mps2, 1, 3))};
    if (ab_estimator_measure(config, &state->estimator, &flown->site, &reading))
        ab_note(state, AB_EVENT_DENSITY_SURGE);
}

/* Whatever drag there was, it was too little to see: but a noisy sensor hides much. While noise
 * drowns the pulse, each prediction has the same error, so n of them have n^2 times its variance.
 */
static double unseen_sigma_mps(const ab_flight_state *state, const ab_pulse *pulse,
                               double sigma_mps) {
    const double drag_mps = state->flown.pass.drag_delta_v_mps;
    const double passes = state->navigator.passes_drowned;
    const double hidden_mps = fmin(UNFELT_SIGMAS * pulse->drag_sigma_mps, MOST_HIDDEN * drag_mps);
    sigma_mps = fmin(sigma_mps, drag_mps);
    return passes == 0 ? sigma_mps : fmax(sigma_mps, hidden_mps) * sqrt(2 * passes - 1);
}

/* On to the next apoapsis, with the drag that was felt, or else with the predicted. */
static void fly_over(const ab_flight_config *config, ab_flight_state *state, const ab_pulse *pulse,
                     bool works) {
    ab_pass *pass = &state->flown.pass;
    double sigma_mps = UNFELT_SIGMAS * state->flown.density_sigma * pass->drag_delta_v_mps;
    const bool drowned = works && !pulse->seen && pass->drag_delta_v_mps > AB_LEAST_DRAG_MPS;
    state->navigator.passes_drowned = drowned ? state->navigator.passes_drowned + 1 : 0;
    if (pass->status == AB_STATUS_OK && pulse->seen) {
        measure_air(config, state, pulse);
        ab_add_drag(&config->planet, pulse->drag_mps - pass->drag_delta_v_mps, pass);
        sigma_mps = pulse->drag_sigma_mps;
    } else if (works)
        sigma_mps = unseen_sigma_mps(state, pulse, sigma_mps);
    if (pass->status == AB_STATUS_OK)
        ab_filter_pass(config, state, pulse, sigma_mps);
    else
        state->navigator.confirmed = 0; /* it is still here, so it was not where it thought */
    ab_estimator_advance(config, &state->estimator, pulse->seen);
    if (state->passes_since_burn < config->limits.passes_between_burns)
        state->passes_since_burn++;
}

static void review_pass(const ab_flight_config *config, ab_flight_state *state,
                        const ab_sensors *sensors) {
    const double orbits = (state->now_s - state->time_s) / state->flown.pass.duration_s;
    const int32_t skipped = (int32_t)ab_clamp(orbits - 0.5, 0, MOST_SKIPPED_ORBITS);
    ab_pulse pulse;
    const bool works = ab_read_pass(config, state, sensors, &pulse);
    /* After a skipped orbit the readings are of a pass that was never predicted. */
    const bool readable = works && skipped == 0;
    pulse.seen &= readable;
    state->passes_without_drag = works ? 0 : state->passes_without_drag + 1;
    state->risk_spent += state->pass_risk;

    const bool fixed = skipped == 0 && take_fix(config, state, sensors, AB_FIX_KIND_LATE);
    const double burn_mps = review_burn(config, state, sensors, readable);
    state->felt = (ab_felt){burn_mps, readable ? fmax(pulse.drag_mps, 0) : 0, 0, 0, 0, 0};
    if (pulse.seen)
        state->felt = (ab_felt){burn_mps,        pulse.drag_mps,        pulse.drag_sigma_mps,
                                pulse.peak_mps2, pulse.peak_sigma_mps2, pulse.highest_mps2};
    if (burn_mps != 0 || state->burn_alarms > 0) {
        state->passes_since_burn = 0;
        state->last_burn_s = state->time_s;
    }
    state->burn_alarms = 0;
    if (fixed || fabs(burn_mps - state->flown.burn_mps) > SAME_BURN_MPS)
        ab_predict_pass(config, state, burn_mps, &state->flown);
    fly_over(config, state, &pulse, readable);
    for (int32_t orbit = 0; orbit < skipped; orbit++) { /* at most MOST_SKIPPED_ORBITS */
        ab_predict_pass(config, state, 0, &state->flown);
        fly_over(config, state, &pulse, false);
    }
}

static bool fix_is_overdue(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_navigator *navigator = &state->navigator;
    const double late_s = ab_period_s(&config->planet, &state->orbit);
    return (config->fix_interval_passes > 0 &&
            navigator->passes_since_heard >= config->fix_interval_passes) ||
           (config->fix_interval_s > 0 &&
            state->now_s - navigator->heard_s > config->fix_interval_s + late_s);
}

void ab_navigate(const ab_flight_config *config, ab_flight_state *state,
                 const ab_sensors *sensors) {
    if (ab_within(sensors->time_s, -1e11, 1e11))
        state->now_s = sensors->time_s;
    if (!(state->briefing.mass_kg > 0))
        return; /* never started, or lost altogether: with no orbit it makes no burn */
    if (!state->has_prediction) {
        if (has_fix(config, state, sensors, AB_FIX_KIND_CURRENT))
            ab_take_first_fix(state, &sensors->fix);
    } else if (sensors->burn_alarm) { /* still at the same apoapsis, to decide again */
        const double burn_mps =
            review_burn(config, state, sensors, state->passes_without_drag == 0);
        state->orbit = ab_burn(&config->planet, &state->orbit, burn_mps);
        state->burn_alarms++;
    } else {
        review_pass(config, state, sensors);
        take_fix(config, state, sensors, AB_FIX_KIND_CURRENT);
        state->navigator.passes_since_heard++;
        if (sensors->fix_kind != AB_FIX_KIND_NONE) {
            state->navigator.passes_since_heard = 0;
            state->navigator.heard_s = state->now_s;
        } else if (fix_is_overdue(config, state))
            ab_note(state, AB_EVENT_NO_FIX);
    }
    if (has_fix(config, state, sensors, AB_FIX_KIND_IMPOSED)) {
        ab_take_first_fix(state, &sensors->fix);
        state->navigator.confirmed = 1;
    }
}
