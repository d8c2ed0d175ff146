/* The mission's modes, and the burns that are sequenced rather than chosen among the actions. */
#include "flight/protection.h"

enum { MOST_CHECKS = 4 };

static const double WAITING_DRIFT_KM =
    60; /* what flattening and J3 take off periapsis as it turns */
/* Of the allowable heat rate. Any attitude will do under 1%, and so high the air is little known.
 */
static const double UNTIMED_SHARE = 0.001;

/* An exit cannot be undone. So it waits in safe mode if the apoapsis rests on one reading, is in
 * dispute, or is less sure than the tolerance and than a fix would make it. */
static ab_reason begin_exit(ab_flight_state *state) {
    const bool sure =
        state->navigator.confirmed && (ab_apoapsis_sigma_km(state) < state->briefing.tolerance_km ||
                                       state->navigator.passes_since_fix <= 1);
    state->mode = sure ? AB_MODE_EXIT : AB_MODE_SAFE;
    return sure ? AB_REASON_NONE : AB_REASON_AWAITING_EARTH;
}

/* Settle the mode for this apoapsis. Returns the reason for safe mode or for an early exit. */
static ab_reason choose_mode(const ab_flight_config *config, ab_flight_state *state) {
    const bool braking = ab_braking(state), held = state->safe_commanded || state->inhibited;
    if (!held) {
        if (state->mode == AB_MODE_EXIT)
            return AB_REASON_NONE; /* still here, so the exit burn fell short or was missed */
        const bool sure = state->navigator.confirmed && !braking;
        if (ab_distance_km(state) <= (sure ? ab_sure_tolerance_km(state) / 2 : 0))
            return begin_exit(state);
        if (!braking && !ab_can_pay_to_walk_in(config, state))
            return begin_exit(state) == AB_REASON_NONE ? AB_REASON_PROPELLANT
                                                       : AB_REASON_AWAITING_EARTH;
    }
    const ab_reason danger = ab_check_monitors(config, state);
    if (danger != AB_REASON_NONE)
        state->mode = AB_MODE_SAFE;
    else if (!braking)
        state->mode = ab_has_walked_in(config, state) ? AB_MODE_MAIN : AB_MODE_WALK_IN;
    if (state->mode == AB_MODE_MAIN && state->prediction.limit_reason == AB_REASON_LIFETIME)
        state->mode = AB_MODE_WALK_OUT;
    return danger;
}

/* Unsure of the time, it must keep to air that can be met in any attitude. Before it loses the time
 * altogether, and can burn no more, it climbs to where it can wait. */
static double safe_altitude_km(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    const double waiting_km =
        fmax(config->safe_altitude_km, config->exit_altitude_km) + WAITING_DRIFT_KM;
    if (ab_losing_the_time(config, state))
        return waiting_km;
    if (ab_knows_the_time(config, state))
        return config->safe_altitude_km;
    const double excess =
        prediction->pass.peak_heat_rate_w_cm2 / (UNTIMED_SHARE * prediction->allowable_w_cm2);
    const double thin_km = prediction->pass.periapsis_altitude_km +
                           prediction->scale_height_km * log(fmax(excess, 1e-30)) +
                           AB_NAVIGATION_SIGMAS * ab_periapsis_sigma_km(state);
    return ab_clamp(thin_km + AB_ALTITUDE_SLACK_KM, config->safe_altitude_km, waiting_km);
}

static double safe_burn_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_pass *pass = &state->prediction.pass;
    const double altitude_km = safe_altitude_km(config, state);
    if (pass->status == AB_STATUS_OK &&
        pass->periapsis_altitude_km > altitude_km - AB_ALTITUDE_SLACK_KM)
        return 0;
    return fmax(ab_burn_for_altitude_mps(config, &state->prediction, altitude_km), 0);
}

static double sequenced_burn_mps(const ab_flight_config *config, const ab_flight_state *state) {
    switch (state->mode) {
    case AB_MODE_WALK_IN:
        return ab_walk_in_mps(config, state);
    case AB_MODE_EXIT:
        return fmax(ab_burn_for_altitude_mps(config, &state->prediction, config->exit_altitude_km),
                    0);
    case AB_MODE_SAFE:
        return safe_burn_mps(config, state);
    default:
        return 0;
    }
}

/* Safe mode wins over an inhibit, which holds every other burn. */
static void propose_burn(const ab_flight_config *config, ab_flight_state *state,
                         const float *scores, ab_decision *decision) {
    decision->reason = (int32_t)choose_mode(config, state);
    if (state->inhibited && state->mode != AB_MODE_SAFE) {
        decision->reason = AB_REASON_INHIBITED;
        return;
    }
    if (ab_braking(state)) {
        if (ab_has_choice(config, state))
            ab_choose_trim(config, state, scores, decision);
        else
            decision->reason = state->on_pace ? AB_REASON_EARLY : AB_REASON_BURN_SPACING;
        if (!ab_should_exit(state, decision->delta_v_mps))
            return;
        decision->source = AB_SOURCE_SEQUENCER;
        decision->reason = (int32_t)begin_exit(state);
    }
    decision->delta_v_mps = sequenced_burn_mps(config, state);
}

/* Another burn for one that breaks a limit: a higher action if one will do, or else a pop-up. That
 * goes only as far as the corridor, unless nothing more can be done or nothing less has worked. */
