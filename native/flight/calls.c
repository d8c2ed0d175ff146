/* Validates the time of each call: a call may come at any time, and the clock may be wrong.
 *
 * The clock is checked against the free-running counter, or else the schedule. A reading that fails
 * is rejected once, in case it was a glitch. If the next fails too, the clock has stepped. The
 * counter gives the size of the step. Without it a step looks like a late call, and the clock is
 * declared lost. */
#include "flight/calls.h"

#include "flight/navigation.h"

/* Clock error that is ignored. Our choice: under a tenth of a typical `limits.timing_s`. */
static const double CLOCK_TOLERANCE_S = 20;
/* With no counter, a call that is late by over this x `limits.timing_s` is a clock error. */
static const double LATE_SHARE = 1 / 3.0;
static const double MOST_TIME_S = 1e11;

static bool has_schedule(const ab_decision *schedule) {
    return schedule->drag_end_s != 0 || schedule->delta_v_mps != 0;
}

/* Whether this call falls between a burn and its pass, and is a burn alarm or was scheduled. */
static bool follows_burn(const ab_decision *schedule, const ab_sensors *sensors, double now_s) {
    const bool asked_for = schedule->wake_time_s <= schedule->burn_time_s + AB_BURN_WINDOW_S;
    /* A late burn may come after the predicted periapsis. */
    const double latest_s =
        fmax(schedule->periapsis_time_s, schedule->burn_time_s + 2 * AB_BURN_WINDOW_S);
    return (sensors->burn_alarm || asked_for) && schedule->burn_tolerance_mps > 0 &&
           now_s > schedule->burn_time_s + 1 && now_s < latest_s;
}

/* Returns the earliest time of the next decision. With no accelerometer record, calls come at the
 * true apoapsis rather than on schedule, so only half an orbit must have passed. */
static double earliest_s(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_decision *schedule = &state->schedule;
    if (ab_has_record(config))
        return fmax(schedule->wake_time_s - CLOCK_TOLERANCE_S, schedule->periapsis_time_s);
    return state->clock.time_s + CLOCK_TOLERANCE_S +
           fmax(schedule->periapsis_time_s - state->time_s, 0);
}

/* Returns the ephemeris time now, or NaN if the reading is rejected. Corrects a clock step. */
static double checked_time_s(const ab_flight_config *config, ab_flight_state *state,
                             ab_sensors *sensors) {
    ab_clock *clock = &state->clock;
    const ab_decision *schedule = &state->schedule;
    const double read_s = sensors->time_s - clock->offset_s,
                 late_s = read_s - schedule->wake_time_s;
    const bool readable = ab_within(read_s, -MOST_TIME_S, MOST_TIME_S);
    const bool counted =
        clock->counter_s > 0 && ab_within(sensors->counter_s, clock->counter_s, MOST_TIME_S);
    const double counted_s = clock->time_s + (sensors->counter_s - clock->counter_s);
    const bool unexplained = ab_has_record(config) && !state->skip_burn &&
                             late_s > fmax(LATE_SHARE * config->limits.timing_s, CLOCK_TOLERANCE_S);
    if (readable && (counted ? fabs(read_s - counted_s) <= CLOCK_TOLERANCE_S : !unexplained)) {
        clock->suspect = 0;
        return read_s;
    }
    state->events_to_report |= 1 << AB_EVENT_CLOCK_ERROR;
    if (!clock->suspect ||
        (counted &&
         sensors->counter_s == clock->refused_s)) { /* a repeated call is not a new reading */
        clock->suspect = 1;
        clock->refused_s = sensors->counter_s;
        return NAN;
    }
    clock->suspect = 0;
    /* The record may be stamped before or after the clock step, so use its scheduled start. */
    sensors->record_start_s = schedule->drag_start_s + clock->offset_s;
    /* The step can't be sized: a reading is invalid, or the clock alone matches the schedule. */
    if (!readable || !counted || fabs(late_s) <= CLOCK_TOLERANCE_S) {
        clock->lost = 1;
        ab_filter_clock(state,
                        readable ? fmin(fabs(counted ? read_s - counted_s : late_s), AB_DAY_S) : 0);
        return readable ? read_s : counted ? counted_s : schedule->wake_time_s;
    }
    const double step_s = round(read_s - counted_s);
    clock->offset_s += step_s;
    clock->passes_on_trial = 2; /* the pass just flown, and one more to verify the correction */
    sensors->record_start_s += step_s;
    return read_s - step_s;
}

ab_call ab_admit_call(const ab_flight_config *config, ab_flight_state *state, ab_sensors *sensors) {
    ab_clock *clock = &state->clock;
    double now_s = sensors->time_s - clock->offset_s;
    if (has_schedule(&state->schedule)) {
        now_s = checked_time_s(config, state, sensors);
        if (isnan(now_s))
            return AB_CALL_CLOCK_SUSPECT;
        sensors->burn_alarm = follows_burn(&state->schedule, sensors, now_s);
        if (!sensors->burn_alarm && now_s < earliest_s(config, state))
            return fabs(now_s - clock->time_s) < CLOCK_TOLERANCE_S ? AB_CALL_REPEATED
                                                                   : AB_CALL_EARLY;
    } else if (!ab_within(now_s, -MOST_TIME_S, MOST_TIME_S))
        return AB_CALL_CLOCK_SUSPECT;
    sensors->time_s = clock->time_s = now_s;
    sensors->record_start_s -= clock->offset_s;
    clock->counter_s = ab_within(sensors->counter_s, 0, MOST_TIME_S) ? sensors->counter_s : 0;
    return AB_CALL_DECIDED;
}
