/* The constants and small formulae that every layer of the flight software uses. */
#ifndef AB_COMMON_H
#define AB_COMMON_H

#include "flight/flight.h"
#include "orbit/elementary.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define AB_STANDARD_GRAVITY_MPS2 9.80665
#define AB_DAY_S 86400.0
#define AB_TURN_RAD (2 * AB_PI)

#define AB_NO_DRAG_MPS 1e-9
#define AB_LEAST_DRAG_MPS 0.02  /* less says nothing of the air where passes fly */
#define AB_FELT_DRAG_MPS 0.1    /* with less, neither the air nor the time may be learned */
#define AB_PULSE_WIDTHS 4.5     /* either side of its peak, beyond which a pulse is nothing */
#define AB_WORST_BURN 4         /* the most that a burn may deliver, over what was commanded */
#define AB_NAVIGATION_SIGMAS 2  /* of a radius, that are added to a margin on it */
#define AB_ALTITUDE_SLACK_KM 10 /* a periapsis this near a commanded altitude is left alone */
#define AB_LATEST_BURN                                                                             \
    0.05 /* of the period after apoapsis: any later, only safety burns are made */
#define AB_HARMLESS_SHARE (AB_HARMLESS_PERCENT / 100.0)
#define AB_SHALLOWEST_SHARE 0.15 /* of the heat limit: less is only wasting time */

static inline double ab_clamp(double value, double low, double high) {
    return value > low ? (value < high ? value : high) : low; /* NaN gives `low` */
}

static inline bool ab_within(double value, double low, double high) {
    return value >= low && value <= high;
}

static inline double ab_square(double x) { return x * x; }

/* The root of the sum of the squares. */
static inline double ab_rss(double a, double b) { return sqrt(a * a + b * b); }

static inline double ab_axis_km(const ab_orbit *orbit) {
    return (orbit->apoapsis_radius_km + orbit->periapsis_radius_km) / 2;
}

static inline double ab_eccentricity(const ab_orbit *orbit) {
    return orbit->apoapsis_radius_km / ab_axis_km(orbit) - 1;
}

/* How long solar conjunction hides the spacecraft between two times. */
static inline double ab_paused_s(const ab_limits *limits, double from_s, double to_s) {
    double sum_s = 0;
    for (int pause = 0; pause < AB_CONJUNCTIONS; pause++)
        sum_s += ab_max(ab_min(limits->pause_end_s[pause], to_s) -
                            ab_max(limits->pause_start_s[pause], from_s),
                        0);
    return sum_s;
}

/* Whether the accelerometer gives a record, and the flight software chooses when to burn and wake.
 */
static inline bool ab_has_record(const ab_flight_config *config) { return config->count_mps > 0; }

/* Whether a call has been observed that is to be answered with a new decision. */
static inline bool ab_deciding(const ab_flight_state *state) {
    return state->call == AB_CALL_DECIDED;
}

static inline void ab_note(ab_flight_state *state, ab_event event) {
    state->events |= 1 << (int)event;
}

static inline bool ab_capped(const ab_flight_state *state) { return state->work_left <= 0; }

/* How far the apoapsis has still to fall. */
static inline double ab_distance_km(const ab_flight_state *state) {
    return state->orbit.apoapsis_radius_km - state->briefing.target_radius_km;
}

static inline bool ab_braking(const ab_flight_state *state) {
    return state->mode == AB_MODE_MAIN || state->mode == AB_MODE_WALK_OUT;
}

/* The rocket equation. */
static inline double ab_propellant_kg(double mass_kg, double delta_v_mps, double isp_s) {
    return -mass_kg * expm1(-fabs(delta_v_mps) / (isp_s * AB_STANDARD_GRAVITY_MPS2));
}

static inline double ab_delta_v_mps(double mass_kg, double propellant_kg, double isp_s) {
    return -isp_s * AB_STANDARD_GRAVITY_MPS2 * log1p(-propellant_kg / mass_kg);
}

#endif
