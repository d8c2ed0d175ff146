/* The propellant reserve, and the limits that it sets on a burn.
 *
 * The reserve is the larger of the exit burn and the climb to the safe orbit. Both raise periapsis,
 * so their costs do not add. */
#include "flight/constraints.h"

/* Factors on the reserve: a lowering burn must leave the first; below the second, braking stops. */
static const double PLANNED_RESERVE = 1.2, LEAST_RESERVE = 1.1;
/* A burn may use at most LAST_SHARE of the tank, and must fit in it with LAST_SIGMAS of error. */
static const double LAST_SHARE = 0.9, LAST_SIGMAS = 4;
static const double LEAK_ORBITS = 2;  /* reserve for a leak: the next orbit, and one as margin */
static const double FAULT_FACTOR = 3; /* delivered / commanded, for a faulty burn */
/* If the coming pass is under this fraction of the survival limit, a climb is not urgent, and
 * may use only the propellant that is certain to be there. */
static const double VACUUM_SHARE = 1e-6;

/* Returns the exit burn made at `apoapsis_km`, if periapsis were `deeper_km` lower than now. */
static double exit_mps(const ab_flight_config *config, const ab_flight_state *state,
                       double apoapsis_km, double deeper_km) {
    ab_prediction then = state->prediction;
    then.orbit.apoapsis_radius_km = apoapsis_km;
    return ab_burn_for_altitude_mps(config, &then, config->exit_altitude_km + deeper_km);
}

static double reserve_mps(const ab_flight_config *config, const ab_flight_state *state,
                          double apoapsis_km) {
    return fmax(exit_mps(config, state, apoapsis_km, 0), ab_safe_orbit_mps(config, state));
}

/* Returns the largest lowering burn that leaves the reserve for an exit at the target. */
double ab_affordable_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const double target_km = state->briefing.target_radius_km;
    const double to_undo = exit_mps(config, state, target_km, state->prediction.km_per_mps) -
                           exit_mps(config, state, target_km, 0);
    return fmax(ab_sure_tank_mps(config, state, LEAK_ORBITS) -
                    PLANNED_RESERVE * reserve_mps(config, state, target_km),
                0) /
           (1 + PLANNED_RESERVE * to_undo);
}

bool ab_reserve_at_risk(const ab_flight_config *config, const ab_flight_state *state) {
    const double lowest_km = state->orbit.apoapsis_radius_km - ab_worst_drop_km(state);
    /* Allow for solar drift of periapsis: once for the coming orbit, and once for each orbit by
     * which the next `ab_predict_descent` may lengthen the predicted fall. */
    const double orbits = 2 + AB_DESCENT_REFRESH_S / ab_period_s(&config->planet, &state->orbit);
    const double solar_mps =
        orbits * ab_solar_drift_km(&config->planet, &state->orbit) / state->prediction.km_per_mps;
    return ab_sure_tank_mps(config, state, LEAK_ORBITS) <
           LEAST_RESERVE * (reserve_mps(config, state, lowest_km) + solar_mps);
}

/* Limits the burn by `max_burn_mps` and the tank. A lowering burn needs a working accelerometer and
 * must leave the reserve, even at FAULT_FACTOR x its size if it is larger than any action. */
double ab_capped_mps(const ab_flight_config *config, const ab_flight_state *state,
                     double burn_mps) {
    const double share = fmin(LAST_SHARE, 1 / (1 + LAST_SIGMAS * config->estimator.burn_share));
    const bool in_vacuum =
        state->prediction.pass.peak_heat_rate_w_cm2 < VACUUM_SHARE * config->limits.heat_rate_w_cm2;
    const double tank_mps =
        in_vacuum ? ab_sure_tank_mps(config, state, 0) : ab_tank_mps(config, state);
    if (!(burn_mps < 0))
        return ab_clamp(burn_mps, 0, fmin(config->max_burn_mps, share * tank_mps));
    const double affordable_mps = ab_burns_blind(state) ? 0 : ab_affordable_mps(config, state);
    const double most_mps =
        fmin(affordable_mps, fmax(affordable_mps / FAULT_FACTOR, -config->actions_mps[0]));
    const double size_mps = fmin(fmin(-burn_mps, config->max_burn_mps), most_mps);
    return size_mps == 0 ? 0 : -size_mps; /* never -0 */
}
