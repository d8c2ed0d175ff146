/* The density estimator: a Kalman filter on ln(a pass's peak density / the on-board density).
 *
 * The states are a level with its trend (latitude, season, storms), a part that fades from pass to
 * pass, a slope with depth (the error in 1 / scale height), and the cosine and sine terms of each
 * wave in longitude. The fading part and the waves are taken to grow with the air's roughness. */
#include "flight/kalman.h"
#include "flight/navigation.h"

enum { LEVEL, TREND, SLOW, SLOPE, WAVES, STATES = AB_DENSITY_STATES };

static const double TREND_MEMORY = 0.98, SLOPE_MEMORY = 0.99;
static const double UNMEASURED_TREND_MEMORY = 0.9, MOST_LEVEL_SIGMA = 0.5;

/* A pulse's width goes as the root of the scale height. But the air also changes along the track,
 * in ways that last for weeks, so one pulse is trusted far less than its own scatter would say. */
static const double WIDTH_DOUBT = 0.6; /* of the scale height */

/* One hole in the air is no reason to dive, and says little of how dense a pass may be. */
static const double THINNEST_SIGMAS = 3;

/* Until a pass has measured it, the density may be ten times the forecast, and the variability and
 * the error in scale height come on top. So the first pass is held to this share of the allowable
 * heat rate. What later passes prove fades again while none is flown. */
static const double UNPROVEN_SHARE = 1 / 60.0, UNPROVEN_FACTOR = 10, PROOF_MEMORY = 0.7;
static const double PROBING_SHARE = 0.25; /* with less proven, the level is still being found */
static const double WRONG_LEVEL_SIGMAS =
    2; /* a larger innovation then shows that the level is wrong */

static const double AVERAGE_GAIN = 0.1;
static const double FIRST_SPIKE = 0.3; /* of ln(pressure), until the record has shown it */

/* Page's cumulative sum of high readings, in sigmas. The level's variance grows with it from the
 * first: a late, sharp alarm lets a storm through, and each false one costs a burn. */
static const double SURGE_ALLOWANCE = 1;    /* taken off each reading */
static const double SURGE_CEILING = 5;      /* so that a surge is forgotten once it is tracked */
static const double SURGE_INFLATION = 0.08; /* of the innovation's variance, for each sigma */
static const double SURGE_REPORTED = 2.5;

/* What each state adds to the density at a place. */
static void sensitivity(const ab_estimator *filter, const ab_site *site, double row[STATES]) {
    const double cosine = cos(site->longitude_rad), sine = sin(site->longitude_rad);
    row[LEVEL] = row[SLOW] = 1;
    row[TREND] = 0;
    row[SLOPE] = filter->anchor_km - site->altitude_km;
    row[WAVES] = cosine;
    row[WAVES + 1] = sine;
    for (int i = WAVES + 2; i < STATES; i += 2) {
        row[i] = row[i - 2] * cosine - row[i - 1] * sine;
        row[i + 1] = row[i - 1] * cosine + row[i - 2] * sine;
    }
}

/* The share of a state that is left after a pass. */
static double memory(const ab_estimator_config *config, int state) {
    if (state >= WAVES)
        return 1 - ab_square(config->wave_walk_rad) / 2;
    return state == TREND ? TREND_MEMORY : state == SLOPE ? SLOPE_MEMORY : config->slow_correlation;
}

/* The variance at which a fading state settles. */
static double settled_variance(const ab_flight_config *flight, const ab_estimator *filter,
                               int state) {
    const ab_estimator_config *config = &flight->estimator;
    if (state == TREND)
        return ab_square(config->trend_sigma);
    if (state == SLOPE)
        return ab_square(config->scale_height_share / flight->planet.scale_height_km);
    const double first =
        fmax(ab_square(config->initial_white_sigma), filter->roughness.variance[0]);
    return filter->white_variance / first *
           (state == SLOW ? ab_square(config->slow_sigma) : ab_square(config->wave_amplitude) / 2);
}

