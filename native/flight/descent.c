/* Predicts how far periapsis may fall while the spacecraft waits in safe mode with no burn.
 *
 * The Sun and the gravity field change the orbit slowly. So one orbit is integrated in each step of
 * a few days, and its change is applied to every orbit of that step. */
#include "flight/prediction.h"

static const double STEP_ERROR = 1.1; /* margin on the fall, since the steps are coarse */
/* If the planet turns more than this in one orbit, its tesseral terms average out. */
static const double FAST_TURN_RAD = 0.2;

/* Zeroes the tesseral terms. The zonal ones (order 0) fill the first block of the table, and the
 * last two numbers of each order-1 term. */
static void keep_zonal_terms(ab_planet *planet) {
    for (int at = (AB_BUILT_IN_DEGREE + 1) * AB_TERM_SIZE; at < AB_BUILT_IN_SIZE; at++) {
        const int place = at % AB_TERM_SIZE;
        const bool of_order_zero = place > 4 && at < (2 * AB_BUILT_IN_DEGREE + 1) * AB_TERM_SIZE;
        if (place > 0 && !of_order_zero)
            planet->gravity_terms[at] = 0;
    }
}

/* Returns `orbit` plus `orbits` times `change`, with the semi-major axis held constant. */
static ab_orbit advanced(const ab_orbit *orbit, const ab_orbit *change, double orbits) {
    const double rise_km = orbits * change->periapsis_radius_km;
    return (ab_orbit){orbit->apoapsis_radius_km - rise_km, orbit->periapsis_radius_km + rise_km,
                      orbit->inclination_deg + orbits * change->inclination_deg,
                      orbit->raan_deg + orbits * change->raan_deg,
                      orbit->aop_deg + orbits * change->aop_deg};
}

/* Returns the largest fall in altitude. Not inlined, so `planet` is on the stack only briefly. */
AB_OUTLINED double fall_km(const ab_flight_config *config, const ab_flight_state *state) {
    ab_planet planet = config->planet;
    const double period_s = ab_period_s(&planet, &state->orbit);
    const double orbits = (config->limits.safe_s + AB_DESCENT_REFRESH_S) / period_s + 1;
    const double each = fmax(orbits / config->descent_steps, 1);
    const double drift_km = ab_drift_km(config, state).mean;
    int32_t work_left = config->descent_steps * AB_DESCENT_STEP_WORK;
    if (fabs(planet.spin_rad_s) * period_s > FAST_TURN_RAD)
        keep_zonal_terms(&planet);

    /* Each sampled orbit keeps the current apsis radii, so that the predicted fall is no impact. */
    ab_orbit orbit = state->orbit, change = {0};
    const double first_km = ab_periapsis_site(&planet, &orbit, state->time_s).altitude_km;
    const double near_km = orbit.periapsis_radius_km, far_km = orbit.apoapsis_radius_km;
    double lowest_km = first_km;
    for (int32_t step = 0; step < config->descent_steps && step * each < orbits; step++) {
        ab_orbit middle = advanced(&orbit, &change, (each - 1) / 2);
        middle.periapsis_radius_km = near_km;
        middle.apoapsis_radius_km = far_km;
        ab_pass pass;
        ab_propagate_within(&planet, NULL, &middle,
                            state->time_s + (step * each + (each - 1) / 2) * period_s, &work_left,
                            &pass);
        change = (ab_orbit){0, pass.next.periapsis_radius_km - near_km + drift_km,
                            pass.next.inclination_deg - middle.inclination_deg,
                            remainder(pass.next.raan_deg - middle.raan_deg, 360),
                            remainder(pass.next.aop_deg - middle.aop_deg, 360)};
        if (pass.status != AB_STATUS_OK)
            change = (ab_orbit){.periapsis_radius_km = -ab_solar_drift_km(&planet, &middle)};
        orbit = advanced(&orbit, &change, each);
        lowest_km = fmin(lowest_km, ab_periapsis_site(&planet, &orbit, state->time_s).altitude_km);
    }
    return STEP_ERROR * (first_km - lowest_km);
}

void ab_predict_descent(const ab_flight_config *config, ab_flight_state *state) {
    if (!ab_within(state->time_s - state->descent.time_s, -AB_DESCENT_REFRESH_S,
                   AB_DESCENT_REFRESH_S))
        state->descent = (ab_descent){fall_km(config, state), state->time_s};
}
