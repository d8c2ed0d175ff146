/* What is left in the tank, what the exit will take of it, and so how large a burn may be. */
#include "flight/constraints.h"

/* Factors on the exit burn. Lowering stops at the first, and aerobraking at the second. */
static const double PLANNED_RESERVE = 1.2, LEAST_RESERVE = 1.1;
static const double WORST_DROPS = 3;  /* the most that one pass may take, over its prediction */
static const double LAST_SHARE = 0.9; /* of what is left, so that a burn's error fits too */

/* From `deeper_km` under the coming pass's altitude. It costs more, the lower the apoapsis. */
static double exit_mps(const ab_flight_config *config, const ab_flight_state *state,
                       double apoapsis_km, double deeper_km) {
    ab_prediction then = state->prediction;
    then.orbit.apoapsis_radius_km = apoapsis_km;
    return ab_burn_for_altitude_mps(config, &then, config->exit_altitude_km + deeper_km);
}

/* The largest lowering burn that leaves enough to exit at the target. */
double ab_affordable_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const double target_km = state->briefing.target_radius_km;
    const double as_is_mps = exit_mps(config, state, target_km, 0);
    const double to_undo =
        exit_mps(config, state, target_km, state->prediction.km_per_mps) - as_is_mps;
    return fmax(ab_tank_mps(config, state) - PLANNED_RESERVE * as_is_mps, 0) /
           (1 + PLANNED_RESERVE * to_undo);
}

/* Whether one more pass could leave too little for the exit. */
bool ab_exit_at_risk(const ab_flight_config *config, const ab_flight_state *state) {
    const double lowest_km =
        fmax(state->orbit.apoapsis_radius_km - WORST_DROPS * state->prediction.drop_km,
             state->briefing.target_radius_km);
    return ab_tank_mps(config, state) < LEAST_RESERVE * exit_mps(config, state, lowest_km, 0);
}

/* Within the configured maximum and the tank; and, if it lowers, clear of the exit's reserve. */
double ab_capped_mps(const ab_flight_config *config, const ab_flight_state *state,
                     double burn_mps) {
    if (burn_mps < 0)
        return -fmin(fmin(-burn_mps, config->max_burn_mps), ab_affordable_mps(config, state));
    return ab_clamp(burn_mps, 0,
                    fmin(config->max_burn_mps, LAST_SHARE * ab_tank_mps(config, state)));
}
