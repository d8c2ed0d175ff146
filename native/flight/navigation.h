/* The lowest layer: the sensors, the orbit filter and the density estimator. */
#ifndef AB_NAVIGATION_H
#define AB_NAVIGATION_H

#include "flight/common.h"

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

double ab_burn_tolerance_mps(double burn_mps);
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

/* gauge.c */
void ab_read_gauge(const ab_flight_config *config, ab_flight_state *state, double gauge_kg,
                   double burn_mps);
double ab_tank_mps(const ab_flight_config *config, const ab_flight_state *state);

#endif
