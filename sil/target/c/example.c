/* Every call that a flight program makes. `make size` measures this one. */
#include "aerobrake.h"

/* These stand for the rest of the spacecraft, which owns what they point to. */
static volatile ab_sensors sensed;
static volatile ab_decision schedule;
static volatile int32_t command = -1;
static uint8_t *volatile checkpoint, *volatile config_table;
static float *volatile model_table;
static aerobrake_model *volatile loaded_model;
static volatile size_t table_bytes;

static aerobrake_state state;

int main(void) {
    const aerobrake_model *model = &aerobrake_policy;
    if (aerobrake_restore(&state, checkpoint, AEROBRAKE_CHECKPOINT_BYTES) != NULL &&
        aerobrake_start(&state, &aerobrake_briefing) != NULL)
        return 1;
    for (;;) { /* once for each waking */
        if (command >= 0)
            (void)aerobrake_command(&state, (ab_command)command, 1, 0);
        if (config_table != NULL)
            (void)aerobrake_load_config(&state, config_table, table_bytes);
        if (model_table != NULL &&
            aerobrake_load_model(&state, model_table, table_bytes, loaded_model) == NULL)
            model = loaded_model;

        const ab_sensors sensors = sensed;
        ab_decision decision;
        aerobrake_decide(&state, model, &sensors, &decision);
        aerobrake_save(&state, checkpoint); /* before the burn, so that none is made twice */
        schedule = decision;
    }
}
