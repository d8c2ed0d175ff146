/* Tests of fault detection for calls, the clock, the gauge and burns, from hand-set states. */
#include "test/selftest.h"

#include <math.h>

#include "flight/calls.h"
#include "flight/navigation.h"

#define NOTED(event) ((state.events >> (event) & 1) != 0)

/* The schedule of a 20,000 s orbit. The counter reads the true time plus COUNTER_S. */
enum { DECIDED_S = 1000, BURN_S = 2000, PERIAPSIS_S = 12000, WAKE_S = 17000, COUNTER_S = 50000 };

static ab_flight_config config;
static ab_flight_state state;
static ab_sensors sensors;

static void begin(void) {
    static const ab_flight_state FIRST = {
        .briefing = {.mass_kg = 1000, .propellant_kg = 100},
        .orbit = {11600, 3550, 60, 30, 90},
        .clock = {.time_s = DECIDED_S, .counter_s = DECIDED_S + COUNTER_S},
        .schedule = {.delta_v_mps = 1,
                     .burn_time_s = BURN_S,
                     .burn_tolerance_mps = 0.1,
                     .periapsis_time_s = PERIAPSIS_S,
                     .drag_end_s = PERIAPSIS_S + 500,
                     .wake_time_s = WAKE_S}};
    state = FIRST;
    config.planet.mu_km3_s2 = 42828;
    config.vehicle.isp_s = 200;
    config.hardware.gauge_kg = 0.01;
    config.count_mps = 0.001;
}

/* Returns the status of a call at true time `time_s`, with the clock `ahead_s` fast. */
static ab_call call(double time_s, double ahead_s, bool counted, bool burn_alarm) {
    sensors = (ab_sensors){.time_s = time_s + ahead_s,
                           .counter_s = counted ? time_s + COUNTER_S : 0,
                           .burn_alarm = burn_alarm};
    return ab_admit_call(&config, &state, &sensors);
}

static void test_calls(void) {
    begin();
    CHECK(call(DECIDED_S, 0, true, false) == AB_CALL_REPEATED);
    CHECK(call(BURN_S, 0, true, true) == AB_CALL_EARLY);
    CHECK(call(PERIAPSIS_S + 1, 0, true, true) == AB_CALL_EARLY);
    CHECK(call(BURN_S + AB_BURN_WINDOW_S, 0, true, true) == AB_CALL_DECIDED && sensors.burn_alarm);
    CHECK(call(WAKE_S, 0, true, true) == AB_CALL_DECIDED && !sensors.burn_alarm);
    begin();
    state.schedule.drag_end_s = 0; /* a capture has a burn and no pass */
    CHECK(call(DECIDED_S, 0, true, false) == AB_CALL_REPEATED);
    state.schedule.delta_v_mps = 0;
    CHECK(call(DECIDED_S, (double)NAN, true, false) == AB_CALL_CLOCK_SUSPECT);
    CHECK(call(DECIDED_S, 0, true, false) == AB_CALL_DECIDED);
}

/* Whether a wrong clock gives `clock_suspect`, and the same error 1 s later gives `decided`. */
static bool is_decided_at_the_second_reading(double time_s, double ahead_s, bool counted) {
    begin();
    state.clock.counter_s *= counted;
    return call(time_s, ahead_s, counted, false) == AB_CALL_CLOCK_SUSPECT &&
           call(time_s + 1, ahead_s, counted, false) == AB_CALL_DECIDED;
}

static void test_clock(void) {
    begin();
    CHECK(call(WAKE_S, 5000, true, false) == AB_CALL_CLOCK_SUSPECT);
    CHECK(call(WAKE_S, 5000, true, false) == AB_CALL_CLOCK_SUSPECT); /* same instant again */
    CHECK(call(WAKE_S + 1, 0, true, false) == AB_CALL_DECIDED && state.clock.offset_s == 0);
    CHECK(is_decided_at_the_second_reading(WAKE_S, 5000, true));
    CHECK(state.clock.offset_s == 5000 && !state.clock.lost && sensors.time_s == WAKE_S + 1);
    CHECK(is_decided_at_the_second_reading(WAKE_S, 5000, false) && state.clock.lost);
    /* The clock agrees with the schedule and the counter does not, so either may be at fault. */
    CHECK(is_decided_at_the_second_reading(WAKE_S + 5000, -5000, true) && state.clock.lost);
    CHECK(is_decided_at_the_second_reading(WAKE_S, (double)NAN, true));
    CHECK(state.clock.lost && sensors.time_s == WAKE_S + 1);
    CHECK(is_decided_at_the_second_reading(WAKE_S, (double)NAN, false));
    CHECK(state.clock.lost && sensors.time_s == WAKE_S);
}

static double estimated_kg(double later_s, double gauge_kg) {
    state.now_s += later_s;
    ab_read_gauge(&config, &state, gauge_kg, 0);
    return state.briefing.propellant_kg;
}

static void test_leak(void) {
    begin();
    CHECK(estimated_kg(20000, 99.9) == 100 && !NOTED(AB_EVENT_PROPELLANT_LEAK));
    CHECK(estimated_kg(20000, 95) == 100 && NOTED(AB_EVENT_PROPELLANT_LEAK));
    CHECK(estimated_kg(10, 95) == 100);
    CHECK(estimated_kg(19990, 90) == 90 && state.tank.leak_kg_s == 5 / 20000.0);
    CHECK(estimated_kg(20000, 85) == 85 && state.tank.leak_kg_s == 5 / 20000.0);
}

/* A zero accelerometer reading may be a sensor fault, so the propellant gauge decides whether the
 * burn was made. A burn of 10 m/s uses 5.1 kg. */
static void test_unmeasured_burns(void) {
    begin();
    state.flown.burn_mps = 10;
    sensors = (ab_sensors){.propellant_kg = 100};
    CHECK(ab_read_burn(&config, &state, &sensors, true).delta_v_mps == 0);
    CHECK(NOTED(AB_EVENT_MISSED_BURN) && !NOTED(AB_EVENT_BURN_UNVERIFIED));
    sensors.propellant_kg = 94.9;
    CHECK(ab_read_burn(&config, &state, &sensors, true).delta_v_mps == 10);
    CHECK(NOTED(AB_EVENT_BURN_UNVERIFIED));
    state.events = 0;
    sensors.burn_counts = 10000;
    state.calibration.last_burn_mps = 10; /* the reading repeats, but matches the command */
    CHECK(ab_read_burn(&config, &state, &sensors, true).verified && state.events == 0);
}

void test_faults(void) {
    test_calls();
    test_clock();
    test_leak();
    test_unmeasured_burns();
}
