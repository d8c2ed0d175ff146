/* Take in one sensor packet: what the last burn and pass did, and where the spacecraft now is. */
#include "flight/parts.h"

static const double LEAST_DRAG_MPS = 0.02; /* less says nothing of the air where passes fly */
static const double SCALING_ERROR = 0.005; /* of a scaled prediction, for each scale height */
static const int32_t MOST_SKIPPED_ORBITS = 4;

static bool within(double value, double low, double high) { return value >= low && value <= high; }

static bool has_fix(const ab_flight_config *config, const ab_flight_state *state,
                    const ab_sensors *sensors) {
    const ab_orbit *orbit = &sensors->orbit;
    const bool hyperbola = state->mode == AB_MODE_CAPTURE && orbit->apoapsis_radius_km < 0;
    const double apoapsis_km = hyperbola ? -orbit->apoapsis_radius_km : orbit->apoapsis_radius_km;
    return sensors->has_fix && within(sensors->time_s, -1e11, 1e11) &&
           within(orbit->periapsis_radius_km, config->planet.polar_radius_km / 2, apoapsis_km) &&
           apoapsis_km < 1e9 && within(orbit->inclination_deg, -1, 181) &&
           within(orbit->raan_deg, -1e3, 1e3) && within(orbit->aop_deg, -1e3, 1e3);
}

/* No two passes are alike to the last bit, unless both were in vacuum. */
static bool accelerometer_works(const ab_flight_state *state, const ab_sensors *sensors) {
    const bool repeats = sensors->drag_delta_v_mps == state->sensors.drag_delta_v_mps &&
                         sensors->peak_deceleration_mps2 == state->sensors.peak_deceleration_mps2;
    return within(sensors->drag_delta_v_mps, 0, 1e4) &&
           within(sensors->peak_deceleration_mps2, 0, 1e3) &&
           within(sensors->delivered_delta_v_mps, -1e3, 1e3) &&
           !(repeats && sensors->drag_delta_v_mps > 0);
}

static ab_pass fly_again(const ab_flight_config *config, const ab_flight_state *state,
                         double burn_mps) {
    const ab_orbit orbit = ab_burn(&config->planet, &state->orbit, burn_mps);
    ab_pass pass;
    ab_propagate_with(config->surrogate, &config->planet, &state->flown.drag, &orbit, state->time_s,
                      &pass);
    return pass;
}

/* The true density over the predicted, or 0 where the pass was too high to tell. */
static double measured_ratio(const ab_flight_config *config, const ab_flight_state *state,
                             const ab_sensors *sensors, double burn_mps) {
    ab_pass expected = state->flown.pass;
    double scale = ab_drag_ratio(config, &state->flown, burn_mps - state->flown.burn_mps);
    if (SCALING_ERROR * fabs(log(scale)) > config->estimator.measurement_sigma) {
        expected = fly_again(config, state, burn_mps);
        scale = 1;
    }
    if (expected.status != AB_STATUS_OK || scale * expected.drag_delta_v_mps < LEAST_DRAG_MPS)
        return 0;
    const double both = sensors->drag_delta_v_mps / expected.drag_delta_v_mps *
                        sensors->peak_deceleration_mps2 / expected.peak_deceleration_mps2;
    return ab_clamp(sqrt(both) / scale, 1e-2, 1e2);
}

/* With no fix, fly the last pass again with the drag that was felt, and any that were skipped. */
static void reckon(const ab_flight_config *config, ab_flight_state *state, double burn_mps,
                   int32_t orbits) {
    for (int32_t orbit = 0; orbit < orbits; orbit++) {
        const ab_pass pass = fly_again(config, state, orbit == 0 ? burn_mps : 0);
        if (pass.status != AB_STATUS_OK)
            return;
        state->orbit = pass.next;
        state->time_s += pass.duration_s;
    }
}

static void review_pass(const ab_flight_config *config, ab_flight_state *state,
                        const ab_sensors *sensors, bool fixed) {
    const double elapsed = (sensors->time_s - state->time_s) / state->flown.pass.duration_s;
    const int32_t orbits = (int32_t)ab_clamp(elapsed + 0.5, 1, MOST_SKIPPED_ORBITS);
    const bool works = accelerometer_works(state, sensors);
    /* After a skipped orbit the readings are of a pass that was never predicted. */
    const bool readable = works && orbits == 1;
    const double burn_mps = readable ? sensors->delivered_delta_v_mps : state->flown.burn_mps;

    state->passes_without_drag = works ? 0 : state->passes_without_drag + 1;
    if (!works)
        ab_note(state, AB_EVENT_ACCELEROMETER_STUCK);
    if (fabs(burn_mps) < fabs(state->flown.burn_mps) / 2)
        ab_note(state, AB_EVENT_MISSED_BURN);
    else if (state->flown.burn_mps != 0)
        state->passes_since_burn = 0;
    if (state->passes_since_burn < config->limits.passes_between_burns)
        state->passes_since_burn += orbits;
    ab_read_gauge(config, state, sensors->propellant_kg, burn_mps);

    const double ratio = readable ? measured_ratio(config, state, sensors, burn_mps) : 0;
    if (ratio > 0) {
        state->flown.drag.density_scale *= ratio;
        if (ab_estimator_measure(&config->estimator, &state->estimator,
                                 state->flown.site.longitude_rad,
                                 log(state->flown.drag.density_scale)))
            ab_note(state, AB_EVENT_DENSITY_SURGE);
    }
    for (int32_t orbit = 0; orbit < orbits; orbit++)
        ab_estimator_advance(&config->estimator, &state->estimator);
    if (!fixed)
        reckon(config, state, burn_mps, orbits);
}

/* The fixes that were due and did not come. */
int32_t ab_missed_fixes(const ab_flight_config *config, const ab_flight_state *state) {
    const int32_t missed = state->passes_without_fix - (config->fix_interval_passes - 1);
    return missed > 0 ? missed : 0;
}

void ab_navigate(const ab_flight_config *config, ab_flight_state *state,
                 const ab_sensors *sensors) {
    const bool fixed = has_fix(config, state, sensors);
    if (state->has_prediction)
        review_pass(config, state, sensors, fixed);
    state->sensors = *sensors;
    state->passes_without_fix = fixed ? 0 : state->passes_without_fix + 1;
    if (ab_missed_fixes(config, state) > 0)
        ab_note(state, AB_EVENT_NO_FIX);
    if (fixed) {
        state->orbit = sensors->orbit;
        state->time_s = sensors->time_s;
    }
}
