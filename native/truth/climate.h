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

/* The parameters of the atmosphere's random variability, from pass to pass and along a pass. */
typedef struct {
    double white_sigma, high_white_sigma, high_above_radius_km;
    double slow_sigma, slow_correlation, wave_amplitude, wave_walk_rad;
    double roughness_sigma, roughness_correlation; /* of the random drift in ln(white_sigma) */
    int32_t student_degrees, doubling_pass;        /* of the white noise; 0 turns either off */
    double scale_height_share, gradient_per_1000_km, pass_wave_share, wind_mps;
    double night_white_sigma;        /* replaces `white_sigma` on the night side; 0 for none */
    double step_chance, step_factor; /* of a step in density within a pass */
} ab_variation;

/* Densities from files. A record, or 2 or more profiles, replaces the pass-to-pass variability. */
typedef struct {
    const double *record;         /* ln(density / its trend), one row per pass */
    const int32_t *series_starts; /* each series' first row, then the total number of rows */
    int32_t series;
    const float *profiles; /* ln(density / the planet's density); see `ab_structure.profile` */
    int32_t profile_count, profile_rows;
    double profile_step_km;
} ab_density_data;

/* The true mean density's dependence on place and season. */
typedef struct {
    int32_t counts[4];
} ab_climatology;

/* Interpolates the factor linearly in |latitude|, and holds it constant beyond the end points. */
double ab_latitude_factor(const ab_latitude_profile *profile, double latitude_rad);

/* Burns, then propagates, each of `count` orbits. Density is scaled for its periapsis latitude. */
void ab_propagate_in_climate(const ab_planet *planet, const ab_latitude_profile *profile,
                             const ab_drag *drag, int64_t count, const ab_orbit *orbits,
                             const double *delta_v_mps, const double *time_s, ab_pass *passes);

#endif
