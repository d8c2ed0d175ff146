/* The policy's inputs. flight.h defines each feature. */
#include "flight/guidance.h"

static const double NEAR_TOLERANCES = 10, NEAR_PASSES = 3; /* where the `near_` inputs level off */
static const double PHASE_PASSES = 8; /* decay constant of the passes_left sine and cosine */

static float log_ratio(double value, double scale) {
    return (float)ab_clamp(log(value / scale), -5, 5);
}

/* Returns ln(value + 0.1) for a small value, and tends to ln(reach) for a large one. */
static float near_log(double value, double reach) {
    return (float)-log(1 / (value + 0.1) + 1 / reach);
}

/* Returns the gain in ln(heat rate) per pass as the apsides rotate over the oblate planet. */
static double heat_drift(const ab_planet *planet, const ab_orbit *orbit, const ab_pass *pass) {
    const double turn_rad = remainder(pass->next.aop_deg - orbit->aop_deg, 360) * AB_RAD_PER_DEG;
    const double tilt = sin(orbit->inclination_deg * AB_RAD_PER_DEG);
    const double bulge_km = planet->equatorial_radius_km - planet->polar_radius_km;
    return -bulge_km * tilt * tilt * sin(2 * orbit->aop_deg * AB_RAD_PER_DEG) * turn_rad /
           planet->scale_height_km;
}

static void fill_progress(const ab_flight_state *state, float *features) {
    const ab_prediction *prediction = &state->prediction;
    const double distance_km = ab_distance_km(state), tolerance_km = state->briefing.tolerance_km;
    const double left_km = fmax(distance_km - prediction->gravity_drop_km, 0);
    const double passes_left = fmin(left_km / prediction->drop_km, 1e4);
    const double fade = exp(-passes_left / PHASE_PASSES);
    features[AB_FEATURE_DISTANCE_KM] = (float)distance_km;
    features[AB_FEATURE_LOG_DISTANCE] = (float)log(fmax(distance_km + 30, 1));
    features[AB_FEATURE_NEAR_DISTANCE] = near_log(left_km / tolerance_km, NEAR_TOLERANCES);
    features[AB_FEATURE_NEAR_PASSES_LEFT] = near_log(passes_left, NEAR_PASSES);
    features[AB_FEATURE_LOG_DROP] = log_ratio(prediction->drop_km, tolerance_km);
    features[AB_FEATURE_LOG_PASSES_LEFT] = (float)log(passes_left + 0.25);
    features[AB_FEATURE_PASSES_LEFT_SIN] = (float)(fade * sin(AB_TURN_RAD * passes_left));
    features[AB_FEATURE_PASSES_LEFT_COS] = (float)(fade * cos(AB_TURN_RAD * passes_left));
}

static void fill_ahead(const ab_flight_config *config, ab_flight_state *state, float *features) {
    const int32_t passes = state->ahead.horizon;
    ab_look_ahead(config, state, &state->prediction, config->lookahead_passes);
    for (int32_t pass = 0; pass < AB_LOOKAHEAD; pass++) {
        const float ahead = pass < config->lookahead_passes ? state->ahead.log_ratios[pass] : 0;
        features[AB_FEATURE_AHEAD_1 + pass] = (float)ab_clamp((double)ahead, -5, 5);
    }
    features[AB_FEATURE_LOG_PASSES_TO_BURN] = log_ratio(passes, 1);
    features[AB_FEATURE_AHEAD_WORST] = (float)fmin(ab_worst_ahead(state, passes), 5);
    features[AB_FEATURE_AHEAD_MEAN] = log_ratio(ab_sum_ahead(state, passes), passes);
}

static void fill_prices(const ab_flight_config *config, const ab_flight_state *state,
                        float *features) {
    const ab_prices *prices = &config->prices;
    const ab_prediction *prediction = &state->prediction;
    const double pass = fmax(prices->day * prediction->pass.duration_s / AB_DAY_S, 1e-12);
    const double mps_per_height = prediction->scale_height_km / prediction->km_per_mps;
    const double tolerance_km = state->briefing.tolerance_km;
    features[AB_FEATURE_LOG_LEAST_BURN] =
        log_ratio(config->actions_mps[ab_no_burn(config) + 1], mps_per_height);
    features[AB_FEATURE_LOG_TRIM_PRICE] = log_ratio(prices->delta_v_mps * mps_per_height, pass);
    features[AB_FEATURE_LOG_BURN_PRICE] = log_ratio(prices->burn, pass);
    features[AB_FEATURE_LOG_HOT_PRICE] = log_ratio(prices->hot_pass, pass);
    features[AB_FEATURE_LOG_ERROR_PRICE] = log_ratio(prices->error_km * tolerance_km / 10, pass);
    features[AB_FEATURE_LOG_FAILURE_PRICE] = log_ratio(prices->failure / 100, pass);
}

