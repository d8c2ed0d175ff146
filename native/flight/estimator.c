/* The density estimator: a Kalman filter on ln(true density / on-board density).
 *
 * The states are a level with its trend (latitude, season, storms), a part that fades from pass to
 * pass, and the cosine and sine terms of each wave in longitude. */
#include "flight/parts.h"

enum { LEVEL, TREND, SLOW, WAVES, STATES = AB_DENSITY_STATES };

static const double TREND_MEMORY = 0.98;
static const double ROUGHNESS_GAIN = 0.03; /* the white noise is learned over some 30 passes */

/* Page's cumulative sum of high readings, in sigmas. The level's variance grows with it from the
 * first: a late, sharp alarm lets a storm through, and each false one costs a burn. */
static const double SURGE_ALLOWANCE = 1;    /* taken off each reading */
static const double SURGE_CEILING = 5;      /* so that a surge is forgotten once it is tracked */
static const double SURGE_INFLATION = 0.08; /* of the innovation's variance, for each sigma */
static const double SURGE_REPORTED = 2.5;

/* What each state adds to the density at a longitude. */
static void sensitivity(double longitude_rad, double row[STATES]) {
    const double cosine = cos(longitude_rad), sine = sin(longitude_rad);
    row[LEVEL] = row[SLOW] = 1;
    row[TREND] = 0;
    row[WAVES] = cosine;
    row[WAVES + 1] = sine;
    for (int i = WAVES + 2; i < STATES; i += 2) {
        row[i] = row[i - 2] * cosine - row[i - 1] * sine;
        row[i + 1] = row[i - 1] * cosine + row[i - 2] * sine;
    }
}

static double dot(const double a[STATES], const double b[STATES]) {
    double sum = 0;
    for (int i = 0; i < STATES; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The share of a state that is left after a pass. */
static double memory(const ab_estimator_config *config, int state) {
    if (state >= WAVES)
        return 1 - config->wave_walk_rad * config->wave_walk_rad / 2;
    return state == LEVEL ? 1 : state == TREND ? TREND_MEMORY : config->slow_correlation;
}

/* The variance at which a fading state settles. */
static double settled_variance(const ab_estimator_config *config, int state) {
    if (state >= WAVES)
        return config->wave_amplitude * config->wave_amplitude / 2;
    const double sigma = state == TREND ? config->trend_sigma : config->slow_sigma;
    return sigma * sigma;
}

void ab_estimator_start(const ab_estimator_config *config, double log_scale, ab_estimator *filter) {
    const double white = fmax(config->initial_white_sigma, config->white_sigma);
    *filter = (ab_estimator){.white_variance = white * white};
    filter->mean[LEVEL] = log_scale;
    filter->covariance[LEVEL][LEVEL] = config->initial_sigma * config->initial_sigma;
    for (int i = TREND; i < STATES; i++)
        filter->covariance[i][i] = settled_variance(config, i);
}

void ab_estimator_advance(const ab_estimator_config *config, ab_estimator *filter) {
    double (*covariance)[STATES] = filter->covariance;
    double kept[STATES];
    filter->mean[LEVEL] += filter->mean[TREND];
    for (int i = 0; i < STATES; i++)
        covariance[LEVEL][i] += covariance[TREND][i];
    for (int i = 0; i < STATES; i++) {
        covariance[i][LEVEL] += covariance[i][TREND];
        kept[i] = memory(config, i);
    }
    for (int i = 0; i < STATES; i++) {
        filter->mean[i] *= kept[i];
        for (int j = 0; j < STATES; j++)
            covariance[i][j] *= kept[i] * kept[j];
    }
    covariance[LEVEL][LEVEL] += config->level_sigma * config->level_sigma;
    for (int i = TREND; i < STATES; i++)
        covariance[i][i] += settled_variance(config, i) * (1 - kept[i] * kept[i]);
}

/* Returns whether the density is surging: a run of high readings, as when a dust storm begins. */
bool ab_estimator_measure(const ab_estimator_config *config, ab_estimator *filter,
                          double longitude_rad, double log_scale) {
    double row[STATES], shared[STATES];
    sensitivity(longitude_rad, row);
    const double innovation = log_scale - dot(row, filter->mean);
    const double noise = config->measurement_sigma * config->measurement_sigma;
    const double expected = ab_estimator_variance(filter, longitude_rad) + noise;

    filter->surge =
        ab_clamp(filter->surge + innovation / sqrt(expected) - SURGE_ALLOWANCE, 0, SURGE_CEILING);
    const double inflation = SURGE_INFLATION * expected * filter->surge;
    filter->covariance[LEVEL][LEVEL] += inflation;

    for (int i = 0; i < STATES; i++)
        shared[i] = dot(filter->covariance[i], row);
    for (int i = 0; i < STATES; i++) {
        const double gain = shared[i] / (expected + inflation);
        filter->mean[i] += gain * innovation;
        for (int j = 0; j < STATES; j++)
            filter->covariance[i][j] -= gain * shared[j];
    }
    filter->covariance[LEVEL][LEVEL] += inflation; /* a surge goes on */

    /* Only the white noise's share of a surprise is laid at its door. */
    const double share = (filter->white_variance + noise) / expected;
    filter->white_variance =
        fmax(filter->white_variance + ROUGHNESS_GAIN * share * (innovation * innovation - expected),
             config->white_sigma * config->white_sigma);
    return filter->surge > SURGE_REPORTED;
}

double ab_estimator_mean(const ab_estimator_config *config, const ab_estimator *filter,
                         double longitude_rad, int32_t passes_ahead) {
    double row[STATES];
    sensitivity(longitude_rad, row);
    for (int32_t pass = 0; pass < passes_ahead; pass++) {
        row[TREND] = 1 + TREND_MEMORY * row[TREND];
        row[SLOW] *= config->slow_correlation;
    }
    return dot(row, filter->mean);
}

/* Of the density that the next pass will meet, its white noise included. */
double ab_estimator_variance(const ab_estimator *filter, double longitude_rad) {
    double row[STATES], variance = filter->white_variance;
    sensitivity(longitude_rad, row);
    for (int i = 0; i < STATES; i++)
        variance += row[i] * dot(filter->covariance[i], row);
    return variance;
}

/* Of the part that the passes after the next will share with it. */
double ab_estimator_lasting_sigma(const ab_estimator *filter, double longitude_rad) {
    return sqrt(fmax(ab_estimator_variance(filter, longitude_rad) - filter->white_variance, 0));
}

double ab_estimator_trend(const ab_estimator *filter) { return filter->mean[TREND]; }
