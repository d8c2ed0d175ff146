/* For the self-test alone. Debian's libm builds these functions with forms of `mffs` that came with
 * POWER9, and QEMU 7 rejects those on a 750. The rest of libm is used as it is. */
#include <math.h>

#include "orbit/elementary.h"

void sincos(double rad, double *sine, double *cosine) {
    const ab_angle angle = ab_cos_sin(rad);
    *sine = angle.sin;
    *cosine = angle.cos;
}

double sin(double rad) { return ab_cos_sin(rad).sin; }
double cos(double rad) { return ab_cos_sin(rad).cos; }

static double round_down(double x) {
    const double nearest = (x + AB_ROUNDER) - AB_ROUNDER;
    return nearest > x ? nearest - 1 : nearest;
}

double floor(double x) { return round_down(x); }
double ceil(double x) { return -round_down(-x); }
double round(double x) { return copysign(round_down(fabs(x) + 0.5), x); }
