/* What the self-test is given, and what its parts share. */
#ifndef SELFTEST_H
#define SELFTEST_H

#include "aerobrake.h"

typedef struct {
    const char *name;
    const ab_network *network;
    int32_t rows;
    float tolerance; /* on every output */
    const float *inputs, *outputs;
} vector_set;

/* A ground command if `is_command`, and otherwise a decision. */
typedef struct {
    ab_sensors sensors;
    ab_decision decision;
    const float *outputs;     /* in place of the policy's, or NULL */
    const float *scores;      /* in place of the burns', or NULL */
    const float *corrections; /* with them: every row of the surrogate's outputs, or NULL */
    int32_t is_command, command, verdict;
    double first, second;
} log_entry;

/* It begins from its checkpoint if it has one. A whole campaign is flown by the model, and a drill
 * by the corridor law or by its entries' outputs. */
typedef struct {
    const char *name;
    ab_briefing briefing;
    const uint8_t *checkpoint;
    int32_t is_drill, length;
    const log_entry *entries;
} campaign;

typedef struct {
    size_t size;
    const uint8_t *bytes;
} table;

extern const vector_set policy_vectors, policy_int8_vectors, surrogate_vectors;
extern const campaign campaigns[];
extern const int32_t campaign_count;
extern const table config_table, model_table; /* the second of small networks of every kind */

void expect(bool holds, const char *name, const char *what, uint32_t number);

/* keeping.c: upsets, checkpoints and tables, from the state before the decision of `entry`. */
void test_keeping(const aerobrake_state *before, const log_entry *entry);

/* edges.c: parts of the decision, on what no flight gives them. */
void test_edges(void);

/* faults.c: the checks on calls, the clock, the gauge and burns. */
void test_faults(void);

#define CHECK(holds) expect(holds, __FILE__, "line", __LINE__)

#endif
