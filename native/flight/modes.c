/* The mission's modes, and the burns that are sequenced rather than chosen among the actions. */
#include "flight/parts.h"

static const double EXIT_SHARE = 0.9;  /* of the tolerance; the rest is for navigation error */
static const double WALK_IN_STEP = 4;  /* the most that a step may multiply the heat rate by */
static const double WALK_IN_END = 0.6; /* of the set point */
static const double POP_UP_SIGMAS = 1.5;
static const double ALTITUDE_SLACK_KM = 10;

/* At or below the target; or within tolerance, and nearer than the next pass would leave it. */
bool ab_should_exit(const ab_flight_config *config, const ab_flight_state *state, double burn_mps) {
    const double distance_km = ab_distance_km(state);
    return distance_km <= 0 || (distance_km <= EXIT_SHARE * state->briefing.tolerance_km &&
                                2 * distance_km < ab_drop_km(config, &state->prediction, burn_mps));
}

/* An exit cannot be undone, so with a fix overdue it waits in safe mode. */
ab_reason ab_begin_exit(const ab_flight_config *config, ab_flight_state *state) {
    const bool blind = ab_missed_fixes(config, state) > 0;
    state->mode = blind ? AB_MODE_SAFE : AB_MODE_EXIT;
    return blind ? AB_REASON_BLIND : AB_REASON_NONE;
}

/* The danger, if any, that even the highest action would leave. */
static ab_reason beyond_the_actions(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    const bool may_trim = state->passes_since_burn >= config->limits.passes_between_burns;
    const double burn_mps = may_trim ? config->actions_mps[config->action_count - 1] : 0;
    const double least = ab_drag_ratio(config, prediction, burn_mps);
    const double worst = least * exp(POP_UP_SIGMAS * prediction->density_sigma);
    const double altitude_km =
        prediction->pass.periapsis_altitude_km + burn_mps * prediction->km_per_mps;
    if (prediction->pass.status != AB_STATUS_OK || altitude_km < config->limits.lowest_altitude_km)
        return AB_REASON_TOO_LOW;
    if (worst * prediction->pass.peak_heat_rate_w_cm2 > config->limits.heat_rate_w_cm2)
        return AB_REASON_TOO_HOT;
    if (least * prediction->drop_km > ab_overshoot_km(state) && !ab_should_exit(config, state, 0))
        return AB_REASON_OVERSHOOT;
    return AB_REASON_NONE;
}

static ab_reason need_for_safety(const ab_flight_config *config, const ab_flight_state *state) {
    const int32_t patience = state->mode == AB_MODE_SAFE ? 0 : config->blind_passes;
    if (state->safe_commanded)
        return AB_REASON_COMMANDED;
    if (ab_missed_fixes(config, state) > patience || state->passes_without_drag > patience)
        return AB_REASON_BLIND;
    return config->guard ? beyond_the_actions(config, state) : AB_REASON_NONE;
}

static double walk_in_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state) {
    bool end_game;
    return ab_corridor_aim_w_cm2(config, state, &end_game);
}

/* Settle the mode for this apoapsis. Returns the reason for safe mode, if that is the one. */
ab_reason ab_choose_mode(const ab_flight_config *config, ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    if (state->mode == AB_MODE_EXIT)
        return AB_REASON_NONE; /* still here, so the exit burn was missed */
    const bool in_the_air = state->mode == AB_MODE_MAIN || state->mode == AB_MODE_WALK_OUT;
    const double near_km = in_the_air ? 0 : state->briefing.tolerance_km / 2;
    if (ab_distance_km(state) <= near_km && !state->safe_commanded)
        return ab_begin_exit(config, state);

    const ab_reason danger = need_for_safety(config, state);
    if (danger != AB_REASON_NONE)
        state->mode = AB_MODE_SAFE;
    else if (!in_the_air) {
        const bool arrived =
            prediction->pass.periapsis_altitude_km < config->limits.highest_altitude_km &&
            prediction->pass.peak_heat_rate_w_cm2 >= WALK_IN_END * walk_in_aim_w_cm2(config, state);
        state->mode = arrived ? AB_MODE_MAIN : AB_MODE_WALK_IN;
    }
    if (state->mode == AB_MODE_MAIN && prediction->limit_reason == AB_REASON_LIFETIME)
        state->mode = AB_MODE_WALK_OUT;
    return danger;
}

/* At the hyperbola's periapsis, from its speed to that of the capture orbit: vis-viva twice. */
static double capture_burn_mps(const ab_flight_config *config, const ab_orbit *hyperbola) {
    const double mu = config->planet.mu_km3_s2, radius_km = hyperbola->periapsis_radius_km;
    const double motion = AB_TURN_RAD / config->capture_period_s;
    const double axis_km = cbrt(mu / (motion * motion));
    const double before = mu * (2 / radius_km - 2 / (radius_km + hyperbola->apoapsis_radius_km));
    return 1e3 * (sqrt(mu * (2 / radius_km - 1 / axis_km)) - sqrt(before));
}

/* First to the top of the air, then down in steps, each measured before the next. */
static double walk_in_burn_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    const double top_km = config->limits.highest_altitude_km;
    if (prediction->pass.periapsis_altitude_km > top_km + ALTITUDE_SLACK_KM)
        return ab_burn_for_altitude_mps(config, state, top_km);
    const double step = WALK_IN_STEP * prediction->pass.peak_heat_rate_w_cm2;
    return ab_burn_for_heat_mps(config, prediction, fmin(step, walk_in_aim_w_cm2(config, state)));
}

double ab_sequenced_burn_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_pass *pass = &state->prediction.pass;
    switch (state->mode) {
    case AB_MODE_CAPTURE:
        return capture_burn_mps(config, &state->orbit);
    case AB_MODE_WALK_IN:
        return walk_in_burn_mps(config, state);
    case AB_MODE_EXIT:
        return fmax(ab_burn_for_altitude_mps(config, state, config->exit_altitude_km), 0);
    case AB_MODE_SAFE:
        if (pass->status == AB_STATUS_OK &&
            pass->periapsis_altitude_km > config->safe_altitude_km - ALTITUDE_SLACK_KM)
            return 0;
        return fmax(ab_burn_for_altitude_mps(config, state, config->safe_altitude_km), 0);
    default:
        return 0;
    }
}
