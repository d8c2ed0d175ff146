/* One orbit of a planet with an atmosphere, from apoapsis to apoapsis.
 *
 * The frame is inertial: z along the planet's pole, x at the node of its equator on Earth's J2000
 * equator. Times are seconds since J2000. */
#ifndef AB_ORBIT_H
#define AB_ORBIT_H

#include <stdint.h>

#include "orbit/options.h"

/* Osculating elements at apoapsis. */
typedef struct {
    double apoapsis_radius_km, periapsis_radius_km, inclination_deg, raan_deg, aop_deg;
} ab_orbit;

#define AB_BUILT_IN_DEGREE 4
#define AB_MAX_DEGREE 120
#define AB_MAX_ZONAL_DEGREE 12
#define AB_ZONALS 8          /* the number of zonal terms from J5 to J12 */
#define AB_TERM_SIZE 7       /* the numbers stored for one term of a gravity field; see forces.h */
#define AB_BUILT_IN_SIZE 105 /* AB_TERM_SIZE * the 15 terms up to degree and order 4 */

/* The model of the planet. Its two pointers are NULL in the exported flight code. */
typedef struct {
    int32_t isa; /* an ab_isa */
    double mu_km3_s2, equatorial_radius_km, polar_radius_km;
    double spin_rad_s, meridian_at_j2000_rad;
    double density_kg_m3, reference_altitude_km, scale_height_km;
    double thermal_speed_km_s; /* sqrt(2 R T) */

    double j2, gravity_radius_km;
    int32_t gravity_degree;                 /* of the harmonics other than J2; 0 for none */
    double gravity_terms[AB_BUILT_IN_SIZE]; /* the harmonics up to AB_BUILT_IN_DEGREE */
    int32_t has_zonals;
    double zonals[AB_ZONALS]; /* J5 to J12; used, with `gravity_terms`, if `has_zonals` */

    /* The Sun's apparent motion, as a Kepler ellipse around the planet; 0 if it is not known. */
    double sun_mu_km3_s2; /* 0 turns solar gravity off */
    double sun_eccentricity, sun_anomaly_at_j2000_rad, sun_motion_rad_s;
    double sun_major_axis_km[3], sun_minor_axis_km[3]; /* the major points to perihelion */
    double mean_sun_at_j2000_rad, mean_sun_rad_s; /* right ascension; the rate is 0 if unknown */

    const double *high_degree_terms; /* all terms, used if gravity_degree > AB_BUILT_IN_DEGREE */
    /* If not NULL, replaces the exponential atmosphere. Each row holds ln(density in kg/m3) and
     * thermal speed in km/s, every `air_step_km` from 0. Density must not rise with altitude. */
    const double *air_table;
    int32_t air_rows;
    double air_step_km;
} ab_planet;

/* The inputs to the drag of one pass, other than the orbit and the mean atmosphere. */
typedef struct {
    double area_over_mass_m2_kg;
    double drag_coefficient; /* 0 computes it, for a flat plate in free-molecular flow */
    double density_scale;
} ab_drag;

typedef enum {
    AB_STATUS_OK,
    AB_STATUS_IMPACT,   /* the spacecraft hits the surface before the next apoapsis */
    AB_STATUS_ESCAPE,   /* the orbit reaches beyond 150 planet radii, where the Sun dominates */
    AB_STATUS_CIRCULAR, /* eccentricity is under 0.006, so J2 makes the apoapsis ill-defined */
    AB_STATUS_INVALID   /* an input is out of range, or the integration did not finish */
} ab_status;

typedef struct {
    ab_orbit next; /* angles in [0, 360); the input orbit if no apoapsis was reached */
    double duration_s;
    double peak_heat_rate_w_cm2, heat_load_j_cm2, peak_dynamic_pressure_pa;
    double periapsis_altitude_km; /* the lowest height above the ellipsoid */
    double drag_delta_v_mps, peak_deceleration_mps2;
    double periapsis_s;         /* time from the starting apoapsis to the lowest height */
    double centroid_s, width_s; /* drag-weighted mean and sigma of the time since the start */
    int32_t status;             /* an ab_status */
} ab_pass;

