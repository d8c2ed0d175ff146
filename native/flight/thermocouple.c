/* Estimates the ratio of heating to drag from the panel's thermocouple.
 *
 * An accelerometer measures density x C_D A / m, so heat rates inferred from it share the error of
 * the ballistic coefficient. The panel's temperature depends on density alone. A scalar Kalman
 * filter compares the two on each pass. A constant with no source is our own choice. */
#include "flight/navigation.h"

/* The 1 sigma error of a heat rate inferred from a temperature, by the one-node model under a
 * Gaussian pulse. PASS_SIGMA is new on each pass; MODEL_SIGMA never averages out. Both assumed. */
static const double PASS_SIGMA = 0.06, MODEL_SIGMA = 0.03;
/* The panel smooths the waves in density that set the peak heat rate, so a temperature understates
 * that peak a little. This is added to each innovation, on the safe side. */
static const double WAVE_ALLOWANCE = 0.02;
static const double MEMORY = 0.98;     /* factor on the past readings' weight at each new reading */
static const double LEAST_RISES = 8;   /* a usable temperature rise, in sigmas of one reading */
static const double GATE_SIGMAS = 4;   /* a reading this much cooler than predicted is ignored */
static const double LEAST_POWER = 0.5; /* the assumed p in: temperature rise ~ heat rate^p */
/* A resting reading this far from the model's means that the thermocouple has failed. */
static const double MOST_REST_ERROR_K = 100;

/* Returns the variance of `log_ratio`: 1 / (1 / prior variance + the readings' information). */
static double filter_variance(const ab_flight_config *config, const ab_flight_state *state) {
    const double prior = ab_square(config->estimator.heating_share);
    return prior / (1 + prior * state->heating.information);
}

/* Returns the variance of ln(true heat rate / estimated heat rate), for a given drag. */
double ab_heating_variance(const ab_flight_config *config, const ab_flight_state *state) {
    return fmin(filter_variance(config, state) + ab_square(MODEL_SIGMA),
                ab_square(config->estimator.heating_share));
}

static double modelled_rest_k(const ab_flight_config *config, const ab_flight_state *state) {
    return ab_panel_rest_k(&config->vehicle.panel, &config->planet, state->time_s);
}

/* Returns the panel's temperature before the coming pass: as modelled, or as measured if higher. */
double ab_resting_k(const ab_flight_config *config, const ab_flight_state *state) {
    return fmax(state->heating.rest_k, modelled_rest_k(config, state));
}

/* Updates the estimate from the readings of the last pass, whose drag is in `pulse`. */
void ab_read_thermocouple(const ab_flight_config *config, ab_flight_state *state,
                          const ab_sensors *sensors, const ab_pulse *pulse) {
    ab_heating_estimate *estimate = &state->heating;
    const double sigma_k = config->hardware.thermocouple_k, rest_k = sensors->panel_rest_k;
    const double rise_k = sensors->panel_peak_k - rest_k;
    if (!(sigma_k > 0 && fabs(rest_k - modelled_rest_k(config, state)) < MOST_REST_ERROR_K))
        return;
    estimate->rest_k = rest_k;
    if (!pulse->seen || pulse->exposure == 0 || !ab_within(rise_k, LEAST_RISES * sigma_k, 1e4))
        return;

    /* Scale the predicted pass to the measured pulse, and find the heating that gives the rise. */
    ab_pass pass = state->flown.pass;
    const double peak = ab_clamp(pulse->peak_mps2 / pass.peak_deceleration_mps2, 1e-3, 1e3);
    const double drag = ab_clamp(pulse->drag_mps / pass.drag_delta_v_mps, 1e-3, 1e3);
    pass.peak_heat_rate_w_cm2 *= peak * pulse->exposure;
    pass.heat_load_j_cm2 *= drag * pulse->exposure;
    pass.width_s *= drag / peak;
    ab_heating heating;
    ab_bell_heating(&pass, rest_k, &heating);
    const double innovation =
        WAVE_ALLOWANCE -
        log(ab_panel_load(&config->vehicle.panel, &heating, sensors->panel_peak_k - AB_ZERO_C_K));
    /* An error in the angle changes ln(heating) by that error x cot(angle). */
    const double tilt = ab_square(config->steering.angle_sigma_deg * AB_RAD_PER_DEG) *
                        (1 / ab_square(pulse->exposure) - 1);
    const double noise = ab_square(PASS_SIGMA) + fabs(tilt) +
                         ab_square(sigma_k / (LEAST_POWER * rise_k)) +
                         ab_square(pulse->peak_sigma_mps2 / pulse->peak_mps2);
    const double variance = filter_variance(config, state);
    const double gate = GATE_SIGMAS * sqrt(variance + noise);
    if (!(innovation > -gate))
        return;
    /* A reading that is too hot is clipped to the gate, since ignoring it would be unsafe. */
    estimate->log_ratio += variance / (variance + noise) * fmin(innovation, gate);
    estimate->information = MEMORY * estimate->information + 1 / noise;
}
