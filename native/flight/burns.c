/* Burn execution errors: their prediction before a burn, and their measurement after it. */
#include "flight/navigation.h"

/* Floors on the sigma of a burn that is measured, and of one that is not. Our assumptions. */
static const double MEASURED_SHARE = 0.003, MEASURED_MPS = 0.003, UNMEASURED_SHARE = 0.05;

static const double TOLERANCE_SIGMAS = 3, LEAST_TOLERANCE_MPS = 0.025;
static const double FAULT_SIGMAS = 4;    /* a larger |reading - command| is an engine fault */
static const double MISSED_SHARE = 0.25; /* a burn under this fraction of its command was missed */
static const double NEGLIGIBLE_SHORTFALL = 0.005; /* a smaller efficiency loss is ignored */

double ab_burn_sigma_mps(const ab_flight_config *config, double burn_mps) {
    return burn_mps == 0
               ? 0
               : ab_rss(config->estimator.burn_share * burn_mps, config->hardware.burn_mps);
}

/* Returns the sigma of the measured burn, when the fraction `bias_share` of the bias is unknown. */
static double reading_sigma_mps(const ab_flight_config *config, double burn_mps,
                                double bias_share) {
    const ab_hardware *hardware = &config->hardware;
    const double fixed_mps = ab_rss(hardware->noise_mps2 * sqrt(AB_BURN_WINDOW_S),
                                    bias_share * hardware->bias_mps2 * AB_BURN_WINDOW_S);
    return fmax(hardware->scale_share, MEASURED_SHARE) * fabs(burn_mps) +
           fmax(fixed_mps, MEASURED_MPS);
}

/* Returns the alarm threshold on |raw reading - command|, allowing for the uncorrected bias. */
double ab_burn_tolerance_mps(const ab_flight_config *config, double burn_mps) {
    return LEAST_TOLERANCE_MPS + TOLERANCE_SIGMAS * ab_rss(ab_burn_sigma_mps(config, burn_mps),
                                                           reading_sigma_mps(config, burn_mps, 1));
}

/* Returns the effect of burning away from apoapsis, anywhere up to `burn_anomaly_rad`. A burn
 * always points along the velocity at apoapsis. At an eccentric anomaly E from apoapsis, with c =
 * cos E, Gauss's equations give these fractions of its effect at apoapsis:
 *
 *     on periapsis             (1 + c)^2 (1 + e) / (4 (1 + e c))
 *     on the semi-major axis   c (1 + e) / (1 + e c)
 *
 * The first is never negative, so a raising burn helps even when the timing is unknown. */
ab_burn_phase ab_phase_of_burn(const ab_flight_state *state) {
    const double mean_rad = state->burn_anomaly_rad,
                 e = ab_clamp(ab_eccentricity(&state->orbit), 0, 0.99);
    const double c =
        cos(mean_rad / (1 + e * (1 - mean_rad / AB_PI))); /* Kepler's equation, roughly */
    const double shortfall = 1 - ab_square(1 + c) * (1 + e) / (4 * (1 + e * c));
    const double efficiency = shortfall < NEGLIGIBLE_SHORTFALL ? 1 : 1 - shortfall / 2;
    return (ab_burn_phase){efficiency, shortfall / 3, (1 - c) / (1 + e * c) / 4};
}

/* Combines the reading and the command by inverse variance. If they differ by more than
 * FAULT_SIGMAS, the engine is taken to be at fault and the reading alone is used. */
static ab_measured_burn combine(const ab_flight_config *config, ab_flight_state *state,
                                ab_measured_burn commanded, double read_mps) {
    const bool calibrated = state->calibration.bias_mps2 != 0;
    const double sigma_mps = reading_sigma_mps(config, read_mps, calibrated ? AB_BIAS_DRIFT : 1);
    const double error_mps = read_mps - commanded.delta_v_mps;
    const double total_mps = ab_rss(sigma_mps, commanded.sigma_mps);
    if (fabs(error_mps) > ab_burn_tolerance_mps(config, commanded.delta_v_mps)) {
        const bool missed = fabs(read_mps / commanded.delta_v_mps) < MISSED_SHARE;
        ab_raise_event(state, missed ? AB_EVENT_MISSED_BURN : AB_EVENT_BAD_BURN);
    }
    if (fabs(error_mps) > FAULT_SIGMAS * total_mps)
        return (ab_measured_burn){read_mps, sigma_mps, true};
    return (ab_measured_burn){commanded.delta_v_mps +
                                  error_mps * ab_square(commanded.sigma_mps / total_mps),
                              sigma_mps * commanded.sigma_mps / total_mps, true};
}

/* Estimates the delivered burn. A reading that is zero, repeated or impossibly large may be a
 * sensor fault. The command is then used, unless the propellant gauge shows that no burn was
 * made. */
ab_measured_burn ab_read_burn(const ab_flight_config *config, ab_flight_state *state,
                              const ab_sensors *sensors, bool works) {
    const double commanded_mps = state->flown.burn_mps;
    if (commanded_mps == 0)
        return (ab_measured_burn){0, 0, true};
    const double raw_mps = ab_has_record(config) ? config->count_mps * sensors->burn_counts
                                                 : sensors->delivered_delta_v_mps;
    const double read_mps = raw_mps - AB_BURN_WINDOW_S * state->calibration.bias_mps2;
    const double tolerance_mps = ab_burn_tolerance_mps(config, commanded_mps);
    const bool suspect = raw_mps == 0 || raw_mps == state->calibration.last_burn_mps ||
                         !(fabs(read_mps) < AB_WORST_BURN * (fabs(commanded_mps) + tolerance_mps));
    const ab_measured_burn commanded = {
        commanded_mps,
        fmax(ab_burn_sigma_mps(config, commanded_mps), UNMEASURED_SHARE * fabs(commanded_mps)),
        works && fabs(read_mps - commanded_mps) <= tolerance_mps};
    state->calibration.last_burn_mps = raw_mps;
    if (works && !suspect)
        return combine(config, state, commanded, read_mps);
    if (ab_gauge_shows_no_burn(config, state, sensors->propellant_kg)) {
        ab_raise_event(state, AB_EVENT_MISSED_BURN);
        return (ab_measured_burn){0, MEASURED_MPS, true};
    }
    if (!commanded.verified)
        ab_raise_event(state, AB_EVENT_BURN_UNVERIFIED);
    return commanded;
}
