/* The guard (run-time assurance monitor): screens the actions, and checks the chosen burn. */
#include "flight/constraints.h"

/* Returns the lowest heat rate accepted: the heat limit x (corridor floor / corridor top). The
 * ratio is at least AB_SHALLOWEST_SHARE, and exactly that in walk-out and terminal targeting. */
double ab_heat_floor_w_cm2(const ab_flight_state *state) {
    const double top = state->briefing.corridor_top_w_cm2;
    const bool end_game = state->mode == AB_MODE_WALK_OUT || ab_in_terminal_phase(state, 0, top);
    const double share = end_game ? 0 : state->briefing.corridor_floor_w_cm2 / top;
    return fmax(share, AB_SHALLOWEST_SHARE) * state->prediction.heat_limit_w_cm2;
}

/* Fills the reason, if any, to reject each action. The highest burn is never rejected as too hot,
 * and a burn is too shallow only if a deeper one is safe, so some action always passes. An action
 * that would trigger the exit also passes, since the exit burn replaces it. */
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
        else if (burn < 0 && ab_burns_blind(state))
            objection = AB_REASON_BLIND;
        else if (-burn > most_mps)
            objection = AB_REASON_PROPELLANT;
        else if ((heat < floor || burn > highest_mps) && deeper_is_safe)
            objection = AB_REASON_TOO_SHALLOW;
        else
            deeper_is_safe = true;
        objections[action] = ab_should_exit(state, burn) ? AB_REASON_NONE : objection;
    }
}

ab_reason ab_broken_limit(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_pass *pass = &state->flown.pass;
    if (pass->status != AB_STATUS_OK)
        return AB_REASON_TOO_LOW;
    if (pass->peak_heat_rate_w_cm2 > state->flown.heat_limit_w_cm2)
        return (ab_reason)state->flown.limit_reason;
    const double highest_km =
        ab_highest_km(config, state, 0.5) - AB_NAVIGATION_SIGMAS * state->flown.burn_sigma_km;
    return ab_braking(state) && pass->periapsis_altitude_km > highest_km ? AB_REASON_TOO_SHALLOW
                                                                         : AB_REASON_NONE;
}

/* Returns the index of the first action that keeps the heat limit, or `action_count` if none. */
int32_t ab_next_safe_action(const ab_flight_config *config, const ab_prediction *flown) {
    const double least_mps = flown->burn_mps + ab_burn_for_heat_mps(flown, flown->heat_limit_w_cm2);
    int32_t action = 0;
    /* at most config->action_count */
    while (action < config->action_count && !(config->actions_mps[action] > least_mps))
        action++;
    return action;
}
