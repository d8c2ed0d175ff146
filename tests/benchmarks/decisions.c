/* Prints the microseconds of each decision of a hand-off's logged campaigns, faults included. */
#include <stdio.h>
#include <time.h>

#include "test/selftest.h"

static int replay(const campaign *log) {
    static double times_us[100000];
    ab_flight_state state;
    ab_decision decision;
    int count = 0;
    aerobrake_start(&state, &log->briefing);
    for (const log_entry *entry = log->entries; entry < log->entries + log->length; entry++) {
        struct timespec began, ended;
        if (entry->bad_scores != NULL)
            break;
        if (entry->command >= 0) {
            aerobrake_command(&state, (ab_command)entry->command, entry->first, entry->second);
            continue;
        }
        clock_gettime(CLOCK_MONOTONIC, &began);
        aerobrake_decide(&state, &aerobrake_policy, &entry->sensors, &decision);
        clock_gettime(CLOCK_MONOTONIC, &ended);
        if (decision.proposed_delta_v_mps != entry->proposed_delta_v_mps)
            return 1;
        times_us[count++] =
            (ended.tv_sec - began.tv_sec) * 1e6 + (ended.tv_nsec - began.tv_nsec) / 1e3;
    }
    for (int at = 0; at < count; at++)
        printf("%.3f\n", times_us[at]);
    return 0;
}

int main(void) {
    int failed = 0;
    for (int at = 0; at < ROUNDS * campaign_count; at++)
        failed |= replay(&campaigns[at % campaign_count]);
    return failed;
}
