/* The decision as operators shadow it: it is told what they did, and asked about each option.
 * This runs only on the ground, and is not handed off. */
#ifndef AB_ADVICE_H
#define AB_ADVICE_H

#include "flight/flight.h"

/* Of breaking each limit, in the coming pass. It is 0 for a limit that is not in force. */
typedef struct {
    double corridor_top, heat_rate, panel_temperature, dynamic_pressure, heat_load;
    double lowest_altitude, highest_altitude, overshoot, lifetime;
} ab_chances;

typedef struct {
    ab_prediction prediction;
    double panel_temperature_c;
    double loss_chance; /* as the guard counts it: by the nearest limit on heating or pressure */
    ab_chances chances;
    double lifetime_s; /* with no later burn, in air like today's; infinite past the horizon */
} ab_option;

/* After a decision: this burn was commanded, whichever the decision chose. */
void ab_advice_command(const ab_flight_config *config, ab_flight_state *state, double burn_mps);

/* Before deciding on `sensors` whose imposed orbit is a past estimate of the flight software. */
void ab_advice_follow_estimate(const ab_flight_config *config, ab_flight_state *state,
                               const ab_sensors *sensors);

/* What would come of a burn at the apoapsis that was last observed. */
void ab_advice_option(const ab_flight_config *config, const ab_flight_state *state, double burn_mps,
                      double horizon_s, ab_option *option);

/* The burn that would take it to the safe orbit from the apoapsis that was last observed. */
double ab_advice_climb_mps(const ab_flight_config *config, const ab_flight_state *state);

#endif
