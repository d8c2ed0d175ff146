/* The least that a flight program does. `make size` measures this one. */
#include <stddef.h>

#include "aerobrake.h"

/* These stand for the rest of the spacecraft. */
static volatile ab_sensors navigation;
static volatile double burn_mps;
static volatile int32_t command = -1;

static ab_flight_state state;

int main(void) {
    ab_decision decision;
    aerobrake_start(&state, &aerobrake_briefing);
    do {
        const ab_sensors sensors = navigation;
        const bool intact =
            aerobrake_intact(&aerobrake_policy) && aerobrake_intact(&aerobrake_surrogate);
        aerobrake_decide(&state, intact ? &aerobrake_policy : NULL, &sensors, &decision);
        burn_mps = decision.delta_v_mps;
        if (command >= 0)
            aerobrake_command(&state, (ab_command)command, 1, 0);
    } while (decision.mode != AB_MODE_EXIT);
    return 0;
}
