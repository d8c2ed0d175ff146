/* The guard: screen every action, check the chosen one with the integrator, and keep count of how
 * often the policy had to be overruled. */
#include "flight/parts.h"

enum { MOST_CHECKS = 2 };

static const double SURROGATE_DOUBT =
    1.25; /* past this factor from the integrator, it is ignored */
static const double SHALLOWEST_SHARE = 0.15; /* of the heat limit: less is only wasting time */
static const double CEILING_MARGIN_KM = 2;
static const double EXIT_RESERVE = 1.2;
static const double FAULT_MEMORY = 0.9, FAULT_PERSISTENCE = 2.5;

static void predict_heat(const ab_flight_config *config, ab_flight_state *state,
                         const float *inputs, const float *outputs, double *heat_rates) {
    const ab_prediction *prediction = &state->prediction;
    for (int32_t action = 0; action < config->action_count; action++) {
        const double burn_mps = config->actions_mps[action];
        const double scaled =
            prediction->pass.peak_heat_rate_w_cm2 * ab_drag_ratio(config, prediction, burn_mps);
        heat_rates[action] = scaled;
        if (outputs == NULL)
            continue;
        const ab_orbit orbit = ab_burn(&config->planet, &state->orbit, burn_mps);
        ab_pass pass;
        ab_surrogate_decode(&config->planet, &prediction->drag, &orbit,
                            inputs + action * AB_SURROGATE_INPUTS,
                            outputs + action * AB_SURROGATE_OUTPUTS, &pass);
        const double ratio = pass.peak_heat_rate_w_cm2 / scaled;
        if (ratio < SURROGATE_DOUBT && ratio > 1 / SURROGATE_DOUBT)
            heat_rates[action] = pass.peak_heat_rate_w_cm2;
        else if (burn_mps == 0)
            ab_note(state, AB_EVENT_SURROGATE_DISAGREES);
    }
}

static double heat_floor_w_cm2(const ab_flight_config *config, const ab_prediction *prediction) {
    const double above_ceiling_km = prediction->pass.periapsis_altitude_km + CEILING_MARGIN_KM -
                                    config->limits.highest_altitude_km;
    return fmax(SHALLOWEST_SHARE * prediction->heat_limit_w_cm2,
                prediction->pass.peak_heat_rate_w_cm2 *
                    exp(above_ceiling_km / config->planet.scale_height_km));
}

/* The largest lowering burn that leaves enough to undo it, and to exit. */
static double affordable_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_briefing *briefing = &state->briefing;
    const double left_mps = -config->vehicle.isp_s * AB_STANDARD_GRAVITY_MPS2 *
                            log1p(-briefing->propellant_kg / briefing->mass_kg);
    const double exit_mps =
        (config->exit_altitude_km - state->prediction.pass.periapsis_altitude_km) /
        state->prediction.km_per_mps;
    return fmax(left_mps - EXIT_RESERVE * exit_mps, 0) / 2;
}

/* Some action always passes: the highest burn is never too hot, and a burn is too shallow only if
 * the next deeper one is safe. An action that ends the campaign is never flown, so it passes too.
 */
void ab_screen(const ab_flight_config *config, ab_flight_state *state,
               const float *surrogate_inputs, const float *surrogate_outputs,
               ab_screening *screening) {
    const ab_prediction *prediction = &state->prediction;
    const double floor = heat_floor_w_cm2(config, prediction),
                 most_mps = affordable_mps(config, state);
    bool deeper_is_safe = false;
    predict_heat(config, state, surrogate_inputs, surrogate_outputs, screening->heat_rate_w_cm2);
    for (int32_t action = 0; action < config->action_count; action++) {
        const double heat = screening->heat_rate_w_cm2[action], burn = config->actions_mps[action];
        ab_reason objection = AB_REASON_NONE;
        if (heat > prediction->heat_limit_w_cm2 && action + 1 < config->action_count)
            objection = (ab_reason)prediction->limit_reason;
        else if (-burn > most_mps)
            objection = AB_REASON_PROPELLANT;
        else if (heat < floor && deeper_is_safe)
            objection = AB_REASON_TOO_SHALLOW;
        else
            deeper_is_safe = true;
        screening->objection[action] =
            ab_should_exit(config, state, burn) ? AB_REASON_NONE : objection;
    }
}

/* The highest score among the actions that pass, or among all with `screening` NULL. The first of
 * equal scores wins, and a NaN never beats a number. */
int32_t ab_best_action(const ab_flight_config *config, const float *scores,
                       const ab_screening *screening) {
    int32_t best = -1;
    for (int32_t action = 0; action < config->action_count; action++)
        if ((screening == NULL || screening->objection[action] == AB_REASON_NONE) &&
            (best < 0 || scores[action] > scores[best] || isnan(scores[best])))
            best = action;
    return best;
}

/* The last word: `action` if the integrator agrees that it is safe, or else a higher burn. */
int32_t ab_check_action(const ab_flight_config *config, const ab_flight_state *state,
                        int32_t action) {
    const int32_t highest = config->action_count - 1;
    for (int check = 0; check < MOST_CHECKS && action < highest; check++) {
        const double burn_mps = config->actions_mps[action];
        if (ab_should_exit(config, state, burn_mps))
            return action;
        ab_pass pass = state->prediction.pass;
        if (burn_mps != 0)
            ab_predict_burn(config, state, burn_mps, &pass);
        const double excess = pass.peak_heat_rate_w_cm2 / state->prediction.heat_limit_w_cm2;
        if (pass.status == AB_STATUS_OK && excess <= 1)
            return action;
        do
            action++;
        while (action < highest && excess * ab_drag_ratio(config, &state->prediction,
                                                          config->actions_mps[action] - burn_mps) >
                                       1);
    }
    return highest;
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
