/* What the self-test is given: vectors for each network, and the logs of whole campaigns. */
#ifndef SELFTEST_H
#define SELFTEST_H

#include "aerobrake.h"

typedef struct {
    const char *name;
    const aerobrake_model *model;
    int32_t rows;
    float tolerance; /* on every output */
    const float *inputs, *outputs;
} vector_set;

/* A ground command if `command` is not negative, and otherwise a decision. */
typedef struct {
    ab_sensors sensors;
    const float *bad_scores; /* what a fault put in place of the policy's, or NULL */
    double delta_v_mps, proposed_delta_v_mps, predicted_apoapsis_km;
    int32_t mode, source, reason;
    int32_t command;
    double first, second;
} log_entry;

typedef struct {
    const char *name;
    ab_briefing briefing;
    int32_t length;
    const log_entry *entries;
} campaign;

extern const vector_set policy_vectors, policy_int8_vectors, surrogate_vectors;
extern const campaign campaigns[];
extern const int32_t campaign_count;

#ifdef COUNTS_INSTRUCTIONS
/* Since the last call. */
uint32_t instructions_run(void);
#else
static inline uint32_t instructions_run(void) { return 0; }
#endif

#endif
