/* Aerobraking guidance: the burn to make at each apoapsis. INTERFACE.md describes it, and example.c
 * shows the calls in order.
 *
 * Nothing here allocates, recurses, blocks or keeps anything but in the caller's `aerobrake_state`.
 * A function that gives text gives NULL if it did its work. Otherwise it names what was wrong, and
 * has changed nothing. */
#ifndef AEROBRAKE_H
#define AEROBRAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "flight/tables.h"
#include "layouts.h"

typedef ab_memory aerobrake_state;
typedef ab_model aerobrake_model;

/* Made for one scenario and one model: see MODEL_CARD.md. */
extern const aerobrake_model aerobrake_policy, aerobrake_policy_int8;
extern const ab_flight_config aerobrake_config;
extern const ab_briefing aerobrake_briefing; /* the one that the card's results were flown on */

typedef struct {
    const char *name;
    uint32_t config_checksum; /* the last word of tables/config.tbl */
    uint8_t policy_sha256[32], surrogate_sha256[32];
} aerobrake_origin;

extern const aerobrake_origin aerobrake_built_from;

/* Begins a mission, with the built-in configuration. */
const char *aerobrake_start(aerobrake_state *state, const ab_briefing *briefing);

/* At each waking. With `model` NULL, or one that is damaged, the corridor law flies. */
void aerobrake_decide(aerobrake_state *state, const aerobrake_model *model,
                      const ab_sensors *sensors, ab_decision *decision);

/* Between decisions. A command that is not accepted changes nothing. */
ab_verdict aerobrake_command(aerobrake_state *state, ab_command command, double first,
                             double second);

/* Whether its structure and its weights are whole. Each decision checks this too. */
bool aerobrake_intact(const aerobrake_model *model);

/* The configuration and the state, as any processor can restore them. */
void aerobrake_save(aerobrake_state *state, uint8_t image[AEROBRAKE_CHECKPOINT_BYTES]);
const char *aerobrake_restore(aerobrake_state *state, const uint8_t *image, size_t size);

/* After a start. A model's table becomes the weights of `model` where it lies, and is spent even
 * if it is refused. */
const char *aerobrake_load_config(aerobrake_state *state, const uint8_t *table, size_t size);
const char *aerobrake_load_model(aerobrake_state *state, float *table, size_t size,
                                 aerobrake_model *model);

#ifdef __cplusplus
}
#endif

#endif
