/* Every limit on the coming pass, as one ceiling on its predicted heat rate.
 *
 * Pressure, heat load, depth and the apoapsis drop all rise with density as the heat rate does, so
 * each limit has a heat rate that just meets it. The margins come from the estimator's variance. */
#include "flight/parts.h"

static const double ALTITUDE_MARGIN_KM = 2;
static const double OVERSHOOT_SIGMAS = 2.5;
static const double LEAST_ROOM = 0.1; /* of the tolerance, where gravity alone would overshoot */
static const double OPTIONAL_SIGMAS = 0.5;
static const double CORRIDOR_SIGMAS = 0.7; /* Odyssey's corridor top, over the guard's limit */
static const double SIGMAS_A_FAULT = 0.4;  /* a policy that has been wrong is given less room */
static const double WORST_DRIFT = 4;       /* how much gravity could raise a day's mean drag */

static void tighten(ab_prediction *prediction, double heat_rate_w_cm2, ab_reason reason) {
    if (heat_rate_w_cm2 < prediction->heat_limit_w_cm2) {
        prediction->heat_limit_w_cm2 = fmax(heat_rate_w_cm2, 1e-6);
        prediction->limit_reason = reason;
    }
}

/* An optional limit that binds makes for many passes close under it, and their risks add up. So it
 * is given a wider margin, and the corridor comes down with it. */
static void keep_under(ab_prediction *prediction, double heat_rate_w_cm2) {
    const double sigma = prediction->density_sigma;
    const double limit = heat_rate_w_cm2 * exp(-OPTIONAL_SIGMAS * sigma);
    tighten(prediction, limit, AB_REASON_TOO_HOT);
    prediction->corridor_top_w_cm2 =
        fmin(prediction->corridor_top_w_cm2, limit * exp(CORRIDOR_SIGMAS * sigma));
}

/* The largest drop that keeps the lifetime rule over `passes` like the coming one. As the orbit
 * rounds, a pass's drop grows as 1 / sqrt(x), with x the apoapsis less the periapsis radius, so
 * x^1.5 falls evenly (King-Hele's result for small eccentricity). */
static double lifetime_drop_km(const ab_flight_config *config, const ab_orbit *orbit,
                               double passes) {
    const double floor_km =
        config->planet.equatorial_radius_km + config->limits.lifetime_altitude_km;
    const double now_km = orbit->apoapsis_radius_km - orbit->periapsis_radius_km;
    const double end_km = fmax(floor_km - orbit->periapsis_radius_km, 0);
    return (now_km - end_km * sqrt(end_km / now_km)) /
           (1.5 * passes * config->lifetime_density_factor);
}

static double lasting_sigma(const ab_flight_state *state, const ab_prediction *prediction) {
    return ab_estimator_lasting_sigma(&state->estimator, prediction->site.longitude_rad);
}

/* The configured factor is for a storm that has not shown itself yet. The doubt in the estimate,
 * which grows as one does, comes on top. */
static void keep_lifetime(const ab_flight_config *config, const ab_flight_state *state,
                          ab_prediction *prediction) {
    const double heat_per_km = prediction->pass.peak_heat_rate_w_cm2 / prediction->drop_km *
                               exp(-config->guard_sigmas * lasting_sigma(state, prediction));
    const int32_t passes = (int32_t)ab_clamp(
        config->limits.lifetime_s / prediction->pass.duration_s + 1, 1, AB_MOST_PASSES_AHEAD);
    if (heat_per_km * lifetime_drop_km(config, &prediction->orbit, WORST_DRIFT * passes) >
        prediction->heat_limit_w_cm2)
        return;
    double log_ratios[AB_MOST_PASSES_AHEAD], weight = 1;
    ab_look_ahead(config, state, prediction, passes - 1, log_ratios);
    for (int32_t pass = 0; pass < passes - 1; pass++)
        weight += exp(log_ratios[pass]);
    tighten(prediction, heat_per_km * lifetime_drop_km(config, &prediction->orbit, weight),
            AB_REASON_LIFETIME);
}

/* The most that drag may take off the apoapsis in the coming pass, to stay within tolerance. */
static double overshoot_km(const ab_flight_state *state, const ab_prediction *prediction) {
    const double tolerance_km = state->briefing.tolerance_km;
    return fmax(ab_distance_km(state) + tolerance_km - prediction->gravity_drop_km,
                LEAST_ROOM * tolerance_km);
}

void ab_find_heat_limit(const ab_flight_config *config, const ab_flight_state *state,
                        ab_prediction *prediction) {
    const ab_limits *limits = &config->limits;
    const ab_pass *pass = &prediction->pass;
    const double heat = pass->peak_heat_rate_w_cm2, sigma = prediction->density_sigma;
    const double margin =
        exp(-sigma * (config->guard_sigmas + SIGMAS_A_FAULT * state->fault_count));

    prediction->corridor_top_w_cm2 = state->briefing.corridor_top_w_cm2;
    /* In quiet air the corridor's top is the nearer limit; in rough air, the allowable. */
    prediction->heat_limit_w_cm2 = state->briefing.corridor_top_w_cm2 * exp(-fmin(3 * sigma, 0.01));
    prediction->limit_reason = AB_REASON_TOO_HOT;
    tighten(prediction, limits->heat_rate_w_cm2 * margin, AB_REASON_TOO_HOT);
    if (pass->status != AB_STATUS_OK || pass->drag_delta_v_mps < 1e-9)
        return; /* nothing to scale from */

    if (limits->dynamic_pressure_pa > 0)
        keep_under(prediction,
                   heat * margin * limits->dynamic_pressure_pa / pass->peak_dynamic_pressure_pa);
    if (limits->heat_load_j_cm2 > 0)
        keep_under(prediction, heat * margin * limits->heat_load_j_cm2 / pass->heat_load_j_cm2);
    tighten(prediction,
            ab_heat_at_altitude_w_cm2(config, prediction,
                                      limits->lowest_altitude_km + ALTITUDE_MARGIN_KM),
            AB_REASON_TOO_LOW);
    if (limits->lifetime_s > 0)
        keep_lifetime(config, state, prediction);
    tighten(prediction,
            heat * exp(-OVERSHOOT_SIGMAS * sigma) * overshoot_km(state, prediction) /
                prediction->drop_km,
            AB_REASON_OVERSHOOT);
}

/* A burn made now must do for every pass until the next is allowed, so the limit that it is chosen
 * by comes down by the most that those may rise. Beyond that horizon, a pop-up keeps the limit. */
void ab_allow_for_spacing(const ab_flight_config *config, ab_flight_state *state) {
    ab_prediction *prediction = &state->prediction;
    const int32_t passes =
        (int32_t)ab_clamp(config->limits.passes_between_burns - 1, 0, AB_MOST_PASSES_AHEAD);
    if (passes == 0)
        return;
    double log_ratios[AB_MOST_PASSES_AHEAD], rise = 0;
    ab_look_ahead(config, state, prediction, passes, log_ratios);
    for (int32_t pass = 0; pass < passes; pass++)
        rise = fmax(rise, log_ratios[pass] + lasting_sigma(state, prediction));
    tighten(prediction, prediction->heat_limit_w_cm2 * exp(-rise),
            (ab_reason)prediction->limit_reason);
}