void ab_estimator_start(const ab_flight_config *flight, double log_scale, ab_estimator *filter) {
    const ab_estimator_config *config = &flight->estimator;
    const double spike = flight->count_mps > 0 ? FIRST_SPIKE : 0;
    *filter = (ab_estimator){.anchor_km = ab_clamp(flight->planet.reference_altitude_km,
                                                   flight->limits.lowest_altitude_km,
                                                   flight->limits.highest_altitude_km),
                             .proven_share = UNPROVEN_SHARE,
                             .shape = {0, ab_square(config->scale_height_share / 2)},
                             .spike = {spike, ab_square(spike / 2)}};
    ab_roughness_start(config, &filter->roughness);
    filter->white_variance = ab_roughness_variance(&filter->roughness);
    filter->mean[LEVEL] = log_scale;
    filter->covariance[LEVEL] = ab_square(config->initial_sigma);
    for (int i = TREND; i < STATES; i++)
        filter->covariance[i * STATES + i] = settled_variance(flight, filter, i);
}

/* The time update. While no pass is measured, the trend decays and the level's variance is capped.
 */
void ab_estimator_advance(const ab_flight_config *flight, ab_estimator *filter, bool measured) {
    const ab_estimator_config *config = &flight->estimator;
    ab_roughness_advance(config, &filter->roughness);
    filter->white_variance = ab_roughness_variance(&filter->roughness);
    filter->proven_share = fmax(PROOF_MEMORY * filter->proven_share, UNPROVEN_SHARE);
    if (!measured)
        filter->mean[TREND] *= UNMEASURED_TREND_MEMORY;
    if (measured || filter->covariance[LEVEL] < ab_square(MOST_LEVEL_SIGMA)) {
        ab_shear(STATES, filter->mean, filter->covariance, LEVEL, TREND, 1);
        filter->covariance[LEVEL] += ab_square(config->level_sigma);
    }
    for (int i = TREND; i < STATES; i++)
        ab_fade(STATES, filter->mean, filter->covariance, i, memory(config, i),
                settled_variance(flight, filter, i));
}

void ab_estimator_widen(ab_estimator *filter, double variance) {
    filter->covariance[LEVEL] += variance;
}

/* A pass has shown that one predicted at this share of the allowable heat rate may be flown. */
void ab_estimator_prove(ab_estimator *filter, double share) {
    filter->proven_share = ab_clamp(share, filter->proven_share, 1);
}

void ab_estimator_forget(ab_estimator *filter) { filter->proven_share = UNPROVEN_SHARE; }

/* The first few values count for more, beside the first guess. */
static void add_to_average(ab_average *average, double value, int32_t count) {
    const double gain = fmax(1.0 / (count + 1), AVERAGE_GAIN), away = value - average->mean;
    average->mean += gain * away;
    average->variance += AVERAGE_GAIN * (away * away - average->variance);
}

static void measure_shape(const ab_flight_config *flight, ab_estimator *filter,
                          const ab_air_reading *reading) {
    const double per_km = 1 / flight->planet.scale_height_km, row[STATES] = {[SLOPE] = 1};
    const double slope = per_km * expm1(-2 * ab_clamp(reading->shape, -0.5, 0.5));
    ab_update(STATES, filter->mean, filter->covariance, row, slope,
              ab_square(per_km) * (ab_square(WIDTH_DOUBT) + 4 * reading->shape_variance));
    filter->passes++;
    add_to_average(&filter->shape, reading->shape, filter->passes);
    add_to_average(&filter->spike, reading->spike, filter->passes);
}

