/* The self-test's generated data, and the declarations that its files share. */
#ifndef SELFTEST_H
#define SELFTEST_H

#include "aerobrake.h"

typedef struct {
    const char *name;
    const ab_network *network;
    int32_t rows;
    float tolerance; /* absolute, on every output */
    const float *inputs, *outputs;
} vector_set;

/* A ground command if `is_command`, and otherwise a decision. */
typedef struct {
    ab_sensors sensors;
    ab_decision decision;
    const float *outputs;     /* replaces the policy's outputs, or NULL */
    const float *scores;      /* replaces the scores of the candidate burns, or NULL */
    const float *corrections; /* with `outputs`: replaces each surrogate output row, or NULL */
    int32_t is_command, command, verdict;
    double first, second;
} log_entry;

/* A log to replay, from `checkpoint` if there is one and otherwise from `briefing`. A campaign
 * runs the policy; a coverage vector runs the corridor law, or uses its entry's `outputs`. */
typedef struct {
    const char *name;
    ab_briefing briefing;
    const uint8_t *checkpoint;
    int32_t is_coverage, length;
    const log_entry *entries;
} campaign;

typedef struct {
    ab_panel_sample sample;
    ab_panel_command command;
} step_entry;

/* A steered pass to replay, from the checkpoint of the decision that planned it. */
typedef struct {
    const char *name;
    const uint8_t *checkpoint;
    int32_t length;
    const step_entry *steps;
} step_log;

typedef struct {
    size_t size;
    const uint8_t *bytes;
} table;

extern const vector_set policy_vectors, policy_int8_vectors, surrogate_vectors;
extern const campaign campaigns[];
extern const step_log step_logs[];
extern const int32_t campaign_count, step_log_count;
extern const table config_table, model_table; /* the model is small, with every kind of layer */

void expect(bool holds, const char *name, const char *what, uint32_t number);

/* `before` is the state just before the decision that `entry` logs. */
void test_memory(const aerobrake_state *before, const log_entry *entry);
void test_edges(void);
void test_faults(void);
void test_steps(void);

/* Returns the number of steps in the log. */
uint32_t replay_steps(const step_log *log);

#define CHECK(holds) expect(holds, __FILE__, "line", __LINE__)

#endif
