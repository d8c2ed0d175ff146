/* Runs the network vectors, and checks each logged campaign and coverage vector by replaying it.
 * Two runtimes may round differently, so where two scores are within twice the vectors' tolerance
 * either action is right. Such a near tie is counted, and the replay follows the logged action. */
#include "test/selftest.h"

#include <math.h>
#include <string.h>

#include "boards/board.h"
#include "flight/guidance.h"

/* Maths libraries round differently, so a replayed double may differ from its logged value x by
 * min(TOLERANCE_SHARE * |x|, MOST_TOLERANCE) + LEAST_TOLERANCE. */
#define TOLERANCE_SHARE 1e-4
#define LEAST_TOLERANCE 1e-7
#define MOST_TOLERANCE 0.05

#define PAINT 0xA5
#define PAINTED_BYTES 65536
#define MEMORY_ENTRY 2 /* the entry of the first campaign at which `test_memory` runs */

static struct {
    uint32_t failures, vectors, campaigns, decisions, steps, coverage_vectors, near_ties,
        stack_bytes;
    double largest_error;
} total;

static void print(const char *text) {
    size_t size = 0;
    while (text[size] != 0)
        size++;
    board_write((const uint8_t *)text, size);
}

static void print_number(const char *before, uint32_t number, const char *after) {
    char digits[11] = {0};
    size_t first = 10;
    do
        digits[--first] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    print(before);
    print(digits + first);
    print(after);
}

void expect(bool holds, const char *name, const char *what, uint32_t number) {
    if (holds)
        return;
    total.failures++;
    print("FAILED ");
    print(name);
    print(": ");
    print(what);
    print_number(" ", number, "\n");
}

static void run_vectors(const vector_set *set) {
    const ab_network *network = set->network;
    for (int32_t row = 0; row < set->rows; row++) {
        float found[AB_MAX_ACTIONS + AB_SURROGATE_OUTPUTS];
        bool near = true;
        ab_network_run(network, set->inputs + row * network->inputs, 1, found);
        for (int32_t j = 0; j < network->outputs; j++) {
            const double error =
                fabs((double)(found[j] - set->outputs[row * network->outputs + j]));
            near &= error <= (double)set->tolerance;
            total.largest_error = fmax(total.largest_error, error);
        }
        expect(near, set->name, "beyond the tolerance in row", (uint32_t)row);
        total.vectors++;
    }
}

static bool as_logged(const ab_decision *decision, const ab_decision *logged) {
    bool same = true;
    for (int32_t at = 0; at < ab_decision_layout.count; at++) {
        const ab_field *field = &ab_decision_layout.fields[at];
        const void *one = (const char *)decision + field->offset;
        const void *other = (const char *)logged + field->offset;
        if (field->size == sizeof(double)) {
            const double found = *(const double *)one, wanted = *(const double *)other;
            const double tolerance =
                fmin(TOLERANCE_SHARE * fabs(wanted), MOST_TOLERANCE) + LEAST_TOLERANCE;
            same &= found == wanted || fabs(found - wanted) <= tolerance ||
                    (isnan(found) && isnan(wanted));
        } else
            same &= *(const int32_t *)one == *(const int32_t *)other;
    }
    return same;
}

/* The burn that the policy proposes if this output is its highest. */
static double burn_of(aerobrake_state *memory, int32_t output) {
    float outputs[AB_MAX_ACTIONS] = {0}, scores[AB_MAX_ACTIONS];
    const ab_flight_config *config = memory->config;
    outputs[output] = 1;
    aerobrake_score(memory, outputs, scores);
    return config->actions_mps[ab_best(scores, config->action_count, NULL)];
}

/* Runs observe, follow, score and conclude, using any network outputs or scores in `entry` instead
 * of the computed ones. `bias` is added to the policy outputs that give the logged burn. The
 * buffers are static to keep them out of the stack measurement. */
static void decide_on_scores(aerobrake_state *memory, const log_entry *entry, float bias,
                             ab_decision *decision) {
    static float features[AB_FEATURES], outputs[AB_MAX_ACTIONS], scores[AB_MAX_ACTIONS];
    static float burns[AB_MAX_ACTIONS * AB_SURROGATE_INPUTS];
    static float passes[AB_MAX_ACTIONS * AB_SURROGATE_OUTPUTS];
    const ab_flight_config *config = memory->config;
    const ab_networks *networks = aerobrake_policy.copies;
    (void)aerobrake_observe(memory, &entry->sensors, features);
    while (aerobrake_follow(memory, burns, passes)) {
        ab_network_run(&networks->surrogate, burns, config->action_count, passes);
        for (int32_t row = 0; entry->corrections != NULL && row < config->action_count; row++)
            memcpy(passes + row * AB_SURROGATE_OUTPUTS, entry->corrections,
                   sizeof(float[AB_SURROGATE_OUTPUTS]));
    }
    ab_network_run(&networks->policy, features, 1, outputs);
    for (int32_t output = 0; bias > 0 && output < ab_policy_outputs(config); output++) {
        const double burn_mps = burn_of(memory, output);
        if (burn_mps == entry->decision.proposed_delta_v_mps)
            outputs[output] += bias;
        else if (burn_mps == entry->decision.delta_v_mps) /* the guard's replacement */
            outputs[output] += bias / 2;
    }
    aerobrake_score(memory, entry->outputs != NULL ? entry->outputs : outputs, scores);
    aerobrake_conclude(memory, entry->scores != NULL ? entry->scores : scores, decision);
}

