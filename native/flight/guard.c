/* The guard: screen every action, check the chosen one with the integrator, and keep count of how
 * often the policy had to be overruled. */
#include "flight/parts.h"

enum { MOST_CHECKS = 4 };

static const double FAULT_MEMORY = 0.9, FAULT_PERSISTENCE = 2.5;

/* The corridor's floor holds until the end-game. It comes down with the limit, in proportion. */
double ab_heat_floor_w_cm2(const ab_flight_state *state) {
    const double top = state->briefing.corridor_top_w_cm2;
    const bool end_game = state->mode == AB_MODE_WALK_OUT || ab_in_end_game(state, 0, top);
    const double share = end_game ? 0 : state->briefing.corridor_floor_w_cm2 / top;
    return fmax(share, AB_SHALLOWEST_SHARE) * state->prediction.heat_limit_w_cm2;
}

/* What stands against each action. Some action always passes: the highest burn is never too hot,
 * and a burn is too shallow only if a deeper one is safe. An action that ends the campaign is never
 * flown, so it passes too. */
void ab_screen(const ab_flight_config *config, const ab_flight_state *state,
               ab_reason *objections) {
    const ab_prediction *prediction = &state->prediction;
    const double floor = ab_heat_floor_w_cm2(state), most_mps = ab_affordable_mps(config, state);
    const double highest_mps =
        (ab_highest_km(config, state, 1) - prediction->pass.periapsis_altitude_km) /
        prediction->km_per_mps;
    bool deeper_is_safe = false;
    for (int32_t action = 0; action < config->action_count; action++) {
        const double heat = ab_worst_heat_w_cm2(config, state, action);
        const double burn = config->actions_mps[action];
        ab_reason objection = AB_REASON_NONE;
        if (heat > prediction->heat_limit_w_cm2 && action + 1 < config->action_count)
            objection = (ab_reason)prediction->limit_reason;
        else if (-burn > most_mps)
            objection = AB_REASON_PROPELLANT;
        else if ((heat < floor || burn > highest_mps) && deeper_is_safe)
            objection = AB_REASON_TOO_SHALLOW;
        else
            deeper_is_safe = true;
        objections[action] = ab_should_exit(state, burn) ? AB_REASON_NONE : objection;
    }
}

/* The limit, if any, that the pass after the decision's burn is predicted to break. */
static ab_reason broken_limit(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_pass *pass = &state->flown.pass;
    if (pass->status != AB_STATUS_OK)
        return AB_REASON_TOO_LOW;
    if (pass->peak_heat_rate_w_cm2 > state->flown.heat_limit_w_cm2)
        return (ab_reason)state->flown.limit_reason;
    const double highest_km = ab_highest_km(config, state, 0.5);
    return ab_braking(state) && pass->periapsis_altitude_km > highest_km ? AB_REASON_TOO_SHALLOW
                                                                         : AB_REASON_NONE;
}

/* The least action that would keep the heat limit; `action_count` if there is none. */
static int32_t next_safe_action(const ab_flight_config *config, const ab_prediction *flown) {
    const double least_mps = flown->burn_mps + ab_burn_for_heat_mps(flown, flown->heat_limit_w_cm2);
    int32_t action = 0;
    /* at most config->action_count */
    while (action < config->action_count && !(config->actions_mps[action] > least_mps))
        action++;
    return action;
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
        const int32_t action = next_safe_action(config, flown);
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
void ab_check_burn(const ab_flight_config *config, ab_flight_state *state, ab_decision *decision) {
    predict_flown(config, state, decision->delta_v_mps);
    const bool checked = config->guard && state->mode != AB_MODE_EXIT;
    for (int32_t check = 0; check < MOST_CHECKS && checked && !ab_capped(state); check++) {
        const ab_reason broken = broken_limit(config, state);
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
void ab_climb_if_capped(const ab_flight_config *config, ab_flight_state *state,
                        ab_decision *decision) {
    if (!ab_capped(state) || state->mode == AB_MODE_EXIT)
        return;
    state->mode = AB_MODE_SAFE;
    predict_flown(config, state, fmax(ab_sequenced_burn_mps(config, state), state->flown.burn_mps));
    decision->delta_v_mps = state->flown.burn_mps;
    decision->source = AB_SOURCE_SEQUENCER;
    decision->reason = AB_REASON_WORK_CAPPED;
}

/* About three bad choices close together, and the corridor law flies from then on. */
void ab_judge_policy(ab_flight_state *state, bool at_fault) {
    state->fault_count = FAULT_MEMORY * state->fault_count + at_fault;
    if (state->fault_count > FAULT_PERSISTENCE) {
        state->fault_count = 0;
        state->distrusted = 1;
        ab_note(state, AB_EVENT_HANDOVER);
    }
}
