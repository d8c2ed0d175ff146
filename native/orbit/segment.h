/* One arc of an orbit, solved at all its nodes at once. Each node is one SIMD lane. */
#ifndef AB_SEGMENT_H
#define AB_SEGMENT_H

#include <stdbool.h>

#include "orbit/elements.h"
#include "orbit/radau.h"

typedef double ab_lanes[AB_NODES];

/* The values that are constant over one orbit. */
typedef struct {
    const ab_planet *planet;
    ab_drag drag;
    double ellipsoid_e2;
    double log_density;   /* ln(density) of the exponential atmosphere at height 0 */
    double meridian_rad;  /* the prime meridian's angle at the start of the orbit */
    double sun_elapsed_s; /* when the Sun's state below applies, from the start of the orbit */
    ab_vector sun_km, sun_km_s, sun_km_s2;
} ab_setting;

/* Accelerations in km/s2. */
typedef struct {
    ab_lanes radial, transverse, normal;
} ab_accel;

typedef struct {
    /* At the nodes. */
    AB_ALIGNED ab_lanes cos, sin; /* of theta */
    ab_lanes element[AB_ELEMENTS];
    ab_lanes rate[AB_ELEMENTS]; /* d element / d theta, times the segment's width */
    ab_accel field;             /* from the harmonics other than J2, and the Sun */
    ab_lanes height_km;         /* set only if `has_drag` or `coarse` */
    /* Set only with drag. */
    ab_lanes log_density, density_kg_m3, thermal_speed_km_s, airspeed_km_s, drag_km_s2;

    /* Inputs. */
    double start[AB_ELEMENTS], start_rad, width_rad;
    double tolerance_per_km;
    int degree;
    bool has_drag;
    bool coarse; /* low accuracy: stop after two Picard iterations, whatever the error */
    int32_t work_left;

    /* Outputs. */
    bool accurate;
    double heat_load_j_cm2, drag_delta_v_km_s;
} ab_segment;

void ab_solve_segment(const ab_setting *setting, ab_segment *segment);

/* Free-molecular heat rate on a plate: (rho V^3 / 2) (1 + 1 / (2 S^2)), S = V / thermal speed. */
AB_INLINE double ab_heat_rate_w_cm2(double density_kg_m3, double speed_km_s, double thermal_km_s) {
    return 0.5e5 * density_kg_m3 * speed_km_s *
           (speed_km_s * speed_km_s + 0.5 * thermal_km_s * thermal_km_s);
}

#endif
