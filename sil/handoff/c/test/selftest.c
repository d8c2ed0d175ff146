/* Runs the vectors and replays the logged campaigns. Every burn must be the logged one.
 *
 * Near ties. Two runtimes may round differently, so where two scores are within twice the vectors'
 * tolerance either action is right. It is counted, and the replay goes on with the logged one. */
#include "test/selftest.h"

#include <math.h>
#include <stdio.h>

/* Capture, walk-in, safe and exit burns are not from the table: they vary with libm's rounding. */
#define BURN_TOLERANCE_MPS 1e-3
#define APOAPSIS_TOLERANCE_KM 1e-2

#define PAINT 0xA5
#define PAINTED_BYTES 65536

typedef struct {
    unsigned long failures, vectors, decisions, near_ties, stack_bytes, most_instructions;
    double instructions, largest_error;
} tally;

static int32_t best_of(const float *scores, int32_t count) {
    int32_t best = 0;
    for (int32_t action = 1; action < count; action++)
        if (scores[action] > scores[best])
            best = action;
    return best;
}

static void run_vectors(const vector_set *set, bool is_policy, tally *total) {
    const ab_network *network = &set->model->network;
    if (!aerobrake_intact(set->model)) {
        printf("FAILED %s: its weights do not match their checksum\n", set->name);
        total->failures++;
    }
    for (int32_t row = 0; row < set->rows; row++) {
        const float *expected = set->outputs + row * network->outputs;
        float found[AB_MAX_ACTIONS + AB_SURROGATE_OUTPUTS];
        ab_network_run(network, set->inputs + row * network->inputs, 1, found);
        for (int32_t j = 0; j < network->outputs; j++) {
            const float error = fabsf(found[j] - expected[j]);
            if (!(error <= set->tolerance)) {
                printf("FAILED %s: row %ld gives %g; expected %g\n", set->name, (long)row,
                       (double)found[j], (double)expected[j]);
                total->failures++;
                return;
            }
            total->largest_error = fmax(total->largest_error, (double)error);
        }
        total->vectors++;
        if (is_policy && best_of(found, network->outputs) != best_of(expected, network->outputs))
            total->near_ties++;
    }
}

static bool as_logged(const ab_decision *decision, const log_entry *entry) {
    return fabs(decision->delta_v_mps - entry->delta_v_mps) <= BURN_TOLERANCE_MPS &&
           fabs(decision->predicted_apoapsis_km - entry->predicted_apoapsis_km) <=
               APOAPSIS_TOLERANCE_KM &&
           decision->mode == entry->mode && decision->source == entry->source &&
           decision->reason == entry->reason;
}

/* `aerobrake_decide` with the scores open: a fault replaces them, or `edge` favours the logged
 * choices. Its buffers are static to keep them out of the stack's measure. */
static void decide_on_scores(ab_flight_state *state, const log_entry *entry, float edge,
                             ab_decision *decision) {
    static float features[AB_FEATURES], scores[AB_MAX_ACTIONS];
    static float burns[AB_MAX_ACTIONS * AB_SURROGATE_INPUTS];
    static float passes[AB_MAX_ACTIONS * AB_SURROGATE_OUTPUTS];
    const ab_flight_config *config = &aerobrake_config;
    ab_flight_observe(config, state, &entry->sensors, features, burns);
    ab_network_run(&aerobrake_policy.network, features, 1, scores);
    ab_network_run(&aerobrake_surrogate.network, burns, config->action_count, passes);
    for (int32_t action = 0; action < config->action_count; action++) {
        const double burn_mps = config->actions_mps[action];
        if (entry->bad_scores != NULL)
            scores[action] = entry->bad_scores[action];
        else if (burn_mps == entry->proposed_delta_v_mps)
            scores[action] += edge;
        else if (burn_mps == entry->delta_v_mps) /* what the guard flew in its place */
            scores[action] += edge / 2;
    }
    ab_flight_decide(config, state, scores, burns, passes, decision);
}

/* Whether it is that small edge, and nothing else, that turns the decision into the logged one. */
static bool is_near_tie(const ab_flight_state *before, const log_entry *entry,
                        ab_flight_state *after) {
    static ab_decision plain, favoured;
    *after = *before;
    decide_on_scores(after, entry, 0, &plain);
    *after = *before;
    decide_on_scores(after, entry, 2 * policy_vectors.tolerance, &favoured);
    return !as_logged(&plain, entry) && as_logged(&favoured, entry);
}

static bool replay_decision(ab_flight_state *state, const log_entry *entry, ab_decision *decision,
                            tally *total) {
    static ab_flight_state before;
    before = *state;
    instructions_run();
    if (entry->bad_scores != NULL)
        decide_on_scores(state, entry, 0, decision);
    else
        aerobrake_decide(state, &aerobrake_policy, &entry->sensors, decision);
    const uint32_t instructions = instructions_run();
    total->decisions++;
    total->instructions += instructions;
    if (instructions > total->most_instructions)
        total->most_instructions = instructions;
    if (as_logged(decision, entry))
        return true;
    const bool tied = is_near_tie(&before, entry, state);
    total->near_ties += tied;
    return tied;
}

/* Paints the stack below the caller, or finds how much of that paint has gone. */
__attribute__((noinline)) static unsigned long sweep_stack(bool paint) {
    uint8_t area[PAINTED_BYTES];
    volatile uint8_t *volatile bytes = area;
    unsigned long untouched = 0;
    for (unsigned long at = 0; paint && at < PAINTED_BYTES; at++)
        bytes[at] = PAINT;
    /* cppcheck-suppress uninitvar ; it holds what the calls since the painting left there */
    while (untouched < PAINTED_BYTES && bytes[untouched] == PAINT)
        untouched++;
    return PAINTED_BYTES - untouched;
}

static void replay(const campaign *log, tally *total) {
    static ab_flight_state state;
    ab_decision decision;
    sweep_stack(true);
    aerobrake_start(&state, &log->briefing);
    for (int32_t at = 0; at < log->length; at++) {
        const log_entry *entry = &log->entries[at];
        if (entry->command >= 0) {
            aerobrake_command(&state, (ab_command)entry->command, entry->first, entry->second);
        } else if (!replay_decision(&state, entry, &decision, total)) {
            printf(
                "FAILED %s: entry %ld burns %g m/s to foresee %.3f km; the log has %g and %.3f\n",
                log->name, (long)at, decision.delta_v_mps, decision.predicted_apoapsis_km,
                entry->delta_v_mps, entry->predicted_apoapsis_km);
            total->failures++;
            return;
        }
    }
    const unsigned long stack_bytes = sweep_stack(false);
    if (stack_bytes > total->stack_bytes)
        total->stack_bytes = stack_bytes;
}

int main(void) {
    tally total = {0};
    run_vectors(&policy_vectors, true, &total);
    run_vectors(&policy_int8_vectors, true, &total);
    run_vectors(&surrogate_vectors, false, &total);
    for (int32_t number = 0; number < campaign_count; number++)
        replay(&campaigns[number], &total);
    printf("vectors: %lu\nlargest_error: %g\n", total.vectors, total.largest_error);
    printf("campaigns: %ld\ndecisions: %lu\n", (long)campaign_count, total.decisions);
    printf("near_ties: %lu\nstack_bytes: %lu\n", total.near_ties, total.stack_bytes);
    if (total.most_instructions > 0)
        printf("mean_instructions: %.0f\nmost_instructions: %lu\n",
               total.instructions / (double)total.decisions, total.most_instructions);
    puts(total.failures == 0 ? "self-test passed" : "self-test FAILED");
    return total.failures != 0;
}
