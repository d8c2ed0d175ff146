/* One stretch of an orbit, solved at all its nodes at once. The nodes are the vector lanes. */
#ifndef AB_SEGMENT_H
#define AB_SEGMENT_H

#include <stdbool.h>

#include "orbit/elements.h"
#include "orbit/radau.h"

typedef double ab_lanes[AB_NODES];

/* What stays the same all round one orbit. */
typedef struct {
    const ab_planet *planet;
    ab_drag drag;
    double ellipsoid_e2, log_density; /* of the exponential atmosphere, at height 0 */
    double meridian_rad;              /* at the start */
    double sun_elapsed_s;             /* when the Sun is as follows */
    ab_vector sun_km, sun_km_s, sun_km_s2;
} ab_setting;

/* Accelerations in km/s2. */
typedef struct {
    ab_lanes radial, transverse, normal;
} ab_push;

typedef struct {
    /* At the nodes. */
    AB_ALIGNED ab_lanes cos, sin; /* of theta */
    ab_lanes element[AB_ELEMENTS];
    ab_lanes rate[AB_ELEMENTS]; /* of the elements, in a whole segment's width of theta */
    ab_push field;              /* of the harmonics beyond J2 and of the Sun */
    ab_lanes height_km;         /* in the air or when coarse */
    ab_lanes log_density, density_kg_m3, thermal_speed_km_s, airspeed_km_s, drag_km_s2; /* in air */

    /* The task. */
    double start[AB_ELEMENTS], start_rad, width_rad;
    double tolerance_per_km;
    int degree;
    bool in_air;
    bool coarse; /* two sweeps and no more */
    int32_t work_left;

    /* The result. */
    bool accurate;
    double heat_load_j_cm2, drag_delta_v_km_s;
} ab_segment;

void ab_solve_segment(const ab_setting *setting, ab_segment *segment);

/* Free-molecular heating of a plate, rho V^3 / 2 (1 + 1 / 2 S^2), S being the speed ratio. */
AB_INLINE double ab_heat_rate_w_cm2(double density_kg_m3, double speed_km_s, double thermal_km_s) {
    return 0.5e5 * density_kg_m3 * speed_km_s *
           (speed_km_s * speed_km_s + 0.5 * thermal_km_s * thermal_km_s);
}

#endif
