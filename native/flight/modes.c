/* The mission's modes, and the burns that are sequenced rather than chosen among the actions. */
#include "flight/parts.h"

static const double EXIT_SHARE = 0.9;  /* of the tolerance, however well the orbit is known */
static const double WALK_IN_STEP = 4;  /* the most that a step may multiply the heat rate by */
static const double WALK_IN_END = 0.6; /* of the set point */
static const double AIM_SHARE = 0.9;   /* of the heat limit: the most that a sized burn aims at */
static const double HOVERING_SHARE = 0.7, HOVERING_FLOOR = 0.4; /* of the heat limit */
static const double ALTITUDE_SLACK_KM = 10;
static const double WAITING_DRIFT_KM =
    60; /* what flattening and J3 take off periapsis as it turns */
/* Of the allowable heat rate. Any attitude will do under 1%, and so high the air is little known.
 */
static const double UNTIMED_SHARE = 0.001;

/* Of the timing limit, in sigmas. Walking in takes some passes on which nothing can be felt. */
static const double TIMING_SIGMAS = 3.5, WALK_IN_TIMING_SIGMAS = 4.5;

/* The part of the tolerance that navigation leaves. */
double ab_sure_tolerance_km(const ab_flight_state *state) {
    return fmax(state->briefing.tolerance_km - AB_NAVIGATION_SIGMAS * ab_apoapsis_sigma_km(state),
                0);
}

/* At or below the target; or within tolerance, and nearer than the next pass would leave it. */
bool ab_should_exit(const ab_flight_state *state, double burn_mps) {
    const double distance_km = ab_distance_km(state);
    return distance_km <= 0 || (state->navigator.confirmed &&
                                distance_km <= EXIT_SHARE * state->briefing.tolerance_km &&
                                distance_km <= ab_sure_tolerance_km(state) &&
                                2 * distance_km < ab_drop_km(&state->prediction, burn_mps));
}

/* An exit cannot be undone. So it waits in safe mode if the apoapsis rests on one reading, is in
 * dispute, or is less sure than the tolerance and than a fix would make it. */
ab_reason ab_begin_exit(ab_flight_state *state) {
    const bool sure =
        state->navigator.confirmed && (ab_apoapsis_sigma_km(state) < state->briefing.tolerance_km ||
                                       state->navigator.passes_since_fix <= 1);
    state->mode = sure ? AB_MODE_EXIT : AB_MODE_SAFE;
    return sure ? AB_REASON_NONE : AB_REASON_AWAITING_EARTH;
}

static bool knows_the_time(const ab_flight_config *config, const ab_flight_state *state) {
    const bool waiting =
        state->mode == AB_MODE_SAFE &&
        state->prediction.pass.periapsis_altitude_km > config->limits.highest_altitude_km;
    const double sigmas = waiting ? WALK_IN_TIMING_SIGMAS : TIMING_SIGMAS;
    return config->count_mps == 0 || config->limits.timing_s == 0 ||
           sigmas * state->prediction.timing_sigma_s < config->limits.timing_s;
}

static ab_reason need_for_safety(const ab_flight_config *config, const ab_flight_state *state) {
    const int32_t patience = state->mode == AB_MODE_SAFE ? 0 : config->blind_passes;
    if (ab_in_pause(config, state))
        return AB_REASON_CONJUNCTION;
    if (!knows_the_time(config, state))
        return AB_REASON_AWAITING_EARTH;
    if (state->safe_commanded)
        return AB_REASON_COMMANDED;
    if (state->passes_without_drag > patience)
        return AB_REASON_BLIND;
    return ab_exit_at_risk(config, state) ? AB_REASON_PROPELLANT : AB_REASON_NONE;
}

/* What walk-in and a pop-up aim at: the corridor law's heat rate, or that of the highest altitude
 * allowed if it is more, but never the limit. */
double ab_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state) {
    bool end_game;
    const double highest_km = ab_highest_km(config, state, 1);
    const double wanted = fmax(ab_corridor_aim_w_cm2(config, state, &end_game),
                               ab_heat_at_altitude_w_cm2(&state->prediction, highest_km));
    return fmin(wanted, AIM_SHARE * fmin(state->prediction.heat_limit_w_cm2,
                                         state->flown.heat_limit_w_cm2));
}

/* Whether walking in far enough to brake would leave too little for the exit. */
static bool cannot_walk_in(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    const double useful =
        fmin(AB_SHALLOWEST_SHARE * prediction->heat_limit_w_cm2, ab_aim_w_cm2(config, state));
    const double burn_mps =
        fmin(ab_burn_for_altitude_mps(config, prediction, config->limits.highest_altitude_km),
             ab_burn_for_heat_mps(prediction, useful));
    return -burn_mps > ab_affordable_mps(config, state);
}

static bool walked_in(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_pass *pass = &state->prediction.pass;
    return pass->periapsis_altitude_km < ab_highest_km(config, state, 0.5) &&
           pass->peak_heat_rate_w_cm2 >= WALK_IN_END * ab_aim_w_cm2(config, state);
}

