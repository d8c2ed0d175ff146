/* The burns that bring periapsis down to the corridor: capture and walk-in. */
#include "flight/guidance.h"

static const double WALK_IN_STEP = 4; /* heat rate factor per step, until density is measured */
/* More than this many scale heights above `highest_altitude_km`, aim by altitude, not heat rate. */
static const double FAR_HEIGHTS = 7;
/* A burn error of BURN_SIGMAS may put periapsis at most ERROR_HEIGHTS scale heights too low. */
static const double BURN_SIGMAS = 4, ERROR_HEIGHTS = 2;
static const double WALK_IN_END = 0.6; /* heat rate / aim at which the walk-in ends */
static const double AIM_SHARE = 0.9;   /* highest aim, as a fraction of the heat limit */
static const double HOVERING_SHARE = 0.7, HOVERING_FLOOR = 0.4; /* fractions of the heat limit */

/* Returns the heat rate that a walk-in or a pop-up aims at:
 * min(AIM_SHARE x heat limit, max(the corridor law's aim, the heat rate at `ab_highest_km`)). */
double ab_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state) {
    bool end_game;
    const double highest_km = ab_highest_km(config, state, 1);
    const double wanted = fmax(ab_corridor_aim_w_cm2(config, state, &end_game),
                               ab_heat_at_altitude_w_cm2(&state->prediction, highest_km));
    return fmin(wanted, AIM_SHARE * fmin(state->prediction.heat_limit_w_cm2,
                                         state->flown.heat_limit_w_cm2));
}

/* Whether a walk-in deep enough for useful drag would leave the propellant for the exit. */
bool ab_can_pay_to_walk_in(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    const double useful =
        fmin(AB_SHALLOWEST_SHARE * prediction->heat_limit_w_cm2, ab_aim_w_cm2(config, state));
    const double burn_mps =
        fmin(ab_burn_for_altitude_mps(config, prediction, config->limits.highest_altitude_km),
             ab_burn_for_heat_mps(prediction, useful));
    return -burn_mps <= ab_affordable_mps(config, state);
}

bool ab_has_walked_in(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_pass *pass = &state->prediction.pass;
    return state->prediction.limit_reason != AB_REASON_DENSITY_UNKNOWN &&
           pass->periapsis_altitude_km < ab_highest_km(config, state, 0.5) &&
           pass->peak_heat_rate_w_cm2 >= WALK_IN_END * ab_aim_w_cm2(config, state);
}

/* Returns the next walk-in burn. The first goes to the top of the atmosphere, and later ones step
 * down by WALK_IN_STEP. Once density has been measured, the guard's limit alone sets the steps. */
static double walk_in_aim_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    const double top_km = config->limits.highest_altitude_km;
    const ab_pass *pass = &prediction->pass;
    const bool first = state->estimator.passes == 0;
    if (pass->periapsis_altitude_km >
        top_km + (first ? AB_ALTITUDE_SLACK_KM : FAR_HEIGHTS * config->planet.scale_height_km))
        return ab_burn_for_altitude_mps(config, prediction, top_km);
    const double step = first ? WALK_IN_STEP * pass->peak_heat_rate_w_cm2 : HUGE_VAL;
    const double least = ab_heat_at_altitude_w_cm2(prediction, top_km);
    const double aim = ab_aim_w_cm2(config, state), limit = prediction->heat_limit_w_cm2;
    /* If even `ab_highest_km` is too hot, stay above it, at about HOVERING_SHARE x the limit. */
    if (aim < ab_heat_at_altitude_w_cm2(prediction, ab_highest_km(config, state, 1)))
        return ab_within(pass->peak_heat_rate_w_cm2, HOVERING_FLOOR * limit, limit)
                   ? 0
                   : ab_burn_for_heat_mps(prediction, fmin(step, HOVERING_SHARE * limit));
    return ab_burn_for_heat_mps(prediction, fmin(fmax(step, least), aim));
}

/* Returns the walk-in burn, shortened if it is large to leave room for its execution error. */
double ab_walk_in_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const double burn_mps = walk_in_aim_mps(config, state),
                 share = BURN_SIGMAS * config->estimator.burn_share;
    const double room_mps =
        ERROR_HEIGHTS * config->planet.scale_height_km / state->prediction.km_per_mps;
    return fmax(burn_mps, (burn_mps - room_mps) / (1 + share));
}

/* Returns the capture burn at periapsis: the change in v = sqrt(mu (2 / r - 1 / a)). */
double ab_capture_mps(const ab_flight_config *config, const ab_orbit *hyperbola) {
    const double mu = config->planet.mu_km3_s2, radius_km = hyperbola->periapsis_radius_km;
    const double motion = AB_TURN_RAD / config->capture_period_s;
    const double axis_km = cbrt(mu / (motion * motion));
    const double before = mu * (2 / radius_km - 2 / (radius_km + hyperbola->apoapsis_radius_km));
    const double slowing_mps = 1e3 * (sqrt(before) - sqrt(mu * (2 / radius_km - 1 / axis_km)));
    return -ab_clamp(slowing_mps, 0, config->max_capture_mps);
}
