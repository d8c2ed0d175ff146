/* The rules that operators live by: time between burns, a pause for solar conjunction, and when to
 * finish. None is a matter of safety, so they narrow the choice of burn and cause no pop-up. */
#include "flight/parts.h"

enum { LEGS = 12, HALVINGS = 12 };

static const double END_GAME_PASSES = 6;
static const double PAUSE_LEAD_ORBITS = 2; /* so that Earth sees it leave the air */
static const double SLOWEST_PACE = 1e-3;   /* of the heat limit */
static const double FLOWN_SHARE = 0.85;    /* of a limit: where guidance flies under it */
static const double WALK_OUT_SHARE = 0.33; /* the same under the lifetime rule, with its margin */
static const double PASSED_H = 2; /* a local time gone by so lately is not waited for a whole day */

static double full_drop_km(const ab_flight_state *state, double heat_rate_w_cm2) {
    return state->prediction.drop_km * heat_rate_w_cm2 /
           state->prediction.pass.peak_heat_rate_w_cm2;
}

bool ab_in_end_game(const ab_flight_state *state, double heat_rate_w_cm2) {
    return ab_distance_km(state) < END_GAME_PASSES * full_drop_km(state, heat_rate_w_cm2);
}

/* The end-game is exempt from the time between burns, but not from a count of passes. */
bool ab_may_trim(const ab_flight_config *config, const ab_flight_state *state) {
    const bool rested =
        fabs(state->time_s - state->last_burn_s) >= config->limits.seconds_between_burns;
    return !state->inhibited && state->passes_since_burn >= config->limits.passes_between_burns &&
           (rested || state->end_game);
}

/* The passes that a burn made now must do for. */
double ab_passes_to_burn(const ab_flight_config *config, const ab_flight_state *state) {
    const double spacing_s = state->end_game ? 0 : config->limits.seconds_between_burns;
    return fmax(config->limits.passes_between_burns,
                ceil(spacing_s / fmax(state->prediction.pass.duration_s, 1)));
}

bool ab_in_pause(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_limits *limits = &config->limits;
    const double lead_s = PAUSE_LEAD_ORBITS * ab_period_s(&config->planet, &state->orbit);
    return limits->pause_end_s > limits->pause_start_s &&
           ab_within(state->time_s, limits->pause_start_s - lead_s, limits->pause_end_s);
}

/* Part of the way down. Its clock is the time, or the local time of the node. */
typedef struct {
    double heat_seconds; /* its length, times the heat rate that it is flown at */
    double least_s;      /* under the lifetime rule */
    double clock_per_s;
} leg;

/* J2 turns the node, and the mean Sun moves on. */
static double local_time_h_per_s(const ab_planet *planet, const ab_orbit *orbit) {
    const double far = orbit->apoapsis_radius_km, near = orbit->periapsis_radius_km;
    const double size = planet->gravity_radius_km * (far + near) / (2 * far * near);
    const double node_rad_s = -1.5 * AB_TURN_RAD / ab_period_s(planet, orbit) * planet->j2 * size *
                              size * cos(orbit->inclination_deg * AB_RAD_PER_DEG);
    return (node_rad_s - planet->mean_sun_rad_s) * (planet->spin_rad_s < 0 ? -24 : 24) /
           AB_TURN_RAD;
}

/* At one heat rate, a kilometre of apoapsis takes a time that goes as sqrt(e / a): by vis-viva,
 * Kepler's third law, and the length of a pass. */
static double slowness(const ab_orbit *orbit) {
    const double span_km = orbit->apoapsis_radius_km + orbit->periapsis_radius_km;
    return sqrt(fmax(orbit->apoapsis_radius_km - orbit->periapsis_radius_km, 1)) / span_km;
}

/* Air that turns with the planet drags an orbit toward the equator, by this much on average over
 * the latitudes of periapsis, on the way down to that apoapsis. */
static double tilt_lost_deg(const ab_planet *planet, const ab_orbit *now, double apoapsis_km) {
    const double near = now->periapsis_radius_km, far = now->apoapsis_radius_km;
    const double log_speeds = log(far * (apoapsis_km + near) / (apoapsis_km * (far + near))) / 2;
    const double speed_km_s = sqrt(2 * planet->mu_km3_s2 / near * far / (far + near));
    return planet->spin_rad_s * near / speed_km_s * sin(now->inclination_deg * AB_RAD_PER_DEG) *
           log_speeds / 2 / AB_RAD_PER_DEG;
}

