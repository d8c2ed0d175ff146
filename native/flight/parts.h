/* The parts of the decision, as they call each other. Users of the decision need only flight.h. */
#ifndef AB_PARTS_H
#define AB_PARTS_H

#include "flight/flight.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define AB_STANDARD_GRAVITY_MPS2 9.80665
#define AB_RAD_PER_DEG 0.017453292519943295
#define AB_TURN_RAD 6.283185307179586

static inline double ab_clamp(double value, double low, double high) {
    return value > low ? (value < high ? value : high) : low; /* NaN gives `low` */
}

static inline void ab_note(ab_flight_state *state, ab_event event) { state->events |= 1 << event; }

/* How far the apoapsis has still to fall. */
static inline double ab_distance_km(const ab_flight_state *state) {
    return state->orbit.apoapsis_radius_km - state->briefing.target_radius_km;
}

/* The most that drag may take off the apoapsis in the coming pass, to stay within tolerance. */
static inline double ab_overshoot_km(const ab_flight_state *state) {
    return ab_distance_km(state) + state->briefing.tolerance_km - state->prediction.gravity_drop_km;
}

/* The rocket equation. */
static inline double ab_propellant_kg(double mass_kg, double delta_v_mps, double isp_s) {
    return -mass_kg * expm1(-fabs(delta_v_mps) / (isp_s * AB_STANDARD_GRAVITY_MPS2));
}

static inline double ab_delta_v_mps(double mass_kg, double propellant_kg, double isp_s) {
    return -isp_s * AB_STANDARD_GRAVITY_MPS2 * log1p(-propellant_kg / mass_kg);
}

/* estimator.c: everything is ln(density scale), at a periapsis longitude. */
void ab_estimator_start(const ab_estimator_config *config, double log_scale, ab_estimator *filter);
void ab_estimator_advance(const ab_estimator_config *config, ab_estimator *filter);
bool ab_estimator_measure(const ab_estimator_config *config, ab_estimator *filter,
                          double longitude_rad, double log_scale);
double ab_estimator_mean(const ab_estimator_config *config, const ab_estimator *filter,
                         double longitude_rad, int32_t passes_ahead);
double ab_estimator_variance(const ab_estimator *filter, double longitude_rad);
double ab_estimator_trend(const ab_estimator *filter);

/* navigation.c */
void ab_navigate(const ab_flight_config *config, ab_flight_state *state, const ab_sensors *sensors);
int32_t ab_missed_fixes(const ab_flight_config *config, const ab_flight_state *state);

/* prediction.c */
void ab_predict(const ab_flight_config *config, ab_flight_state *state);
void ab_predict_burn(const ab_flight_config *config, const ab_flight_state *state, double burn_mps,
                     ab_pass *pass);
double ab_drag_ratio(const ab_flight_config *config, const ab_prediction *prediction,
                     double burn_mps);
double ab_drop_km(const ab_flight_config *config, const ab_prediction *prediction, double burn_mps);
double ab_burn_for_heat_mps(const ab_flight_config *config, const ab_prediction *prediction,
                            double heat_rate_w_cm2);
double ab_burn_for_altitude_mps(const ab_flight_config *config, const ab_flight_state *state,
                                double altitude_km);
void ab_look_ahead(const ab_flight_config *config, const ab_flight_state *state, int32_t passes,
                   double *log_heat_ratios);

/* limits.c */
void ab_find_heat_limit(const ab_flight_config *config, ab_flight_state *state);

/* features.c */
void ab_fill_features(const ab_flight_config *config, ab_flight_state *state);
bool ab_inside_envelope(const ab_flight_config *config, const ab_flight_state *state);

/* guard.c: the heat rate of each action, and what stands against it. */
typedef struct {
    double heat_rate_w_cm2[AB_MAX_ACTIONS];
    ab_reason objection[AB_MAX_ACTIONS];
} ab_screening;

void ab_screen(const ab_flight_config *config, ab_flight_state *state,
               const float *surrogate_inputs, const float *surrogate_outputs,
               ab_screening *screening);
int32_t ab_best_action(const ab_flight_config *config, const float *scores,
                       const ab_screening *screening);
int32_t ab_check_action(const ab_flight_config *config, const ab_flight_state *state,
                        int32_t action);
void ab_judge_policy(ab_flight_state *state, bool at_fault);

/* corridor.c */
double ab_corridor_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state,
                             bool *end_game);
void ab_corridor_scores(const ab_flight_config *config, const ab_flight_state *state,
                        float *scores);

/* modes.c */
bool ab_should_exit(const ab_flight_config *config, const ab_flight_state *state, double burn_mps);
ab_reason ab_choose_mode(const ab_flight_config *config, ab_flight_state *state);
ab_reason ab_begin_exit(const ab_flight_config *config, ab_flight_state *state);
double ab_sequenced_burn_mps(const ab_flight_config *config, const ab_flight_state *state);

#endif
