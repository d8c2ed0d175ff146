/* The configuration and the state, kept so that an upset between decisions changes no burn.
 *
 *     ab_memory_start          once
 *     ab_memory_check          before each decision or command, which use copy 0 of each
 *     ab_memory_seal           after it */
#ifndef AB_MEMORY_H
#define AB_MEMORY_H

#include "flight/flight.h"

/* The critical data: enough to climb out of the atmosphere, and what a restart must preserve. */
typedef struct {
    ab_briefing briefing;
    ab_fix fix; /* the predicted next apoapsis, from which navigation restarts */
    ab_decision schedule;
    ab_clock clock;
    double risk_spent, exceedances_spent;
    int32_t inhibited;
} ab_critical_data;

typedef struct {
    ab_flight_config config[2];
    ab_critical_data critical;
    ab_flight_state state[2];
    uint32_t config_sums[2], state_sums[2], critical_sum;
    int32_t observed; /* a decision has begun in copy 0 of the state, and is not yet sealed */
    /* The step's state, its checksum, and that of the plan in `state`: a step checks only these. */
    ab_steering_state steering;
    uint32_t steering_sum, plan_sum;
} ab_memory;

/* Returns NULL on success. If an input is invalid, returns its name and changes nothing. */
const char *ab_memory_start(ab_memory *memory, const ab_flight_config *config,
                            const ab_briefing *briefing);

/* Scrubs the memory: a damaged copy is restored from the other. If both are damaged, the
 * configuration becomes `built_in` or the state restarts from the critical data, and safe mode
 * holds until the ground ends it. The next decision reports the event. A decision that was begun
 * and never concluded is rolled back in the same way, with no event. */
void ab_memory_check(ab_memory *memory, const ab_flight_config *built_in);

/* Runs ab_steer on an intact copy of the plan. A damaged step state is cleared, as by a reset. */
void ab_memory_step(ab_memory *memory, const ab_panel_sample *sample, ab_panel_command *command);

void ab_memory_seal(ab_memory *memory);
void ab_memory_seal_config(ab_memory *memory);

#endif
