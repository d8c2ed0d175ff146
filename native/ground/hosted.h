/* The flight software under Python. What a hand-off has built in is here kept beside the state. */
#ifndef AB_HOSTED_H
#define AB_HOSTED_H

#include "flight/executive.h"

/* Every `aerobrake_state` that Python passes to an `aerobrake_*` call is the first member of one.
 */
typedef struct {
    aerobrake_state state;
    ab_flight_config config;
    const ab_layouts *layouts;
} ab_hosted;

#endif
