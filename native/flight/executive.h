/* The executive interface: every call that a flight program makes, in C or from Python.
 *
 * Nothing here allocates, recurses, blocks or keeps anything but in the caller's `aerobrake_state`.
 * A function that returns text returns NULL if it did its work. Otherwise it names what was wrong,
 * and has changed nothing. */
#ifndef AB_EXECUTIVE_H
#define AB_EXECUTIVE_H

#include "flight/tables.h"

#include <stdbool.h>

typedef ab_memory aerobrake_state;
typedef ab_model aerobrake_model;

/* Begins a mission, with the built-in configuration. */
const char *aerobrake_start(aerobrake_state *state, const ab_briefing *briefing);

/* At each waking. With `model` NULL, or one that is damaged, the corridor law flies. */
void aerobrake_decide(aerobrake_state *state, const aerobrake_model *model,
                      const ab_sensors *sensors, ab_decision *decision);

/* `aerobrake_decide` for a program that runs the networks itself. These stand for the four calls of
 * flight.h, and check and seal the memory round them. The first returns whether a decision is due.
 * Any other call before the last of them undoes the decision, whose status is then `query`. */
bool aerobrake_observe(aerobrake_state *state, const ab_sensors *sensors, float *policy_inputs);
int32_t aerobrake_follow(aerobrake_state *state, float *inputs, const float *outputs);
void aerobrake_score(aerobrake_state *state, const float *outputs, float *scores);
void aerobrake_conclude(aerobrake_state *state, const float *scores, ab_decision *decision);

/* The schedule in force: the last decision, with the status `query`. */
void aerobrake_schedule(aerobrake_state *state, ab_decision *decision);

/* Between decisions. A command that is not accepted changes nothing. */
ab_verdict aerobrake_command(aerobrake_state *state, ab_command command, double first,
                             double second);

/* Whether its structure and its weights are whole. Each decision checks this too. */
bool aerobrake_intact(const aerobrake_model *model);

/* The configuration and the state, in AEROBRAKE_CHECKPOINT_BYTES that any processor can restore. */
void aerobrake_save(aerobrake_state *state, uint8_t *image);
const char *aerobrake_restore(aerobrake_state *state, const uint8_t *image, size_t size);

/* After a start. A model's table becomes the weights of `model` where it lies, and is spent even
 * if it is refused. */
const char *aerobrake_load_config(aerobrake_state *state, const uint8_t *table, size_t size);
const char *aerobrake_load_model(aerobrake_state *state, float *table, size_t size,
                                 aerobrake_model *model);

/* `aerobrake_load_config` from a struct, which may be for another model. */
const char *aerobrake_configure(aerobrake_state *state, const ab_flight_config *config);

/* What is built into the program: aerobrake.c in a hand-off, and ground/hosted.c under Python. */
const ab_flight_config *ab_built_in_config(const aerobrake_state *state);
const ab_layouts *ab_built_in_layouts(const aerobrake_state *state);
bool ab_built_in_is_intact(const aerobrake_state *state);

#endif
