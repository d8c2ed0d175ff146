/* Whether a call for a decision is due, and what the time really is. */
#ifndef AB_CALLS_H
#define AB_CALLS_H

#include "flight/flight.h"

/* If a decision is due, it puts the times of `sensors` into ephemeris time, and sets `burn_alarm`
 * to whether the last pass is still to come. */
ab_call ab_admit_call(const ab_flight_config *config, ab_flight_state *state, ab_sensors *sensors);

#endif
