/* A minimal flight program, with the calls in their usual order. `make size` measures it. */
#include "aerobrake.h"

/* These stand in for the rest of the spacecraft's software, which owns the buffers. It must run
 * the schedule's timers on its free-running counter, and never begin the same burn twice. */
static volatile ab_sensors sensed;
static volatile ab_decision schedule;
static volatile int32_t command = -1;
static uint8_t *volatile checkpoints[2], *volatile config_table;
static float *volatile model_table;
static aerobrake_model *volatile loaded_model;
static volatile size_t table_bytes;
static volatile ab_panel_sample sampled;
static volatile float drive_deg; /* the drive turns toward this angle */
static volatile bool panels_turn, in_drag_window;

static aerobrake_state state;

/* Returns the index of the checkpoint that was restored, or -1 if neither is intact. */
static int restore(void) {
    for (int which = 0; which < 2; which++)
        if (aerobrake_restore(&state, checkpoints[which], AEROBRAKE_CHECKPOINT_BYTES) == NULL)
            return which;
    return -1;
}

/* Steers the panels until `drag_end_s`. There is no need to save a checkpoint between steps. */
static void steer_pass(void) {
    while (in_drag_window) { /* one iteration per second */
        const ab_panel_sample sample = sampled;
        ab_panel_command panels;
        aerobrake_step(&state, &sample, &panels);
        drive_deg = panels.angle_deg;
    }
}

int main(void) {
    const aerobrake_model *model = &aerobrake_policy;
    ab_decision decision;
    const int restored = restore();
    if (restored >= 0) {
        aerobrake_save(&state, checkpoints[1 - restored]); /* the other copy may be half-written */
        aerobrake_schedule(&state, &decision);
        schedule = decision;
        if (panels_turn) { /* the reset may have come before or during a pass */
            drive_deg = in_drag_window ? 0 : (float)decision.panel_start_deg;
            steer_pass();
        }
    } else if (aerobrake_start(&state, &aerobrake_briefing) != NULL)
        return 1;

    for (;;) { /* one iteration per wake-up, and an extra one soon after `clock_suspect` */
        if (command >= 0)
            (void)aerobrake_command(&state, (ab_command)command, 1, 0);
        if (config_table != NULL)
            (void)aerobrake_load_config(&state, config_table, table_bytes);
        if (model_table != NULL &&
            aerobrake_load_model(&state, model_table, table_bytes, loaded_model) == NULL)
            model = loaded_model;

        const ab_sensors sensors = sensed; /* with the drive's check, and its record of angles */
        aerobrake_decide(&state, model, &sensors, &decision);
        /* Save both checkpoints before the burn, so that a reset cannot repeat it. */
        aerobrake_save(&state, checkpoints[0]);
        aerobrake_save(&state, checkpoints[1]);
        if (decision.status == AB_CALL_DECIDED)
            schedule = decision;
        if (panels_turn) {
            drive_deg = (float)decision.panel_start_deg; /* in time to arrive by `drag_start_s` */
            steer_pass();
        }
    }
}
