/* A model: a policy network and its surrogate, with integrity checks. */
#ifndef AB_MODEL_H
#define AB_MODEL_H

#include "flight/flight.h"

#include <stddef.h>

typedef struct {
    ab_network policy, surrogate;
} ab_networks;

typedef struct {
    ab_networks copies[2]; /* duplicates, to detect a damaged size or pointer before use */
    uint32_t interface;    /* `ab_model_interface` of the configuration that it was made for */
    uint32_t checksum;     /* covers `interface`, the networks' structure and their weights */
} ab_model;

/* Returns a checksum of what a model and a configuration must share: inputs, aims and burns. */
uint32_t ab_model_interface(const ab_flight_config *config);

/* Returns the checksum of copy 0, whose networks must have passed `ab_network_fault`. */
uint32_t ab_model_checksum(const ab_model *model);

int32_t ab_model_intact(const ab_model *model);

/* Reads the networks from `count` big-endian words, converted in place into their weights. Each
 * must fit `config` and pass its self-test. Returns NULL, or the fault with `model` unchanged. */
const char *ab_model_read(const ab_flight_config *config, float *words, size_t count,
                          ab_model *model);

/* Makes one whole decision. If `networks` is NULL, the corridor law chooses the burn. */
void ab_model_decide(const ab_flight_config *config, ab_flight_state *state,
                     const ab_networks *networks, const ab_sensors *sensors, ab_decision *decision);

#endif
