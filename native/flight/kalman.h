/* The steps that the two Kalman filters are made of. A covariance is stored row by row. */
#ifndef AB_KALMAN_H
#define AB_KALMAN_H

#include "flight/flight.h"

static inline double ab_inner(int n, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < n; i++) /* at most AB_DENSITY_STATES */
        sum += a[i] * b[i];
    return sum;
}

/* Of the sum of the states, each times its entry in `row`. */
static inline double ab_variance_of(int n, const double *covariance, const double *row) {
    double variance = 0;
    for (int i = 0; i < n; i++) /* at most AB_DENSITY_STATES */
        variance += row[i] * ab_inner(n, covariance + i * n, row);
    return variance;
}

/* State `to` gains `factor` times state `from`. */
static inline void ab_shear(int n, double *mean, double *covariance, int to, int from,
                            double factor) {
    mean[to] += factor * mean[from];
    for (int i = 0; i < n; i++) /* at most AB_DENSITY_STATES */
        covariance[to * n + i] += factor * covariance[from * n + i];
    for (int i = 0; i < n; i++) /* at most AB_DENSITY_STATES */
        covariance[i * n + to] += factor * covariance[i * n + from];
}

/* One step of a Gauss-Markov state, which would settle at `variance`. */
static inline void ab_fade(int n, double *mean, double *covariance, int state, double kept,
                           double variance) {
    mean[state] *= kept;
    for (int i = 0; i < n; i++) /* at most AB_DENSITY_STATES */ {
        covariance[state * n + i] *= kept;
        covariance[i * n + state] *= kept;
    }
    covariance[state * n + state] += variance * (1 - kept * kept);
}

/* Take in a measurement of `row` times the states. Gives the square of its surprise, in sigmas. */
static inline double ab_update(int n, double *mean, double *covariance, const double *row,
                               double measured, double noise_variance) {
    double shared[AB_DENSITY_STATES];
    for (int i = 0; i < n; i++) /* at most AB_DENSITY_STATES */
        shared[i] = ab_inner(n, covariance + i * n, row);
    const double innovation = measured - ab_inner(n, row, mean);
    const double weight = 1 / (ab_inner(n, row, shared) + noise_variance);
    for (int i = 0; i < n; i++) /* at most AB_DENSITY_STATES */ {
        mean[i] += weight * shared[i] * innovation;
        for (int j = 0; j < n; j++) /* at most AB_DENSITY_STATES */
            covariance[i * n + j] -= weight * (shared[i] * shared[j]);
    }
    return weight * innovation * innovation;
}

#endif