/* The legs shorten toward the target, where the node turns fastest. */
static void plan_legs(const ab_flight_config *config, const ab_flight_state *state, leg *legs) {
    const double heat_s_per_km = state->prediction.pass.duration_s / full_drop_km(state, 1);
    ab_orbit orbit = state->orbit;
    for (int k = 0; k < LEGS; k++) {
        const double share = (k + 0.5) / LEGS, leg_km = ab_distance_km(state) * 2 * share / LEGS;
        orbit.apoapsis_radius_km =
            state->briefing.target_radius_km + ab_distance_km(state) * share * share;
        orbit.inclination_deg =
            state->orbit.inclination_deg -
            tilt_lost_deg(&config->planet, &state->orbit, orbit.apoapsis_radius_km);
        const double period_s = ab_period_s(&config->planet, &orbit);
        const double passes = config->limits.lifetime_s / period_s;
        legs[k] = (leg){
            heat_s_per_km * leg_km * slowness(&orbit) / slowness(&state->orbit),
            passes > 0
                ? period_s * leg_km / (WALK_OUT_SHARE * ab_lifetime_drop_km(config, &orbit, passes))
                : 0,
            config->finish == AB_FINISH_AT_TIME ? 1 : local_time_h_per_s(&config->planet, &orbit)};
    }
}

static double clock_run(const leg *legs, double heat_rate_w_cm2) {
    double run = 0;
    for (int k = 0; k < LEGS; k++)
        run += legs[k].clock_per_s * fmax(legs[k].heat_seconds / heat_rate_w_cm2, legs[k].least_s);
    return run;
}

/* How far the clock has still to run while braking, in the direction that it runs. */
static double clock_left(const ab_flight_config *config, const ab_flight_state *state,
                         double direction) {
    const ab_limits *limits = &config->limits;
    const double pause_s =
        fmax(limits->pause_end_s - fmax(limits->pause_start_s, state->time_s), 0);
    if (config->finish == AB_FINISH_AT_TIME)
        return config->finish_time_s - state->time_s -
               (limits->pause_start_s < config->finish_time_s ? pause_s : 0);
    const double rate = local_time_h_per_s(&config->planet, &state->orbit);
    const double hours =
        direction * (config->finish_local_time_h -
                     ab_local_time_h(&config->planet, &state->orbit, state->time_s));
    const double left_h = remainder(hours + PASSED_H - 12, 24) + 12 - PASSED_H;
    const bool pauses_first = left_h > direction * rate * (limits->pause_start_s - state->time_s);
    return left_h - (pauses_first ? direction * rate * pause_s : 0);
}

/* The steady heat rate that finishes on time, by bisection; the limit itself if that is too late.
 */
static double pace_w_cm2(const ab_flight_config *config, const ab_flight_state *state) {
    leg legs[LEGS];
    plan_legs(config, state, legs);
    double fast = state->prediction.heat_limit_w_cm2, slow = SLOWEST_PACE * fast;
    const double direction = clock_run(legs, slow) < 0 ? -1 : 1;
    const double left = clock_left(config, state, direction);
    for (int halving = 0; halving < HALVINGS; halving++) {
        const double middle = sqrt(fast * slow);
        if (direction * clock_run(legs, middle) > left)
            slow = middle;
        else
            fast = middle;
    }
    return fast;
}

/* The limit that a burn is chosen by comes down by the most that the passes before the next burn
 * may rise; beyond that horizon, a pop-up keeps the limit. Their mean is what keeps the pace. */
void ab_keep_rules(const ab_flight_config *config, ab_flight_state *state) {
    ab_prediction *prediction = &state->prediction;
    state->end_game = ab_in_end_game(state, prediction->heat_limit_w_cm2);
    const double horizon = ab_may_trim(config, state) ? ab_passes_to_burn(config, state) - 1 : 0;
    const int32_t passes = (int32_t)ab_clamp(horizon, 0, AB_MOST_PASSES_AHEAD);
    const bool paced = config->finish != AB_FINISH_SOONEST && !state->end_game &&
                       prediction->pass.drag_delta_v_mps > AB_NO_DRAG_MPS;
    const double pace = paced ? pace_w_cm2(config, state) : HUGE_VAL;
    double log_ratios[AB_MOST_PASSES_AHEAD], rise = 0, sum = 1;
    ab_look_ahead(config, state, prediction, passes, log_ratios);
    for (int32_t pass = 0; pass < passes; pass++) { /* at most AB_MOST_PASSES_AHEAD */
        rise = fmax(rise, log_ratios[pass] +
                              ab_estimator_mean_sigma(&state->estimator, AB_MOST_PASSES_AHEAD));
        sum += exp(log_ratios[pass]);
    }
    if (passes > 0)
        ab_tighten(prediction, prediction->heat_limit_w_cm2 * exp(-rise),
                   (ab_reason)prediction->limit_reason);
    const double felt = AB_FELT_DRAG_MPS * prediction->drop_km_per_mps / full_drop_km(state, 1);
    const double highest = ab_heat_at_altitude_w_cm2(prediction, ab_highest_km(config, state, 2));
    ab_tighten(prediction, fmax(pace * (passes + 1) / sum, fmax(felt, highest)) / FLOWN_SHARE,
               AB_REASON_EARLY);
}
