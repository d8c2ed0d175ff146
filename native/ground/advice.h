/* Advice for operators: the flight software is given the burns that they made, and evaluates each
 * candidate burn. This runs only on the ground, and is not in the exported flight code. */
#ifndef AB_ADVICE_H
#define AB_ADVICE_H

#include "flight/flight.h"

/* The probability of breaking each limit on the coming pass; 0 for a limit that is not in force. */
typedef struct {
    double corridor_top, heat_rate, panel_heat_rate, panel_temperature, dynamic_pressure, heat_load;
    double lowest_altitude, highest_altitude, overshoot, lifetime;
} ab_chances;

/* The probability of exceeding each allowable on the coming pass; 0 for one that is not set. */
typedef struct {
    double heat_rate, panel_temperature, dynamic_pressure, heat_load;
} ab_allowable_chances;

typedef struct {
    ab_prediction prediction;
    ab_pass_plan plan; /* all zeros for fixed panels */
    double panel_temperature_c;
    double loss_chance;       /* the guard's estimate, for the tightest heating or pressure limit */
    double exceedance_chance; /* the same, for the tightest allowable */
    ab_chances chances;
    ab_allowable_chances allowable_chances;
    double lifetime_s; /* with no later burn, at today's density; infinite if > `horizon_s` */
} ab_option;

/* Call after a decision, to replace its burn with the one that was actually commanded. */
void ab_advice_command(const ab_flight_config *config, ab_flight_state *state, double burn_mps);

/* Call before a decision if the orbit in `sensors` is the flight software's own past estimate. */
void ab_advice_follow_estimate(const ab_flight_config *config, ab_flight_state *state,
                               const ab_sensors *sensors);

/* Predicts the result of a burn at the apoapsis that was last observed. */
void ab_advice_option(const ab_flight_config *config, const ab_flight_state *state, double burn_mps,
                      double horizon_s, ab_option *option);

/* Returns the burn that reaches the safe orbit from the apoapsis that was last observed. */
double ab_advice_climb_mps(const ab_flight_config *config, const ab_flight_state *state);

#endif
