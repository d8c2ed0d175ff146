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
#define AB_LEAST_DRAG_MPS 0.02     /* a weaker pass gives no usable density measurement */
#define AB_MEASURABLE_DRAG_MPS 0.1 /* least drag that reliably measures density and timing */
#define AB_PULSE_WIDTHS 4.5        /* half-length of a drag pulse, in its standard deviations */
#define AB_WORST_BURN 4            /* largest credible ratio of delivered to commanded burn */
#define AB_NAVIGATION_SIGMAS 2     /* margin on an apsis radius, in sigmas of its estimate */
#define AB_ALTITUDE_SLACK_KM 10    /* dead band on the target altitude of a climb or walk-in */
#define AB_LATEST_BURN 0.05        /* no trim is made later than this x period after apoapsis */
#define AB_HARMLESS_SHARE (AB_HARMLESS_PERCENT / 100.0)
#define AB_SHALLOWEST_SHARE 0.15 /* least useful heat rate / the guard's limit */

static inline double ab_clamp(double value, double low, double high) {
    return value > low ? (value < high ? value : high) : low; /* NaN gives `low` */
}

static inline bool ab_within(double value, double low, double high) {
    return value >= low && value <= high;
}

static inline double ab_square(double x) { return x * x; }

static inline double ab_rss(double a, double b) { return sqrt(a * a + b * b); }

static inline double ab_axis_km(const ab_orbit *orbit) {
    return (orbit->apoapsis_radius_km + orbit->periapsis_radius_km) / 2;
}

static inline double ab_eccentricity(const ab_orbit *orbit) {
    return orbit->apoapsis_radius_km / ab_axis_km(orbit) - 1;
}

/* Returns how many seconds between the two times fall within solar conjunctions. */
static inline double ab_paused_s(const ab_limits *limits, double from_s, double to_s) {
    double sum_s = 0;
    for (int pause = 0; pause < AB_CONJUNCTIONS; pause++)
        sum_s += ab_max(ab_min(limits->pause_end_s[pause], to_s) -
                            ab_max(limits->pause_start_s[pause], from_s),
                        0);
    return sum_s;
}

static inline ab_tier ab_survival_limits(const ab_limits *limits) {
    return (ab_tier){limits->heat_rate_w_cm2, limits->dynamic_pressure_pa, limits->heat_load_j_cm2,
                     limits->panel_temperature_c, limits->panel_heat_rate_w_cm2};
}

/* Whether the accelerometer gives a time series. If so, the flight software times its own calls. */
static inline bool ab_has_record(const ab_flight_config *config) { return config->count_mps > 0; }

static inline bool ab_deciding(const ab_flight_state *state) {
    return state->call == AB_CALL_DECIDED;
}

static inline void ab_raise_event(ab_flight_state *state, ab_event event) {
    state->events |= 1 << (int)event;
}

static inline bool ab_out_of_work(const ab_flight_state *state) { return state->work_left <= 0; }

static inline double ab_distance_km(const ab_flight_state *state) {
    return state->orbit.apoapsis_radius_km - state->briefing.target_radius_km;
}

static inline bool ab_braking(const ab_flight_state *state) {
    return state->mode == AB_MODE_MAIN || state->mode == AB_MODE_WALK_OUT;
}

/* The rocket equation, m (1 - exp(-|dv| / (Isp g0))), and below it its inverse. */
static inline double ab_propellant_kg(double mass_kg, double delta_v_mps, double isp_s) {
    return -mass_kg * expm1(-fabs(delta_v_mps) / (isp_s * AB_STANDARD_GRAVITY_MPS2));
}

static inline double ab_delta_v_mps(double mass_kg, double propellant_kg, double isp_s) {
    return -isp_s * AB_STANDARD_GRAVITY_MPS2 * log1p(-propellant_kg / mass_kg);
}

#endif
