/* For a target with no C library: what the flight code uses of <math.h>. */
#ifndef SUPPORT_MATH_H
#define SUPPORT_MATH_H

#define INFINITY __builtin_inff()
#define HUGE_VAL __builtin_inf()
#define NAN __builtin_nanf("")
#define isnan(x) __builtin_isnan(x)
#define isfinite(x) __builtin_isfinite(x)

double fabs(double x), sqrt(double x), cbrt(double x), fmin(double x, double y),
    fmax(double x, double y);
double floor(double x), ceil(double x), trunc(double x), round(double x);
double remainder(double x, double y);
double exp(double x), expm1(double x), log(double x), log1p(double x), pow(double x, double y);
double sin(double x), cos(double x);

#endif