/* Returns whether the density is surging: a run of high readings, as when a dust storm begins. */
bool ab_estimator_measure(const ab_flight_config *flight, ab_estimator *filter, const ab_site *site,
                          const ab_air_reading *reading) {
    ab_shear(STATES, filter->mean, filter->covariance, LEVEL, SLOPE,
             filter->anchor_km - site->altitude_km);
    filter->anchor_km = site->altitude_km;
    double row[STATES];
    sensitivity(filter, site, row);
    const double noise = ab_square(flight->estimator.measurement_sigma) + reading->variance;
    const double predicted = ab_inner(STATES, row, filter->mean);
    const double error = ab_square(reading->log_scale - predicted);
    double lasting = ab_variance_of(STATES, filter->covariance, row);
    /* Or else the error would be taken for variability, or for a wrong scale height. */
    if (filter->proven_share < PROBING_SHARE &&
        error > ab_square(WRONG_LEVEL_SIGMAS) * (lasting + filter->white_variance + noise) &&
        flight->guard_sigmas < 0) {
        ab_estimator_widen(filter, error);
        lasting += error;
    }
    const double expected = lasting + filter->white_variance + noise;
    const double innovation =
        fmax(reading->log_scale - predicted, -THINNEST_SIGMAS * sqrt(expected));

    filter->surge =
        ab_clamp(filter->surge + innovation / sqrt(expected) - SURGE_ALLOWANCE, 0, SURGE_CEILING);
    const double inflation = SURGE_INFLATION * expected * filter->surge;
    filter->covariance[LEVEL] += inflation;
    ab_update(STATES, filter->mean, filter->covariance, row, predicted + innovation,
              filter->white_variance + noise);
    filter->covariance[LEVEL] += inflation; /* a surge goes on */
    ab_roughness_measure(&filter->roughness, innovation, lasting + noise);
    measure_shape(flight, filter, reading);
    return filter->surge > SURGE_REPORTED;
}

/* The passes that were measured were `higher_km` above where they were believed to be. */
void ab_estimator_lift(const ab_flight_config *flight, ab_estimator *filter, double higher_km) {
    filter->anchor_km += higher_km;
    filter->mean[LEVEL] += higher_km / flight->planet.scale_height_km;
}

double ab_estimator_mean(const ab_estimator_config *config, const ab_estimator *filter,
                         const ab_site *site, int32_t passes_ahead) {
    double row[STATES];
    sensitivity(filter, site, row);
    for (int32_t pass = 0; pass < passes_ahead; pass++) { /* at most AB_MOST_PASSES_AHEAD */
        row[TREND] = 1 + TREND_MEMORY * row[TREND];
        row[SLOW] *= config->slow_correlation;
    }
    return ab_inner(STATES, row, filter->mean);
}

/* Of the density that the next pass will meet, but for its white noise. However wrong the scale
 * height, the air thins upward, so the doubt in it counts for at most one scale height of climb. */
double ab_estimator_variance(const ab_planet *planet, const ab_estimator *filter,
                             const ab_site *site) {
    double row[STATES];
    sensitivity(filter, site, row);
    row[SLOPE] /= 1 + fmax(-row[SLOPE], 0) / planet->scale_height_km;
    return fmax(ab_variance_of(STATES, filter->covariance, row), 0);
}

/* Of ln(density) at any altitude, with the whole effect of the error in scale height. */
double ab_estimator_far_sigma(const ab_estimator *filter, const ab_site *site) {
    double row[STATES];
    sensitivity(filter, site, row);
    return sqrt(fmax(ab_variance_of(STATES, filter->covariance, row), 0) + filter->white_variance);
}

/* ln(density scale) at the anchor, that many sigmas high, after weeks with no measurement. */
double ab_estimator_densest(const ab_estimator *filter, double sigmas) {
    const double variance = fmax(filter->covariance[LEVEL], ab_square(MOST_LEVEL_SIGMA));
    return filter->mean[LEVEL] + sigmas * sqrt(variance + filter->white_variance) +
           (filter->passes == 0 ? log(UNPROVEN_FACTOR) : 0);
}

/* Of the mean over some passes, in which the waves cancel. */
double ab_estimator_mean_sigma(const ab_estimator *filter, int32_t passes) {
    const double row[STATES] = {[LEVEL] = 1, [SLOW] = 1};
    return sqrt(fmax(ab_variance_of(STATES, filter->covariance, row), 0) +
                filter->white_variance / passes);
}

double ab_estimator_scale_height_km(const ab_planet *planet, const ab_estimator *filter) {
    return planet->scale_height_km /
           ab_clamp(1 + filter->mean[SLOPE] * planet->scale_height_km, 1 / 3.0, 3);
}

double ab_estimator_trend(const ab_estimator *filter) { return filter->mean[TREND]; }
