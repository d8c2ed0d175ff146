/* Aerobraking guidance: the burn to make at each apoapsis. flight/executive.h declares the calls,
 * INTERFACE.md describes them, and example.c shows them in order. */
#ifndef AEROBRAKE_H
#define AEROBRAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "flight/executive.h"
#include "layouts.h"

/* `aerobrake export` generates these from one scenario and one model: see MODEL_CARD.md. */
extern const aerobrake_model aerobrake_policy, aerobrake_policy_int8;
extern const ab_flight_config aerobrake_config;
extern const ab_briefing aerobrake_briefing; /* initial conditions used for MODEL_CARD.md */

typedef struct {
    const char *name;
    uint32_t config_checksum; /* the last word of tables/config.tbl */
    uint8_t policy_sha256[32], surrogate_sha256[32];
} aerobrake_origin;

extern const aerobrake_origin aerobrake_built_from;

#ifdef __cplusplus
}
#endif

#endif