/* The point of the planet under an orbit's next osculating periapsis, and the altitude there. */
typedef struct {
    double altitude_km, latitude_rad, longitude_rad; /* in the planet-fixed frame */
} ab_site;

double ab_period_s(const ab_planet *planet, const ab_orbit *orbit);
ab_site ab_periapsis_site(const ab_planet *planet, const ab_orbit *orbit, double time_s);

/* Returns the local mean solar time of the ascending node, from 0 to 24 h. */
double ab_local_time_h(const ab_planet *planet, const ab_orbit *orbit, double time_s);

/* ab_burn applies an along-track burn at apoapsis; the next function finds the burn that moves
 * periapsis to `radius_km`. Past circular speed, "periapsis" > apoapsis: the apses do not swap. */
ab_orbit ab_burn(const ab_planet *planet, const ab_orbit *orbit, double delta_v_mps);
double ab_burn_for_periapsis_mps(const ab_planet *planet, const ab_orbit *orbit, double radius_km);

/* What each part of the integrator subtracts from the computation budget, in hundreds of
 * instructions: its longest path on a Cortex-M7, from `aerobrake latency --target`. The worst-case
 * execution time (WCET) bound stays valid even if these values are inaccurate. */
#define AB_WORK_ORBIT 165  /* setting up and finishing one orbit */
#define AB_WORK_SEGMENT 62 /* planning, initialising and summing one segment */
#define AB_WORK_SWEEP 81   /* one Picard iteration over a segment's nodes */
#define AB_WORK_FIELD 252  /* extra, for a sweep that recomputes the harmonics and the Sun */
#define AB_WORK_AIR 23     /* extra, for a sweep that includes drag */

/* Runs ab_propagate (ab_propagate_coarse if `drag` is NULL) and subtracts its cost from the budget
 * `work_left`. If the budget runs out, it stops with the status AB_STATUS_INVALID. */
void ab_propagate_within(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         double time_s, int32_t *work_left, ab_pass *pass);

/* Corrects a propagated pass for extra drag (negative for less), as an impulse at periapsis. */
void ab_add_drag(const ab_planet *planet, double delta_v_mps, ab_pass *pass);

#if !AB_ON_BOARD

/* Propagates from the apoapsis at `time_s` to the next. Every number in the result is finite. */
void ab_propagate(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                  double time_s, ab_pass *pass);

#define AB_PATH_NODES 512

/* The trajectory inside the atmosphere, at the integrator's nodes. */
typedef struct {
    int32_t count;
    double elapsed_s[AB_PATH_NODES], height_km[AB_PATH_NODES];
    double airspeed_km_s[AB_PATH_NODES], sin_latitude[AB_PATH_NODES];
    double up_x[AB_PATH_NODES], up_y[AB_PATH_NODES]; /* the rest of the position's unit vector */
} ab_path;

/* The same as ab_propagate, and also fills `path`. */
void ab_propagate_path(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                       double time_s, ab_pass *pass, ab_path *path);

/* A cheap, less accurate ab_propagate with no drag, for multi-pass prediction. The heating and
 * drag results in `pass` are 0. */
void ab_propagate_coarse(const ab_planet *planet, const ab_orbit *orbit, double time_s,
                         ab_pass *pass);

typedef struct {
    double elapsed_s, position_km[3], velocity_km_s[3];
} ab_state;

/* Propagates in short steps to the next apoapsis, starting at true anomaly `anomaly_rad` in
 * [-pi, pi]. Stores up to `capacity` states, including the first and last; returns their number. */
int32_t ab_trace(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                 double anomaly_rad, double time_s, ab_pass *pass, ab_state *states,
                 int32_t capacity);

#endif

#endif
