/* Propellant gauging and leak detection.
 *
 * Propellant use is tracked by bookkeeping (the rocket equation), and corrected from the gauge when
 * the two differ by more than the gauge's error. A loss that no burn explains is a leak. */
#include "flight/navigation.h"

static const double GAUGE_SIGMAS = 4.5;
static const double LEAST_LEAK_SHARE = 0.005; /* smallest loss called a leak / propellant left */
static const double MOST_LEAK_SHARE = 0.8;    /* cap on one booked leak / propellant left */
/* Floor on the leak rate, which is at least LEAST_GROWTH x loss / time between the readings. */
static const double LEAST_GROWTH = 0.1;
static const double BOOK_ERROR = 0.5; /* fractional error of a booked burn, from mass and Isp */

static double gauge_error_kg(const ab_flight_config *config) {
    return GAUGE_SIGMAS * config->hardware.gauge_kg;
}

static double burn_kg(const ab_flight_config *config, const ab_flight_state *state,
                      double burn_mps) {
    return ab_propellant_kg(state->briefing.mass_kg, burn_mps, config->vehicle.isp_s);
}

/* Whether the gauge fell too little for the commanded burn, allowing for error in both readings. */
bool ab_gauge_shows_no_burn(const ab_flight_config *config, const ab_flight_state *state,
                            double gauge_kg) {
    return state->briefing.propellant_kg - gauge_kg + 2 * gauge_error_kg(config) <
           (1 - BOOK_ERROR) * burn_kg(config, state, state->flown.burn_mps);
}

/* Returns the leaked mass to subtract now. The first sign of a leak is only recorded. A reading at
 * least half an orbit later confirms it, and gives rate = growth of the loss / time elapsed. */
static double confirmed_leak_kg(const ab_flight_config *config, ab_flight_state *state,
                                double loss_kg) {
    ab_tank *tank = &state->tank;
    const double since_s = state->now_s - tank->corrected_s;
    loss_kg = fmin(loss_kg, MOST_LEAK_SHARE * state->briefing.propellant_kg);
    ab_raise_event(state, AB_EVENT_PROPELLANT_LEAK);
    if (tank->suspect_kg == 0 && tank->leak_kg_s == 0) {
        tank->suspect_kg = loss_kg;
        tank->corrected_s = state->now_s;
        return 0;
    }
    if (since_s < ab_period_s(&config->planet, &state->orbit) / 2)
        return 0;
    const double rate_kg_s = fmax(loss_kg - tank->suspect_kg, LEAST_GROWTH * loss_kg) / since_s;
    tank->leak_kg_s = fmax(rate_kg_s, (rate_kg_s + tank->leak_kg_s) / 2);
    tank->suspect_kg = 0;
    return loss_kg;
}

/* Subtracts the burn's propellant, then corrects from the gauge. A reading <= 0 is ignored. */
void ab_read_gauge(const ab_flight_config *config, ab_flight_state *state, double gauge_kg,
                   double burn_mps) {
    ab_briefing *briefing = &state->briefing;
    ab_tank *tank = &state->tank;
    const double booked_kg = burn_kg(config, state, burn_mps), error_kg = gauge_error_kg(config);
    const double loss_kg = gauge_kg > 0 ? briefing->propellant_kg - booked_kg - gauge_kg : 0;
    tank->booked_kg += booked_kg;
    const double explained_kg = BOOK_ERROR * tank->booked_kg + (AB_WORST_BURN - 1) * booked_kg;
    double correction_kg = 0;
    if (loss_kg > explained_kg + fmax(error_kg, LEAST_LEAK_SHARE * briefing->propellant_kg))
        correction_kg = confirmed_leak_kg(config, state, loss_kg);
    else {
        tank->suspect_kg = 0;
        if (fabs(loss_kg) > error_kg && loss_kg <= explained_kg)
            correction_kg = fmax(loss_kg, -tank->booked_kg);
        state->used_kg += booked_kg + correction_kg;
        state->expected_use_kg += booked_kg;
    }
    if (correction_kg != 0) {
        tank->corrected_s = state->now_s;
        tank->booked_kg = 0;
    }
    const double used_kg = fmin(booked_kg + correction_kg, briefing->propellant_kg);
    briefing->mass_kg -= used_kg;
    briefing->propellant_kg -= used_kg;
}

/* The rocket equation, derated if burns have used more propellant than expected. */
static double delta_v_mps(const ab_flight_config *config, const ab_flight_state *state,
                          double propellant_kg) {
    const double consumption = ab_clamp(state->used_kg / state->expected_use_kg, 1, AB_WORST_BURN);
    return ab_delta_v_mps(state->briefing.mass_kg, fmax(propellant_kg, 0), config->vehicle.isp_s) /
           consumption;
}

double ab_tank_mps(const ab_flight_config *config, const ab_flight_state *state) {
    return delta_v_mps(config, state, state->briefing.propellant_kg);
}

/* Returns the delta-v sure to be left after `orbits` orbits, allowing for gauge error and leaks. */
double ab_sure_tank_mps(const ab_flight_config *config, const ab_flight_state *state,
                        double orbits) {
    const ab_tank *tank = &state->tank;
    const double leak_kg = orbits * tank->leak_kg_s * ab_period_s(&config->planet, &state->orbit) +
                           (1 + orbits) * tank->suspect_kg;
    /* A leak is booked in steps of the gauge's error, and the next step may come at any time. */
    const double step_kg = orbits * tank->leak_kg_s > 0 ? gauge_error_kg(config) : 0;
    return delta_v_mps(config, state,
                       state->briefing.propellant_kg - gauge_error_kg(config) - leak_kg - step_kg);
}
