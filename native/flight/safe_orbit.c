/* The safe orbit: high enough that any attitude is safe for `limits.safe_s` with no further burn.
 *
 *     periapsis altitude = `harmless_altitude_km` + the predicted fall + 3 sigma */
#include "flight/constraints.h"

/* After an unverified burn, the exit aims higher by this multiple of that burn's periapsis change,
 * in case that burn was missed and the next one is reversed. */
static const double FAILED_BURNS = 3;

static const double SIGMAS = 3;       /* margin on ln(density), and on periapsis */
static const double LATER_SIGMAS = 2; /* margin on the future growth of the periapsis sigma */
/* Margin in sigmas of the scale height, when density is extrapolated up to the safe altitude. */
static const double SCALE_HEIGHT_SIGMAS = 1.2;

/* Under LEAST_ECCENTRICITY the apsides are undefined (see AB_STATUS_CIRCULAR). A climb must leave
 * CLIMB_ROOM times that eccentricity, and at EXIT_ROOM times it the spacecraft exits. */
static const double LEAST_ECCENTRICITY = 0.006, CLIMB_ROOM = 2.5, EXIT_ROOM = 1.2;

/* Returns the altitude at which the heat rate, rho v^3 / 2, is safe in any attitude:
 * anchor_km + H ln(worst heat rate at anchor_km / (AB_HARMLESS_SHARE x heat rate limit)). */
static double harmless_altitude_km(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_planet *planet = &config->planet;
    const double anchor_km = state->estimator.anchor_km;
    const double speed_mps = 1e3 * sqrt(planet->mu_km3_s2 * (1 + ab_eccentricity(&state->orbit)) /
                                        state->orbit.periapsis_radius_km);
    const double reference_w_cm2 =
        0.5e-4 * planet->density_kg_m3 * speed_mps * speed_mps * speed_mps;
    const double excess =
        log(reference_w_cm2 / (AB_HARMLESS_SHARE * config->limits.heat_rate_w_cm2)) +
        (planet->reference_altitude_km - anchor_km) / planet->scale_height_km +
        ab_estimator_densest(&state->estimator, SIGMAS) + config->climate.densest +
        fmax(state->heating.log_ratio, 0);
    const double height_km = fmax(planet->scale_height_km, state->prediction.scale_height_km) *
                             (1 + SCALE_HEIGHT_SIGMAS * config->estimator.scale_height_share);
    return fmax(anchor_km + height_km * excess, config->limits.highest_altitude_km);
}

/* Returns the lowest safe altitude for the coming pass. Future periapsis error gets only
 * LATER_SIGMAS: `harmless_altitude_km` has its own margin, and each decision predicts afresh. */
static double safe_altitude_km(const ab_flight_config *config, const ab_flight_state *state) {
    const double passes = config->limits.safe_s / ab_period_s(&config->planet, &state->orbit);
    const double now_km = ab_periapsis_sigma_km(state);
    return harmless_altitude_km(config, state) + state->descent.fall_km +
           SIGMAS * ab_rss(now_km, state->prediction.guess_sigma_km) +
           LATER_SIGMAS * fmax(ab_periapsis_sigma_after_km(config, state, passes) - now_km, 0);
}

/* Returns how far periapsis may rise before e could fall to `multiple` x LEAST_ECCENTRICITY. */
static double room_km(const ab_flight_state *state, double multiple) {
    return 2 * ab_axis_km(&state->orbit) *
               (ab_eccentricity(&state->orbit) - multiple * LEAST_ECCENTRICITY) -
           AB_NAVIGATION_SIGMAS * (ab_periapsis_sigma_km(state) + ab_apoapsis_sigma_km(state));
}

static double ceiling_km(const ab_flight_state *state) {
    return ab_pass_altitude_km(&state->prediction) + room_km(state, CLIMB_ROOM);
}

bool ab_has_room_to_wait(const ab_flight_config *config, const ab_flight_state *state) {
    return ceiling_km(state) >
           harmless_altitude_km(config, state) + SIGMAS * ab_periapsis_sigma_km(state);
}

bool ab_is_too_circular(const ab_flight_state *state) {
    return room_km(state, EXIT_ROOM) < ab_worst_drop_km(state);
}

/* Whether periapsis can rise by this burn, and by the further climb and the larger sigma that
 * follow if it goes unverified, without making the orbit near circular. */
bool ab_has_room_to_repeat(const ab_flight_state *state, double burn_mps) {
    return room_km(state, EXIT_ROOM) >
           (1 + FAILED_BURNS + AB_NAVIGATION_SIGMAS) * burn_mps * state->prediction.km_per_mps;
}

/* Returns the burn to the lowest safe orbit. It is negative if periapsis is already higher. */
double ab_safe_orbit_mps(const ab_flight_config *config, const ab_flight_state *state) {
    return ab_burn_for_altitude_mps(config, &state->prediction,
                                    fmin(safe_altitude_km(config, state), ceiling_km(state)));
}

/* Returns the burn to the safe altitude or `least_km`, whichever is higher; 0 if already there. */
double ab_climb_mps(const ab_flight_config *config, const ab_flight_state *state, double least_km) {
    const double wanted_km = fmin(
        fmax(safe_altitude_km(config, state) + AB_ALTITUDE_SLACK_KM, least_km), ceiling_km(state));
    if (ab_pass_altitude_km(&state->prediction) > wanted_km - AB_ALTITUDE_SLACK_KM)
        return 0;
    return fmin(ab_burn_for_altitude_mps(config, &state->prediction, wanted_km) /
                    ab_phase_of_burn(state).efficiency,
                ab_burn_for_altitude_mps(config, &state->prediction, ceiling_km(state)));
}

/* Returns the exit burn. It aims higher in case an unverified burn was reversed. */
double ab_exit_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const double wanted_km =
        fmin(config->exit_altitude_km + FAILED_BURNS * state->navigator.unverified_km,
             fmax(config->exit_altitude_km,
                  ab_pass_altitude_km(&state->prediction) + room_km(state, EXIT_ROOM)));
    return fmax(ab_burn_for_altitude_mps(config, &state->prediction, wanted_km), 0) /
           ab_phase_of_burn(state).efficiency;
}
