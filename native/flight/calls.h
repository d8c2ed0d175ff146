#ifndef AB_CALLS_H
#define AB_CALLS_H

#include "flight/flight.h"

/* Classifies the call. If a decision is due, converts the times in `sensors` to ephemeris time, and
 * sets `burn_alarm` if the call comes between a burn and its pass. */
ab_call ab_admit_call(const ab_flight_config *config, ab_flight_state *state, ab_sensors *sensors);

#endif
