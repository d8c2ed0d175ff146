/* Elementary functions that make no library calls, so that loops over them vectorise. */
#ifndef AB_ELEMENTARY_H
#define AB_ELEMENTARY_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "orbit/variants.h"

#define AB_PI 3.14159265358979323846
#define AB_RAD_PER_DEG (AB_PI / 180)
#define AB_ZERO_C_K 273.15
#define AB_STEFAN_BOLTZMANN_W_M2_K4 5.670374419e-8

/* x + AB_ROUNDER is a double whose low bits hold x rounded to the nearest integer. */
#define AB_ROUNDER 0x1.8p52

typedef struct {
    double cos, sin;
} ab_angle;

/* ab_min and ab_max both return `b` if `a` is NaN. */
AB_INLINE double ab_min(double a, double b) { return a < b ? a : b; }
AB_INLINE double ab_max(double a, double b) { return a > b ? a : b; }

/* Returns the equivalent angle in [-pi, pi]. */
AB_INLINE double ab_wrap(double rad) {
    const double shifted = rad * (0.5 / AB_PI) + AB_ROUNDER;
    return rad - (shifted - AB_ROUNDER) * (2 * AB_PI);
}

AB_INLINE ab_angle ab_angle_sum(ab_angle a, ab_angle b) {
    return (ab_angle){a.cos * b.cos - a.sin * b.sin, a.sin * b.cos + a.cos * b.sin};
}

/* Finds cos and sin of angle / 4 by Taylor series, then doubles the angle twice. For angles in
 * [-pi, pi], the error is at most 2e-15 in the sine and 1e-14 in the cosine. */
AB_INLINE ab_angle ab_cos_sin(double rad) {
    const double x = 0.25 * ab_wrap(rad), x2 = x * x, x4 = x2 * x2, x8 = x4 * x4;
    const double c =
        (1 - x2 * (1. / 2)) + x4 * (1. / 24 - x2 * (1. / 720)) +
        x8 * ((1. / 40320 - x2 * (1. / 3628800)) + x4 * (1. / 479001600 - x2 * (1. / 87178291200)));
    const double s = x * ((1 - x2 * (1. / 6)) + x4 * (1. / 120 - x2 * (1. / 5040)) +
                          x8 * ((1. / 362880 - x2 * (1. / 39916800)) +
                                x4 * (1. / 6227020800 - x2 * (1. / 1307674368000))));
    const double half_cos = 1 - 2 * s * s, half_sin = 2 * s * c;
    return (ab_angle){1 - 2 * half_sin * half_sin, 2 * half_sin * half_cos};
}

/* Reduces the argument by symmetry to |t| <= tan(pi / 8), then evaluates a Chebyshev fit to
 * atan(t) / t. The error is at most 1e-15. */
AB_INLINE double ab_atan2(double y, double x) {
    static const double c[] = {0.999999999999999,    -0.33333333333221343, 0.1999999997837687,
                               -0.14285712660659053, 0.11111048820585145,  -0.09089529357362555,
                               0.07673529098467827,  -0.06505944155503311, 0.050246342455960435,
                               -0.02531472973194233};
    const double low = ab_min(fabs(x), fabs(y)), high = ab_max(ab_max(fabs(x), fabs(y)), 1e-300);
    const double turn = low > 0.41421356 * high; /* 1 to measure from the diagonal, else 0 */
    const double t = (low - turn * high) / (high + turn * low), t2 = t * t, t4 = t2 * t2;
    const double octant =
        turn * (AB_PI / 4) +
        t * ((c[0] + c[1] * t2) + t4 * (c[2] + c[3] * t2) +
             t4 * t4 *
                 ((c[4] + c[5] * t2) + t4 * (c[6] + c[7] * t2) + t4 * t4 * (c[8] + c[9] * t2)));
    const double quadrant = fabs(y) > fabs(x) ? AB_PI / 2 - octant : octant;
    const double half = x < 0 ? AB_PI - quadrant : quadrant;
    return y < 0 ? -half : half;
}

/* e^power = 2^k e^x, with e^x by Taylor series (relative error 3e-10). Clamps `power` to +-200. */
AB_INLINE double ab_exp(double power) {
    const double held = ab_min(ab_max(power, -200), 200);
    const double shifted = held * 1.4426950408889634 + AB_ROUNDER;
    const double x = held - (shifted - AB_ROUNDER) * 0.6931471805599453, x2 = x * x, x4 = x2 * x2;
    const double series =
        (1 + x) + x2 * (1. / 2 + x * (1. / 6)) +
        x4 * ((1. / 24 + x * (1. / 120)) + x2 * (1. / 720 + x * (1. / 5040)) + x4 * (1. / 40320));
    uint64_t bits;
    double scale;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    memcpy(&scale, &bits, sizeof scale);
    return series * scale;
}

#endif
