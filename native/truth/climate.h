/* The dependence of the mean atmospheric density on latitude. */
#ifndef AB_CLIMATE_H
#define AB_CLIMATE_H

#include <stdint.h>

#include "orbit/orbit.h"

#define AB_MAX_LATITUDES 16

/* Factors on the planet's density at ascending latitudes. A count of 0 means 1 everywhere. */
typedef struct {
    int32_t count;
    double latitude_rad[AB_MAX_LATITUDES], factor[AB_MAX_LATITUDES];
} ab_latitude_profile;

/* Interpolates the factor linearly in |latitude|, and holds it constant beyond the end points. */
double ab_latitude_factor(const ab_latitude_profile *profile, double latitude_rad);

/* Burns, then propagates, each of `count` orbits. Density is scaled for its periapsis latitude. */
void ab_propagate_in_climate(const ab_planet *planet, const ab_latitude_profile *profile,
                             const ab_drag *drag, int64_t count, const ab_orbit *orbits,
                             const double *delta_v_mps, const double *time_s, ab_pass *passes);

#endif