static void fill_steering(const ab_prediction *prediction, float *features) {
    const ab_steering_plan *plan = &prediction->steering;
    features[AB_FEATURE_LOG_PANEL_LOAD] =
        plan->limit_w_cm2 > 0 ? log_ratio(prediction->pass.peak_heat_rate_w_cm2, plan->limit_w_cm2)
                              : 0;
    features[AB_FEATURE_SHEDDABLE_DRAG] = (float)(1 - plan->least_share / plan->drag_share);
    features[AB_FEATURE_SHED_DRAG] =
        plan->stop_mps > 0 ? (float)(1 - ab_planned_share(prediction) / plan->drag_share) : 0;
}

void ab_fill_features(const ab_flight_config *config, ab_flight_state *state) {
    const ab_orbit *orbit = &state->orbit;
    const ab_prediction *prediction = &state->prediction;
    const double heat = prediction->pass.peak_heat_rate_w_cm2;
    float *features = state->features;
    features[AB_FEATURE_APOAPSIS_RADIUS_KM] = (float)orbit->apoapsis_radius_km;
    features[AB_FEATURE_PERIAPSIS_ALTITUDE_KM] = (float)prediction->pass.periapsis_altitude_km;
    features[AB_FEATURE_INCLINATION_DEG] = (float)orbit->inclination_deg;
    features[AB_FEATURE_AOP_DEG] = (float)orbit->aop_deg;
    features[AB_FEATURE_RAAN_DEG] = (float)orbit->raan_deg;
    features[AB_FEATURE_LATITUDE_DEG] =
        (float)(fabs(prediction->site.latitude_rad) / AB_RAD_PER_DEG);
    features[AB_FEATURE_LOG_PERIOD] = log_ratio(prediction->pass.duration_s, 3600);
    features[AB_FEATURE_BURN_EFFECT] =
        (float)(prediction->km_per_mps / prediction->scale_height_km);
    features[AB_FEATURE_HEAT_RATE_W_CM2] = (float)heat;
    features[AB_FEATURE_LOG_HEAT_RATIO] = log_ratio(heat, prediction->corridor_top_w_cm2);
    features[AB_FEATURE_LOG_HEAT_MARGIN] = log_ratio(heat, prediction->heat_limit_w_cm2);
    features[AB_FEATURE_HEAT_DRIFT] = (float)heat_drift(&config->planet, orbit, &prediction->pass);
    features[AB_FEATURE_LOG_BALLISTIC] =
        (float)log(prediction->density_scale * prediction->drag.area_over_mass_m2_kg);
    features[AB_FEATURE_DENSITY_SIGMA] = (float)prediction->density_sigma;
    features[AB_FEATURE_DENSITY_TREND] = (float)ab_estimator_trend(&state->estimator);
    features[AB_FEATURE_LOG_RISK_MARGIN] = log_ratio(heat, prediction->risk_limit_w_cm2);
    features[AB_FEATURE_LOG_STEADY_MARGIN] = log_ratio(heat, prediction->steady_limit_w_cm2);
    features[AB_FEATURE_LOG_FLOOR_MARGIN] = log_ratio(
        heat, fmax(ab_heat_floor_w_cm2(state),
                   ab_heat_at_altitude_w_cm2(prediction, ab_highest_km(config, state, 1))));
    fill_progress(state, features);
    fill_ahead(config, state, features);
    fill_prices(config, state, features);
    fill_steering(prediction, features);
}

bool ab_inside_envelope(const ab_flight_config *config, const ab_flight_state *state) {
    for (int i = 0; i < AB_FEATURES; i++) {
        const float low = config->envelope_low[i], high = config->envelope_high[i];
        if (low < high && !(state->features[i] >= low && state->features[i] <= high))
            return false;
    }
    return true;
}