/* Settle the mode for this apoapsis. Returns the reason for safe mode or for an early exit. */
ab_reason ab_choose_mode(const ab_flight_config *config, ab_flight_state *state) {
    const bool braking = ab_braking(state), held = state->safe_commanded || state->inhibited;
    if (!held) {
        if (state->mode == AB_MODE_EXIT)
            return AB_REASON_NONE; /* still here, so the exit burn fell short or was missed */
        const bool sure = state->navigator.confirmed && !braking;
        if (ab_distance_km(state) <= (sure ? ab_sure_tolerance_km(state) / 2 : 0))
            return ab_begin_exit(state);
        if (!braking && cannot_walk_in(config, state))
            return ab_begin_exit(state) == AB_REASON_NONE ? AB_REASON_PROPELLANT
                                                          : AB_REASON_AWAITING_EARTH;
    }
    const ab_reason danger = need_for_safety(config, state);
    if (danger != AB_REASON_NONE)
        state->mode = AB_MODE_SAFE;
    else if (!braking)
        state->mode = walked_in(config, state) ? AB_MODE_MAIN : AB_MODE_WALK_IN;
    if (state->mode == AB_MODE_MAIN && state->prediction.limit_reason == AB_REASON_LIFETIME)
        state->mode = AB_MODE_WALK_OUT;
    return danger;
}

/* At the hyperbola's periapsis, from its speed to that of the capture orbit: vis-viva twice. */
static double capture_burn_mps(const ab_flight_config *config, const ab_orbit *hyperbola) {
    const double mu = config->planet.mu_km3_s2, radius_km = hyperbola->periapsis_radius_km;
    const double motion = AB_TURN_RAD / config->capture_period_s;
    const double axis_km = cbrt(mu / (motion * motion));
    const double before = mu * (2 / radius_km - 2 / (radius_km + hyperbola->apoapsis_radius_km));
    const double slowing_mps = 1e3 * (sqrt(before) - sqrt(mu * (2 / radius_km - 1 / axis_km)));
    return -ab_clamp(slowing_mps, 0, config->max_capture_mps);
}

/* First to the top of the air, then down in steps, each measured before the next. Where the Sun
 * lifts periapsis faster than that, the steps count from the last pass. */
static double walk_in_burn_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    const double top_km = config->limits.highest_altitude_km;
    const ab_pass *pass = &prediction->pass;
    if (state->felt.peak_mps2 == 0 && pass->periapsis_altitude_km > top_km + ALTITUDE_SLACK_KM)
        return ab_burn_for_altitude_mps(config, &state->prediction, top_km);
    const double last = state->felt.peak_mps2 / fmax(pass->peak_deceleration_mps2, 1e-30);
    const double step = WALK_IN_STEP * fmax(last / 2, 1) * pass->peak_heat_rate_w_cm2;
    const double least = ab_heat_at_altitude_w_cm2(prediction, top_km);
    const double aim = ab_aim_w_cm2(config, state), limit = prediction->heat_limit_w_cm2;
    /* The limits leave no room under the highest altitude, so it brakes from above that. */
    if (aim < ab_heat_at_altitude_w_cm2(prediction, ab_highest_km(config, state, 1)))
        return ab_within(pass->peak_heat_rate_w_cm2, HOVERING_FLOOR * limit, limit)
                   ? 0
                   : ab_burn_for_heat_mps(prediction, fmin(step, HOVERING_SHARE * limit));
    return ab_burn_for_heat_mps(prediction, fmin(fmax(step, least), aim));
}

/* Unsure of the time, it must keep to air that can be met in any attitude. Before it loses the time
 * altogether, and can burn no more, it climbs to where it can wait. */
static double safe_altitude_km(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    const double waiting_km =
        fmax(config->safe_altitude_km, config->exit_altitude_km) + WAITING_DRIFT_KM;
    if (ab_losing_the_time(config, state))
        return waiting_km;
    if (knows_the_time(config, state))
        return config->safe_altitude_km;
    const double excess =
        prediction->pass.peak_heat_rate_w_cm2 / (UNTIMED_SHARE * prediction->allowable_w_cm2);
    const double thin_km = prediction->pass.periapsis_altitude_km +
                           prediction->scale_height_km * log(fmax(excess, 1e-30)) +
                           AB_NAVIGATION_SIGMAS * ab_periapsis_sigma_km(state);
    return ab_clamp(thin_km + ALTITUDE_SLACK_KM, config->safe_altitude_km, waiting_km);
}

static double safe_burn_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_pass *pass = &state->prediction.pass;
    const double altitude_km = safe_altitude_km(config, state);
    if (pass->status == AB_STATUS_OK &&
        pass->periapsis_altitude_km > altitude_km - ALTITUDE_SLACK_KM)
        return 0;
    return fmax(ab_burn_for_altitude_mps(config, &state->prediction, altitude_km), 0);
}

double ab_sequenced_burn_mps(const ab_flight_config *config, const ab_flight_state *state) {
    switch (state->mode) {
    case AB_MODE_CAPTURE:
        return capture_burn_mps(config, &state->orbit);
    case AB_MODE_WALK_IN:
        return walk_in_burn_mps(config, state);
    case AB_MODE_EXIT:
        return fmax(ab_burn_for_altitude_mps(config, &state->prediction, config->exit_altitude_km),
                    0);
    case AB_MODE_SAFE:
        return safe_burn_mps(config, state);
    default:
        return 0;
    }
}
