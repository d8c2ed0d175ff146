/* The errors of a burn: what is expected of it beforehand, and what is measured afterward. */
#include "flight/navigation.h"

/* Our assumptions, 1 sigma, where the specification claims better: the error of a burn that is
 * measured, and of one that is not. */
static const double MEASURED_SHARE = 0.003, MEASURED_MPS = 0.003, UNMEASURED_SHARE = 0.05;

static const double TOLERANCE_SIGMAS = 3, LEAST_TOLERANCE_MPS = 0.025;
static const double FAULT_SIGMAS = 4;    /* a reading further off than this shows a fault */
static const double MISSED_SHARE = 0.25; /* of the commanded burn: with less, there was none */
static const double NEGLIGIBLE_SHORTFALL = 0.005; /* its mean is under MEASURED_SHARE */

double ab_burn_sigma_mps(const ab_flight_config *config, double burn_mps) {
    return burn_mps == 0
               ? 0
               : ab_rss(config->estimator.burn_share * burn_mps, config->hardware.burn_mps);
}

/* Of the accelerometer's reading over a burn, with that share of its bias unknown. */
static double reading_sigma_mps(const ab_flight_config *config, double burn_mps,
                                double bias_share) {
    const ab_hardware *hardware = &config->hardware;
    const double fixed_mps = ab_rss(hardware->noise_mps2 * sqrt(AB_BURN_WINDOW_S),
                                    bias_share * hardware->bias_mps2 * AB_BURN_WINDOW_S);
    return fmax(hardware->scale_share, MEASURED_SHARE) * fabs(burn_mps) +
           fmax(fixed_mps, MEASURED_MPS);
}

/* The spacecraft compares the raw reading with this, so the whole bias counts. */
double ab_burn_tolerance_mps(const ab_flight_config *config, double burn_mps) {
    return LEAST_TOLERANCE_MPS + TOLERANCE_SIGMAS * ab_rss(ab_burn_sigma_mps(config, burn_mps),
                                                           reading_sigma_mps(config, burn_mps, 1));
}

/* A burn points along the velocity at apoapsis, wherever it is made. At an eccentric anomaly E from
 * apoapsis, with c = cos E, Gauss's equations give these shares of its effect at apoapsis:
 *
 *     on periapsis          (1 + c)^2 (1 + e) / (4 (1 + e c))
 *     on the semi-major axis     c (1 + e) / (1 + e c)
 *
 * The first is never negative, so a raising burn helps even when the time is lost. The burn is
 * taken to be anywhere from apoapsis to `burn_anomaly_rad`. */
ab_burn_phase ab_phase_of_burn(const ab_flight_state *state) {
    const double mean_rad = state->burn_anomaly_rad,
                 e = ab_clamp(ab_eccentricity(&state->orbit), 0, 0.99);
    const double c =
        cos(mean_rad / (1 + e * (1 - mean_rad / AB_PI))); /* Kepler's equation, roughly */
    const double shortfall = 1 - ab_square(1 + c) * (1 + e) / (4 * (1 + e * c));
    const double efficiency = shortfall < NEGLIGIBLE_SHORTFALL ? 1 : 1 - shortfall / 2;
    return (ab_burn_phase){efficiency, shortfall / 3, (1 - c) / (1 + e * c) / 4};
}

/* A reading that agrees with the command is weighed against it. Any other shows a fault, and stands
 * alone. */
static ab_measured_burn weigh(const ab_flight_config *config, ab_flight_state *state,
                              ab_measured_burn commanded, double read_mps) {
    const bool calibrated = state->calibration.bias_mps2 != 0;
    const double sigma_mps = reading_sigma_mps(config, read_mps, calibrated ? AB_BIAS_DRIFT : 1);
    const double error_mps = read_mps - commanded.delta_v_mps;
    const double total_mps = ab_rss(sigma_mps, commanded.sigma_mps);
    if (fabs(error_mps) > ab_burn_tolerance_mps(config, commanded.delta_v_mps)) {
        const bool missed = fabs(read_mps / commanded.delta_v_mps) < MISSED_SHARE;
        ab_note(state, missed ? AB_EVENT_MISSED_BURN : AB_EVENT_BAD_BURN);
    }
    if (fabs(error_mps) > FAULT_SIGMAS * total_mps)
        return (ab_measured_burn){read_mps, sigma_mps, true};
    return (ab_measured_burn){commanded.delta_v_mps +
                                  error_mps * ab_square(commanded.sigma_mps / total_mps),
                              sigma_mps * commanded.sigma_mps / total_mps, true};
}

/* A reading of zero, a repeat of the last, or one beyond any fault of the engine may be the
 * sensor's own fault. Then only the gauge can tell that the burn was missed, and nothing tells its
 * direction. */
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
        return weigh(config, state, commanded, read_mps);
    if (ab_gauge_shows_no_burn(config, state, sensors->propellant_kg)) {
        ab_note(state, AB_EVENT_MISSED_BURN);
        return (ab_measured_burn){0, MEASURED_MPS, true};
    }
    if (!commanded.verified)
        ab_note(state, AB_EVENT_BURN_UNVERIFIED);
    return commanded;
}
