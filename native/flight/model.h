/* A policy with its surrogate, and what shows that both are whole. */
#ifndef AB_MODEL_H
#define AB_MODEL_H

#include "flight/flight.h"

#include <stddef.h>

typedef struct {
    ab_network policy, surrogate;
} ab_networks;

typedef struct {
    ab_networks copies[2]; /* alike, so that a damaged size or pointer is seen before it is used */
    uint32_t interface;    /* of the configuration that it was made for */
    uint32_t checksum;     /* of that, the networks' structure and their weights */
} ab_model;

/* A checksum of what a model and a configuration must agree on: the inputs, the aims and the
 * burns. */
uint32_t ab_model_interface(const ab_flight_config *config);

/* Of copy 0, which must have passed `ab_network_fault`. */
uint32_t ab_model_checksum(const ab_model *model);

int32_t ab_model_intact(const ab_model *model);

/* Reads the networks from `count` big-endian words, which become its weights where they lie. Each
 * must fit `config` and give its check vectors. Gives what is wrong, leaving `model`; or NULL. */
const char *ab_model_read(const ab_flight_config *config, float *words, size_t count,
                          ab_model *model);

/* Observe, run the networks, and decide. With `networks` NULL the corridor law flies. */
void ab_model_decide(const ab_flight_config *config, ab_flight_state *state,
                     const ab_networks *networks, const ab_sensors *sensors, ab_decision *decision);

#endif
