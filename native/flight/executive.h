/* The executive interface: every call that a flight program makes, in C or from Python.
 *
 * No function allocates, recurses, blocks or keeps data outside the caller's `aerobrake_state`. A
 * function that returns text returns NULL on success. Otherwise the text names the fault, and
 * nothing has changed. */
#ifndef AB_EXECUTIVE_H
#define AB_EXECUTIVE_H

#include "flight/tables.h"

#include <stdbool.h>

typedef ab_memory aerobrake_state;
typedef ab_model aerobrake_model;

/* Begins a mission, with the built-in configuration. */
const char *aerobrake_start(aerobrake_state *state, const ab_briefing *briefing);

/* Call at each wake-up. If `model` is NULL or damaged, the corridor law chooses the burn. */
void aerobrake_decide(aerobrake_state *state, const aerobrake_model *model,
                      const ab_sensors *sensors, ab_decision *decision);

/* `aerobrake_decide` in four steps, for a program that runs the networks itself. They wrap the
 * calls of flight.h in memory checks. The first returns whether a decision is due. Any other call
 * made before `aerobrake_conclude` cancels the decision, whose status is then `query`. */
bool aerobrake_observe(aerobrake_state *state, const ab_sensors *sensors, float *policy_inputs);
int32_t aerobrake_follow(aerobrake_state *state, float *inputs, const float *outputs);
void aerobrake_score(aerobrake_state *state, const float *outputs, float *scores);
void aerobrake_conclude(aerobrake_state *state, const float *scores, ab_decision *decision);

/* With steered panels, call once a second in the drag window, and send the command to the drive.
 * Call it for a missed reading too, with that reading's `valid` bit clear. */
void aerobrake_step(aerobrake_state *state, const ab_panel_sample *sample,
                    ab_panel_command *command);

/* Returns the schedule in force: the last decision, with the status `query`. */
void aerobrake_schedule(aerobrake_state *state, ab_decision *decision);

/* Executes a ground command between decisions. A rejected command changes nothing. */
ab_verdict aerobrake_command(aerobrake_state *state, ab_command command, double first,
                             double second);

/* Whether the model's structure and weights match their checksum. Each decision also checks. */
bool aerobrake_intact(const aerobrake_model *model);

/* Save and restore configuration and state, as a portable image of AEROBRAKE_CHECKPOINT_BYTES. */
void aerobrake_save(aerobrake_state *state, uint8_t *image);
const char *aerobrake_restore(aerobrake_state *state, const uint8_t *image, size_t size);

/* Load an uploaded table, after `aerobrake_start`. A model's table is converted in place and
 * becomes the weights of `model`: keep the buffer. Even a rejected table may have been altered. */
const char *aerobrake_load_config(aerobrake_state *state, const uint8_t *table, size_t size);
const char *aerobrake_load_model(aerobrake_state *state, float *table, size_t size,
                                 aerobrake_model *model);

/* As `aerobrake_load_config`, but from a struct, and it may change the policy's interface. */
const char *aerobrake_configure(aerobrake_state *state, const ab_flight_config *config);

/* The built-in data. Defined by aerobrake.c in a hand-off, and by ground/hosted.c under Python. */
const ab_flight_config *ab_built_in_config(const aerobrake_state *state);
const ab_layouts *ab_built_in_layouts(const aerobrake_state *state);
bool ab_built_in_is_intact(const aerobrake_state *state);

#endif