static double remedy_mps(const ab_flight_config *config, ab_flight_state *state, ab_reason broken,
                         int32_t checks_left) {
    const ab_prediction *flown = &state->flown;
    const double to_aim_mps =
        flown->burn_mps + ab_burn_for_heat_mps(flown, ab_aim_w_cm2(config, state));
    if (broken == AB_REASON_TOO_SHALLOW) { /* one reading never buys more than an action could */
        state->mode = AB_MODE_WALK_IN;
        return state->inhibited ? 0 : fmax(to_aim_mps, config->actions_mps[0]);
    }
    const bool scalable = flown->pass.status == AB_STATUS_OK;
    if (scalable && ab_braking(state) && ab_may_trim(config, state) && checks_left > 1) {
        const int32_t action = ab_next_safe_action(config, flown);
        if (action < config->action_count)
            return config->actions_mps[action];
        if (broken == AB_REASON_OVERSHOOT) /* no danger, but only a burn beyond the table */
            return to_aim_mps;
    }
    const bool sized = scalable && !state->inhibited && checks_left > 0;
    /* Before any pass the margin is at its widest. To keep it is only to walk in. */
    const bool unsure =
        state->estimator.passes == 0 &&
        state->prediction.pass.peak_heat_rate_w_cm2 < state->prediction.allowable_w_cm2;
    const bool walking = state->mode == AB_MODE_WALK_IN || (unsure && ab_braking(state));
    state->mode = sized && walking ? AB_MODE_WALK_IN : AB_MODE_SAFE;
    if (sized)
        return to_aim_mps;
    return fmax(ab_burn_for_altitude_mps(config, &state->prediction, config->safe_altitude_km),
                scalable ? to_aim_mps : 0);
}

static void predict_flown(const ab_flight_config *config, ab_flight_state *state, double burn_mps) {
    const double capped_mps = ab_capped_mps(config, state, burn_mps);
    if (capped_mps != state->flown.burn_mps)
        ab_predict(config, state, capped_mps, &state->flown);
}

/* The last word on every burn, whoever chose it: cap it, fly its pass in the integrator, and change
 * it until that pass keeps every limit. */
static void check_burn(const ab_flight_config *config, ab_flight_state *state,
                       ab_decision *decision) {
    predict_flown(config, state, decision->delta_v_mps);
    const bool checked = config->guard && state->mode != AB_MODE_EXIT;
    for (int32_t check = 0; check < MOST_CHECKS && checked && !ab_capped(state); check++) {
        const ab_reason broken = ab_broken_limit(config, state);
        if (broken == AB_REASON_NONE)
            break;
        predict_flown(config, state, remedy_mps(config, state, broken, MOST_CHECKS - 1 - check));
        if (!ab_braking(state) || decision->reason == AB_REASON_NONE) {
            decision->source = ab_braking(state) ? AB_SOURCE_GUARD : AB_SOURCE_SEQUENCER;
            decision->reason = (int32_t)broken;
        }
    }
    decision->delta_v_mps = state->flown.burn_mps;
}

/* Nothing that was predicted after the integrator's work ran out is to be flown on. */
static void climb_if_capped(const ab_flight_config *config, ab_flight_state *state,
                            ab_decision *decision) {
    if (!ab_capped(state) || state->mode == AB_MODE_EXIT)
        return;
    state->mode = AB_MODE_SAFE;
    predict_flown(config, state, fmax(sequenced_burn_mps(config, state), state->flown.burn_mps));
    decision->delta_v_mps = state->flown.burn_mps;
    decision->source = AB_SOURCE_SEQUENCER;
    decision->reason = AB_REASON_WORK_CAPPED;
}

void ab_choose_burn(const ab_flight_config *config, ab_flight_state *state, const float *scores,
                    ab_decision *decision) {
    if (state->skip_burn)
        decision->reason = AB_REASON_INHIBITED;
    else if (!ab_can_time_a_burn(config, state)) {
        state->mode = AB_MODE_SAFE;
        decision->reason = AB_REASON_AWAITING_EARTH;
    } else {
        propose_burn(config, state, scores, decision);
        check_burn(config, state, decision);
        climb_if_capped(config, state, decision);
    }
}

/* The main engine fires once. The orbit is then unknown until the next fix. */
void ab_choose_capture(const ab_flight_config *config, ab_flight_state *state,
                       ab_decision *decision) {
    decision->delta_v_mps = ab_capture_mps(config, &state->orbit);
    state->mode = AB_MODE_WALK_IN;
    state->orbit = (ab_orbit){0};
}

void ab_start_mode(const ab_flight_config *config, ab_flight_state *state) {
    state->mode = config->capture_period_s > 0 ? AB_MODE_CAPTURE : AB_MODE_MAIN;
}

void ab_mode_on_first_orbit(const ab_flight_config *config, ab_flight_state *state) {
    if (state->prediction.pass.periapsis_altitude_km > config->limits.highest_altitude_km)
        state->mode = AB_MODE_WALK_IN;
}

void ab_mode_on_memory_loss(ab_flight_state *state) { state->mode = AB_MODE_SAFE; }

void ab_abort_exit(ab_flight_state *state) {
    if (state->mode == AB_MODE_EXIT)
        state->mode = AB_MODE_WALK_IN;
}
