/* The corridor law: if the predicted pass leaves a band round a set point, burn back to it.
 *
 * In the end-game each drop is held to a base and a share of the distance left, so that the last
 * one's scatter stays inside the tolerance. Where the air is steady enough to plan on, the set
 * point becomes the heat rate that arrives in a whole number of passes. */
#include "flight/parts.h"

static const double UNSAFE_MPS = 100;
static const double MOST_PLANNED_PASSES = 6;
static const double MOST_PLANNED_SCATTER = 0.1; /* of where they end, in passes */

double ab_corridor_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state,
                             bool *end_game) {
    const ab_corridor_config *law = &config->corridor;
    const ab_prediction *prediction = &state->prediction;
    const double hours = fmax(prediction->pass.duration_s, 1) / 3600;
    const double set_point =
        fmin(prediction->corridor_top_w_cm2 * law->set_point * pow(hours / 3, law->period_slope),
             law->limit_share * prediction->heat_limit_w_cm2);

    const double km_per_heat = prediction->drop_km / prediction->pass.peak_heat_rate_w_cm2;
    const double left_km = fmax(ab_distance_km(state) - prediction->gravity_drop_km, 0.1);
    const double gentle_km =
        law->final_drop * state->briefing.tolerance_km + law->approach * left_km;
    const double full_km = set_point * km_per_heat, most_km = fmin(gentle_km, full_km);
    const double fewest = ceil(left_km / most_km);
    const bool foreseeable = fewest <= MOST_PLANNED_PASSES &&
                             prediction->density_sigma * sqrt(fewest) < MOST_PLANNED_SCATTER;
    *end_game = foreseeable || gentle_km < full_km;
    if (!foreseeable)
        return fmin(most_km, left_km) / km_per_heat;
    /* Keep the present pace if it is slower but not idle: that takes the smallest burn. */
    const double passes = ab_clamp(round(left_km / prediction->drop_km), fewest, fewest + 1);
    return left_km / passes / km_per_heat;
}

/* The nearer an action is to the burn that the law wants, the higher it scores; but any that
 * would pass the heat limit scores below all that would not. */
void ab_corridor_scores(const ab_flight_config *config, const ab_flight_state *state,
                        float *scores) {
    const ab_corridor_config *law = &config->corridor;
    bool end_game;
    const double aim = ab_corridor_aim_w_cm2(config, state, &end_game);
    const double offset = log(state->prediction.pass.peak_heat_rate_w_cm2 / aim);
    const bool in_band = offset <= (end_game ? law->end_upper_band : law->upper_band) &&
                         -offset <= (end_game ? law->end_lower_band : law->lower_band);
    const double wanted_mps = in_band ? 0 : ab_burn_for_heat_mps(&state->prediction, aim);
    const double least_mps =
        ab_burn_for_heat_mps(&state->prediction, state->prediction.heat_limit_w_cm2);
    for (int32_t action = 0; action < config->action_count; action++) {
        const double burn_mps = config->actions_mps[action];
        const double unsafe = burn_mps < least_mps ? UNSAFE_MPS * (1 + least_mps - burn_mps) : 0;
        scores[action] = (float)(-fabs(burn_mps - wanted_mps) - unsafe);
    }
}
