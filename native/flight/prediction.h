/* Prediction: reconstruction of the last pass, the coming pass, and the passes after it. */
#ifndef AB_PREDICTION_H
#define AB_PREDICTION_H

#include "flight/navigation.h"

/* prediction.c. Burns scaled from an existing prediction are in addition to its `burn_mps`. */
void ab_predict_pass(const ab_flight_config *config, ab_flight_state *state, double burn_mps,
                     ab_prediction *prediction);
double ab_log_climate(const ab_flight_config *config, const ab_orbit *orbit, double time_s);
double ab_solar_drift_km(const ab_planet *planet, const ab_orbit *orbit);
double ab_pass_altitude_km(const ab_prediction *prediction);
double ab_drag_ratio(const ab_prediction *prediction, double burn_mps);
double ab_least_drop_km(const ab_prediction *prediction);
double ab_drop_km(const ab_prediction *prediction, double burn_mps);
double ab_burn_for_heat_mps(const ab_prediction *prediction, double heat_rate_w_cm2);
double ab_burn_for_altitude_mps(const ab_flight_config *config, const ab_prediction *prediction,
                                double altitude_km);
double ab_heat_at_altitude_w_cm2(const ab_prediction *prediction, double altitude_km);
double ab_drop_at_heat_km(const ab_prediction *prediction, double heat_rate_w_cm2);
bool ab_in_terminal_phase(const ab_flight_state *state, double lower_km, double heat_rate_w_cm2);

/* ahead.c */
int32_t ab_no_burn(const ab_flight_config *config);
double ab_equivalent_burn_mps(const ab_flight_config *config, const ab_flight_state *state,
                              int32_t action);
double ab_worst_heat_w_cm2(const ab_flight_config *config, const ab_flight_state *state,
                           int32_t action);
void ab_look_ahead(const ab_flight_config *config, ab_flight_state *state,
                   const ab_prediction *prediction, int32_t passes);
double ab_sigma_ahead(const ab_flight_config *config, const ab_flight_state *state, int32_t passes,
                      double passes_on);
double ab_worst_ahead(const ab_flight_state *state, int32_t passes);
double ab_sum_ahead(const ab_flight_state *state, int32_t passes);
double ab_drag_correction(const ab_flight_config *config, const ab_flight_state *state,
                          double burn_mps);
void ab_forget_surrogate(ab_ahead *ahead);
void ab_follow_analytically(const ab_flight_config *config, ab_flight_state *state);

/* descent.c */
/* Interval between predictions of the periapsis fall. Each covers `limits.safe_s` plus this. */
#define AB_DESCENT_REFRESH_S (2 * AB_DAY_S)
void ab_predict_descent(const ab_flight_config *config, ab_flight_state *state);

/* reconstruction.c */
void ab_navigate(const ab_flight_config *config, ab_flight_state *state, const ab_sensors *sensors);

#endif