/* Whether the decision matches the log only once the logged burn's score is raised slightly. */
static bool is_near_tie(const aerobrake_state *before, const log_entry *entry,
                        aerobrake_state *after) {
    static ab_decision plain, favoured;
    *after = *before;
    decide_on_scores(after, entry, 0, &plain);
    *after = *before;
    decide_on_scores(after, entry, 2 * policy_vectors.tolerance, &favoured);
    return !as_logged(&plain, &entry->decision) && as_logged(&favoured, &entry->decision);
}

static bool replay_entry(aerobrake_state *state, const aerobrake_model *model,
                         const log_entry *entry) {
    static aerobrake_state before;
    static ab_decision decision;
    if (entry->is_command)
        return aerobrake_command(state, (ab_command)entry->command, entry->first, entry->second) ==
               (ab_verdict)entry->verdict;
    before = *state;
    if (entry->scores != NULL || entry->outputs != NULL)
        decide_on_scores(state, entry, 0, &decision);
    else
        aerobrake_decide(state, model, &entry->sensors, &decision);
    total.decisions++;
    if (as_logged(&decision, &entry->decision))
        return true;
    const bool tied = model != NULL && is_near_tie(&before, entry, state);
    total.near_ties += tied;
    return tied;
}

/* If `paint`, fills the free stack with PAINT. Otherwise returns the bytes overwritten since. */
__attribute__((noinline)) static uint32_t scan_stack(bool paint) {
    uint8_t area[PAINTED_BYTES];
    volatile uint8_t *volatile bytes = area;
    uint32_t untouched = 0;
    for (uint32_t at = 0; paint && at < PAINTED_BYTES; at++)
        bytes[at] = PAINT;
    /* cppcheck-suppress uninitvar ; it holds what the calls since the painting left there */
    while (untouched < PAINTED_BYTES && bytes[untouched] == PAINT)
        untouched++;
    return PAINTED_BYTES - untouched;
}

/* Replays the first `length` entries into `state`. Returns whether all matched the log. */
static bool replay(const campaign *log, int32_t length, aerobrake_state *state) {
    const char *fault = log->checkpoint != NULL
                            ? aerobrake_restore(state, log->checkpoint, AEROBRAKE_CHECKPOINT_BYTES)
                            : aerobrake_start(state, &log->briefing);
    expect(fault == NULL, log->name, fault, 0);
    int32_t at = 0;
    while (fault == NULL && at < length &&
           replay_entry(state, log->is_coverage ? NULL : &aerobrake_policy, &log->entries[at]))
        at++;
    expect(fault != NULL || at == length, log->name, "not as logged at entry", (uint32_t)at);
    return fault == NULL && at == length;
}

int main(void) {
    static aerobrake_state state;
    expect(aerobrake_intact(&aerobrake_policy), "policy", "not intact", 0);
    expect(aerobrake_intact(&aerobrake_policy_int8), "policy_int8", "not intact", 0);
    run_vectors(&policy_vectors);
    run_vectors(&policy_int8_vectors);
    run_vectors(&surrogate_vectors);
    (void)scan_stack(true);
    for (const campaign *log = campaigns; log < campaigns + campaign_count; log++) {
        (void)replay(log, log->length, &state);
        *(log->is_coverage ? &total.coverage_vectors : &total.campaigns) += 1;
    }
    for (const step_log *log = step_logs; log < step_logs + step_log_count; log++)
        total.steps += replay_steps(log);
    total.stack_bytes = scan_stack(false);
    const int32_t entry = campaigns->length > MEMORY_ENTRY ? MEMORY_ENTRY : campaigns->length - 1;
    if (total.failures == 0 && replay(campaigns, entry, &state))
        test_memory(&state, &campaigns->entries[entry]);
    test_edges();
    test_faults();
    test_steps();
    print_number("vectors: ", total.vectors, "\n");
    print_number("largest_error: ", (uint32_t)fmin(ceil(1e9 * total.largest_error), 4e9), "e-9\n");
    print_number("campaigns: ", total.campaigns, "\n");
    print_number("drills: ", total.coverage_vectors, "\n"); /* the released name of this figure */
    print_number("decisions: ", total.decisions, "\n");
    print_number("steps: ", total.steps, "\n");
    print_number("near_ties: ", total.near_ties, "\n");
    print_number("stack_bytes: ", total.stack_bytes, "\n");
    print(total.failures == 0 ? "self-test passed\n" : "self-test FAILED\n");
    return total.failures != 0;
}
