/* Estimates the pass-to-pass variability of density, and from it the probability of a dense pass.
 *
 * ln(density) is nearly normal about its trend, but its sigma changes and is never well known. So a
 * probability is kept for each sigma on a grid, and the next pass is a mixture of those normals. */
#include "flight/navigation.h"

enum { COUNT = AB_ROUGHNESSES, NEWTON_STEPS = 3 };

static const double LEAST_SIGMA = 1e-4, MOST_SIGMA = 1.5;
static const double PRIOR_SPREAD = 0.38; /* prior standard deviation of ln(sigma) */

/* Besides its random walk, sigma may double or halve, as MAVEN's does between day and night. */
static const double JUMP_CHANCE = 2e-4, JUMP_FACTOR = 2;

static void normalise(ab_roughness *grid) {
    double sum = 0;
    for (int k = 0; k < COUNT; k++)
        sum += grid->weight[k];
    for (int k = 0; k < COUNT; k++)
        grid->weight[k] *= 1 / sum;
}

void ab_variability_start(const ab_estimator_config *config, ab_roughness *grid) {
    const double least = ab_clamp(config->white_sigma, LEAST_SIGMA, MOST_SIGMA / 2);
    const double first = log(fmax(config->initial_white_sigma, least) / least);
    grid->log_step = log(MOST_SIGMA / least) / (COUNT - 1);
    for (int k = 0; k < COUNT; k++) {
        const double away = (k * grid->log_step - first) / PRIOR_SPREAD;
        grid->variance[k] = least * least * exp(2 * k * grid->log_step);
        grid->weight[k] = ab_exp(-away * away / 2);
    }
    normalise(grid);
}

/* Moves the fraction `chance` of each weight up by `cells` grid points, and the same down. */
static void spread(ab_roughness *grid, int cells, double chance) {
    double flow[COUNT];
    for (int k = 0; k + cells < COUNT; k++) /* at most COUNT */
        flow[k] = chance * (grid->weight[k] - grid->weight[k + cells]);
    for (int k = 0; k + cells < COUNT; k++) /* at most COUNT */ {
        grid->weight[k] -= flow[k];
        grid->weight[k + cells] += flow[k];
    }
}

void ab_variability_advance(const ab_estimator_config *config, ab_roughness *grid) {
    const double cells = config->roughness_walk / grid->log_step;
    spread(grid, 1, ab_min(cells * cells / 2, 0.5));
    spread(grid, (int)ab_clamp(log(JUMP_FACTOR) / grid->log_step + 0.5, 1, COUNT), JUMP_CHANCE);
}

/* Bayes's rule: weight[k] *= N(innovation; 0, variance + white-noise variance k). */
void ab_variability_measure(ab_roughness *grid, double innovation, double variance) {
    for (int k = 0; k < COUNT; k++) {
        const double precision = 1 / (variance + grid->variance[k]);
        grid->weight[k] *= sqrt(precision) * ab_exp(-innovation * innovation * precision / 2);
    }
    normalise(grid);
}

double ab_variability_variance(const ab_roughness *grid) {
    double mean = 0;
    for (int k = 0; k < COUNT; k++)
        mean += grid->weight[k] * grid->variance[k];
    return mean;
}

typedef struct {
    double chance, density;
} tail;

/* Sums the mixture's upper tail and its probability density at `excess`. The normal tail is
 * Borjesson and Sundberg's approximation (1979), good to 0.3% for any positive argument. */
AB_INLINE void find_tail(const ab_roughness *restrict grid, double variance, double excess,
                         tail *restrict sum) {
    double chances[COUNT], densities[COUNT];
    for (int k = 0; k < COUNT; k++) {
        const double per_sigma = 1 / sqrt(variance + grid->variance[k]), z = excess * per_sigma;
        const double bell = grid->weight[k] * ab_exp(-z * z / 2) / sqrt(2 * AB_PI);
        chances[k] = bell / (0.661 * z + 0.339 * sqrt(z * z + 5.51));
        densities[k] = bell * per_sigma;
    }
    *sum = (tail){0, 0};
    for (int k = 0; k < COUNT; k++) {
        sum->chance += chances[k];
        sum->density += densities[k];
    }
}

AB_VARIANTS(find_tail_on, find_tail,
            (const ab_roughness *restrict grid, double variance, double excess, tail *restrict sum),
            (grid, variance, excess, sum))

/* Returns P(ln(density) - its mean > excess). `variance` excludes the white noise. */
double ab_chance_over(int32_t isa, const ab_roughness *grid, double variance, double excess) {
    tail sum;
    find_tail_on(isa, grid, variance, fabs(excess), &sum);
    return excess < 0 ? 1 - sum.chance : sum.chance;
}

/* Inverts ab_chance_over by Newton's method on ln(tail), starting from a single normal's bound. */
double ab_excess_for(int32_t isa, const ab_roughness *grid, double variance, double chance) {
    double excess = sqrt(-2 * log(chance) * (variance + ab_variability_variance(grid)));
    for (int step = 0; step < NEWTON_STEPS; step++) {
        tail sum;
        find_tail_on(isa, grid, variance, excess, &sum);
        excess = ab_max(excess + log(sum.chance / chance) * sum.chance / sum.density, 0);
    }
    return excess;
}
