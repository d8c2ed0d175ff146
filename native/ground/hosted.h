/* Runs the flight C under Python, with `config` and `layouts` set at run time, not compiled in. */
#ifndef AB_HOSTED_H
#define AB_HOSTED_H

#include "flight/executive.h"

/* Each `aerobrake_state` that Python passes to the flight C must be the `state` of an ab_hosted. */
typedef struct {
    aerobrake_state state;
    ab_flight_config config;
    const ab_layouts *layouts;
} ab_hosted;

#endif
