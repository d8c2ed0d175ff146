/* The parts of the decision, as they call each other. Users of the decision need only flight.h. */
#ifndef AB_PARTS_H
#define AB_PARTS_H

#include "flight/flight.h"
#include "orbit/elementary.h"

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define AB_STANDARD_GRAVITY_MPS2 9.80665
#define AB_DAY_S 86400.0
#define AB_TURN_RAD (2 * AB_PI)

#define AB_NO_DRAG_MPS 1e-9
#define AB_LEAST_DRAG_MPS 0.02   /* less says nothing of the air where passes fly */
#define AB_FELT_DRAG_MPS 0.1     /* with less, neither the air nor the time may be learned */
#define AB_PULSE_WIDTHS 4.5      /* either side of its peak, beyond which a pulse is nothing */
#define AB_WORST_BURN 4          /* the most that a burn may deliver, over what was commanded */
#define AB_NAVIGATION_SIGMAS 2   /* of a radius, that are added to a margin on it */
#define AB_SHALLOWEST_SHARE 0.15 /* of the heat limit: less is only wasting time */

static inline double ab_clamp(double value, double low, double high) {
    return value > low ? (value < high ? value : high) : low; /* NaN gives `low` */
}

static inline bool ab_within(double value, double low, double high) {
    return value >= low && value <= high;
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

/* roughness.c */
void ab_roughness_start(const ab_estimator_config *config, ab_roughness *beliefs);
void ab_roughness_advance(const ab_estimator_config *config, ab_roughness *beliefs);
void ab_roughness_measure(ab_roughness *beliefs, double surprise, double variance);
double ab_roughness_variance(const ab_roughness *beliefs);
double ab_chance_over(int32_t isa, const ab_roughness *beliefs, double variance, double excess);
double ab_excess_for(int32_t isa, const ab_roughness *beliefs, double variance, double chance);

/* estimator.c: everything is ln(density scale), at the lowest point of a pass. */
typedef struct {
    double log_scale, variance;          /* of the peak, and of the noise in that */
    double shape, shape_variance, spike; /* as in ab_estimator */
} ab_air_reading;

void ab_estimator_start(const ab_flight_config *flight, double log_scale, ab_estimator *filter);
void ab_estimator_advance(const ab_flight_config *flight, ab_estimator *filter, bool measured);
bool ab_estimator_measure(const ab_flight_config *flight, ab_estimator *filter, const ab_site *site,
                          const ab_air_reading *reading);
void ab_estimator_lift(const ab_flight_config *flight, ab_estimator *filter, double higher_km);
double ab_estimator_mean(const ab_estimator_config *config, const ab_estimator *filter,
                         const ab_site *site, int32_t passes_ahead);
double ab_estimator_variance(const ab_planet *planet, const ab_estimator *filter,
                             const ab_site *site);
double ab_estimator_mean_sigma(const ab_estimator *filter, int32_t passes);
double ab_estimator_scale_height_km(const ab_planet *planet, const ab_estimator *filter);
double ab_estimator_trend(const ab_estimator *filter);

/* accelerometer.c */
typedef struct {
    double drag_mps, drag_sigma_mps;
    double peak_mps2, peak_sigma_mps2, highest_mps2; /* by the running mean, and in one second */
    double centroid_s, centroid_sigma_s;
    bool seen, timed;
} ab_pulse;

typedef struct {
    double delta_v_mps, sigma_mps;
} ab_felt_burn;

bool ab_read_pass(const ab_flight_config *config, ab_flight_state *state, const ab_sensors *sensors,
                  ab_pulse *pulse);
ab_felt_burn ab_read_burn(const ab_flight_config *config, ab_flight_state *state,
                          const ab_sensors *sensors, bool works);

/* orbit_filter.c */
void ab_take_first_fix(ab_flight_state *state, const ab_fix *fix);
bool ab_take_fix(ab_flight_state *state, const ab_fix *fix);
void ab_filter_burn(const ab_planet *planet, ab_flight_state *state, double burn_mps,
                    double sigma_km);
void ab_filter_pass(const ab_flight_config *config, ab_flight_state *state, const ab_pulse *pulse,
                    double drag_sigma_mps);
double ab_apoapsis_sigma_km(const ab_flight_state *state);
double ab_periapsis_sigma_km(const ab_flight_state *state);
ab_average ab_drift_km(const ab_flight_config *config, const ab_flight_state *state);
double ab_timing_sigma_s(const ab_planet *planet, const ab_flight_state *state,
                         double burn_sigma_km);

/* navigation.c */
void ab_navigate(const ab_flight_config *config, ab_flight_state *state, const ab_sensors *sensors);

/* schedule.c */
double ab_burn_tolerance_mps(double burn_mps);
bool ab_losing_the_time(const ab_flight_config *config, const ab_flight_state *state);
bool ab_can_time_a_burn(const ab_flight_config *config, const ab_flight_state *state);
void ab_schedule_pass(const ab_flight_config *config, const ab_flight_state *state,
                      ab_decision *decision);
void ab_round_commands(const ab_flight_config *config, ab_decision *decision);
void ab_schedule_capture(const ab_flight_config *config, const ab_flight_state *state,
                         ab_decision *decision);

/* prediction.c. The burns that scale a prediction, or are found from it, add to its own. */
void ab_predict_pass(const ab_flight_config *config, ab_flight_state *state, double burn_mps,
                     ab_prediction *prediction);
void ab_predict(const ab_flight_config *config, ab_flight_state *state, double burn_mps,
                ab_prediction *prediction);
double ab_drag_ratio(const ab_prediction *prediction, double burn_mps);
double ab_drop_km(const ab_prediction *prediction, double burn_mps);
double ab_burn_for_heat_mps(const ab_prediction *prediction, double heat_rate_w_cm2);
double ab_burn_for_altitude_mps(const ab_flight_config *config, const ab_prediction *prediction,
                                double altitude_km);
double ab_heat_at_altitude_w_cm2(const ab_prediction *prediction, double altitude_km);

/* ahead.c */
void ab_look_ahead(const ab_flight_config *config, ab_flight_state *state,
                   const ab_prediction *prediction, int32_t passes);
double ab_sigma_ahead(const ab_flight_config *config, const ab_flight_state *state, int32_t passes,
                      double passes_on);
double ab_worst_ahead(const ab_flight_state *state, int32_t passes);
double ab_sum_ahead(const ab_flight_state *state, int32_t passes);
void ab_follow_by_theory(const ab_flight_config *config, ab_flight_state *state);

/* limits.c */
void ab_tighten(ab_prediction *prediction, double heat_rate_w_cm2, ab_reason reason);
void ab_find_heat_limit(const ab_flight_config *config, ab_flight_state *state,
                        ab_prediction *prediction);
double ab_loss_chance(const ab_flight_config *config, const ab_flight_state *state,
                      const ab_prediction *prediction);
double ab_highest_km(const ab_flight_config *config, const ab_flight_state *state, double share);
double ab_lifetime_drop_km(const ab_flight_config *config, const ab_orbit *orbit, double passes);

/* rules.c */
bool ab_in_end_game(const ab_flight_state *state, double lower_km, double heat_rate_w_cm2);
bool ab_may_trim(const ab_flight_config *config, const ab_flight_state *state);
bool ab_has_choice(const ab_flight_config *config, const ab_flight_state *state);
bool ab_in_pause(const ab_flight_config *config, const ab_flight_state *state);
void ab_keep_rules(const ab_flight_config *config, ab_flight_state *state);

/* propellant.c */
void ab_read_gauge(const ab_flight_config *config, ab_flight_state *state, double gauge_kg,
                   double burn_mps);
double ab_affordable_mps(const ab_flight_config *config, const ab_flight_state *state);
bool ab_exit_at_risk(const ab_flight_config *config, const ab_flight_state *state);
double ab_capped_mps(const ab_flight_config *config, const ab_flight_state *state, double burn_mps);

/* features.c */
void ab_fill_features(const ab_flight_config *config, ab_flight_state *state);
bool ab_inside_envelope(const ab_flight_config *config, const ab_flight_state *state);

/* choice.c */
int32_t ab_no_burn(const ab_flight_config *config);
double ab_worst_heat_w_cm2(const ab_flight_config *config, const ab_flight_state *state,
                           int32_t action);
void ab_score_aim(const ab_flight_config *config, const ab_flight_state *state, double aim_w_cm2,
                  float *scores);
void ab_score_output(const ab_flight_config *config, const ab_flight_state *state, int32_t output,
                     float *scores);
bool ab_usable(const float *scores, int32_t count);
int32_t ab_best(const float *scores, int32_t count, const ab_reason *objections);

/* guard.c */
double ab_heat_floor_w_cm2(const ab_flight_state *state);
void ab_screen(const ab_flight_config *config, const ab_flight_state *state, ab_reason *objections);
void ab_check_burn(const ab_flight_config *config, ab_flight_state *state, ab_decision *decision);
void ab_climb_if_capped(const ab_flight_config *config, ab_flight_state *state,
                        ab_decision *decision);
void ab_judge_policy(ab_flight_state *state, bool at_fault);

/* corridor.c */
double ab_corridor_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state,
                             bool *end_game);
void ab_corridor_scores(const ab_flight_config *config, const ab_flight_state *state,
                        float *scores);

/* modes.c */
double ab_sure_tolerance_km(const ab_flight_state *state);
bool ab_should_exit(const ab_flight_state *state, double burn_mps);
ab_reason ab_choose_mode(const ab_flight_config *config, ab_flight_state *state);
ab_reason ab_begin_exit(ab_flight_state *state);
double ab_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state);
double ab_sequenced_burn_mps(const ab_flight_config *config, const ab_flight_state *state);

#endif
