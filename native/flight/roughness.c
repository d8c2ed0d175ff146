/* How rough the air is, and what that makes of the chance of a dense pass.
 *
 * Over a season ln(density) is near enough normal about its trend, but its sigma changes, and is
 * never known well. So beliefs are kept on a grid of sigmas, and the next pass is their mixture. */
#include "flight/navigation.h"

enum { COUNT = AB_ROUGHNESSES, NEWTON_STEPS = 3 };

static const double LEAST_SIGMA = 1e-4, MOST_SIGMA = 1.5;
static const double FIRST_DOUBT = 0.38; /* of ln(sigma), before any pass */

/* Beside its walk, sigma may jump either way, as MAVEN's doubles between day and night. */
static const double JUMP_CHANCE = 2e-4, JUMP_FACTOR = 2;

static void normalise(ab_roughness *beliefs) {
    double sum = 0;
    for (int k = 0; k < COUNT; k++)
        sum += beliefs->weight[k];
    for (int k = 0; k < COUNT; k++)
        beliefs->weight[k] *= 1 / sum;
}

void ab_roughness_start(const ab_estimator_config *config, ab_roughness *beliefs) {
    const double least = ab_clamp(config->white_sigma, LEAST_SIGMA, MOST_SIGMA / 2);
    const double first = log(fmax(config->initial_white_sigma, least) / least);
    beliefs->log_step = log(MOST_SIGMA / least) / (COUNT - 1);
    for (int k = 0; k < COUNT; k++) {
        const double away = (k * beliefs->log_step - first) / FIRST_DOUBT;
        beliefs->variance[k] = least * least * exp(2 * k * beliefs->log_step);
        beliefs->weight[k] = ab_exp(-away * away / 2);
    }
    normalise(beliefs);
}

/* Move the share `chance` of each weight `cells` up, and as much down. The ends keep their own. */
static void spread(ab_roughness *beliefs, int cells, double chance) {
    double flow[COUNT];
    for (int k = 0; k + cells < COUNT; k++) /* at most COUNT */
        flow[k] = chance * (beliefs->weight[k] - beliefs->weight[k + cells]);
    for (int k = 0; k + cells < COUNT; k++) /* at most COUNT */ {
        beliefs->weight[k] -= flow[k];
        beliefs->weight[k + cells] += flow[k];
    }
}

void ab_roughness_advance(const ab_estimator_config *config, ab_roughness *beliefs) {
    const double cells = config->roughness_walk / beliefs->log_step;
    spread(beliefs, 1, ab_min(cells * cells / 2, 0.5));
    spread(beliefs, (int)ab_clamp(log(JUMP_FACTOR) / beliefs->log_step + 0.5, 1, COUNT),
           JUMP_CHANCE);
}

/* Bayes's rule. `variance` is what the surprise would have in air with no white noise. */
void ab_roughness_measure(ab_roughness *beliefs, double surprise, double variance) {
    for (int k = 0; k < COUNT; k++) {
        const double precision = 1 / (variance + beliefs->variance[k]);
        beliefs->weight[k] *= sqrt(precision) * ab_exp(-surprise * surprise * precision / 2);
    }
    normalise(beliefs);
}

double ab_roughness_variance(const ab_roughness *beliefs) {
    double mean = 0;
    for (int k = 0; k < COUNT; k++)
        mean += beliefs->weight[k] * beliefs->variance[k];
    return mean;
}

typedef struct {
    double chance, density;
} tail;

/* The normal tail is Borjesson and Sundberg's (1979), good to 0.3% for any positive argument. */
AB_INLINE void find_tail(const ab_roughness *restrict beliefs, double variance, double excess,
                         tail *restrict sum) {
    double chances[COUNT], densities[COUNT];
    for (int k = 0; k < COUNT; k++) {
        const double per_sigma = 1 / sqrt(variance + beliefs->variance[k]), z = excess * per_sigma;
        const double bell = beliefs->weight[k] * ab_exp(-z * z / 2) / sqrt(2 * AB_PI);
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
            (const ab_roughness *restrict beliefs, double variance, double excess,
             tail *restrict sum),
            (beliefs, variance, excess, sum))

/* That ln(density) is over its mean by more than `excess`. `variance` is all but the white noise's.
 */
double ab_chance_over(int32_t isa, const ab_roughness *beliefs, double variance, double excess) {
    tail sum;
    find_tail_on(isa, beliefs, variance, fabs(excess), &sum);
    return excess < 0 ? 1 - sum.chance : sum.chance;
}

/* The excess that has that chance: Newton's method on the tail's logarithm, from the normal's. */
double ab_excess_for(int32_t isa, const ab_roughness *beliefs, double variance, double chance) {
    double excess = sqrt(-2 * log(chance) * (variance + ab_roughness_variance(beliefs)));
    for (int step = 0; step < NEWTON_STEPS; step++) {
        tail sum;
        find_tail_on(isa, beliefs, variance, excess, &sum);
        excess = ab_max(excess + log(sum.chance / chance) * sum.chance / sum.density, 0);
    }
    return excess;
}
