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
#define AB_ZONALS 8          /* from degree 5 to that */
#define AB_TERM_SIZE 7       /* numbers in one term of a gravity field; see forces.h */
#define AB_BUILT_IN_SIZE 105 /* the 15 terms up to degree and order 4 */

/* Plain numbers but for the two pointers at the end, which are NULL on board. */
typedef struct {
    int32_t isa; /* an ab_isa */
    double mu_km3_s2, equatorial_radius_km, polar_radius_km;
    double spin_rad_s, meridian_at_j2000_rad;
    double density_kg_m3, reference_altitude_km, scale_height_km;
    double thermal_speed_km_s; /* sqrt(2 R T) */

    double j2, gravity_radius_km;
    int32_t gravity_degree;                 /* of the terms beyond J2; 0 for none */
    double gravity_terms[AB_BUILT_IN_SIZE]; /* up to AB_BUILT_IN_DEGREE */
    int32_t has_zonals;
    double zonals[AB_ZONALS]; /* J5 and up, beside those terms */

    /* The Sun, on a Kepler ellipse round the planet. */
    double sun_mu_km3_s2; /* 0 for none */
    double sun_eccentricity, sun_anomaly_at_j2000_rad, sun_motion_rad_s;
    double sun_major_axis_km[3], sun_minor_axis_km[3]; /* semi-axes, the major to perihelion */
    double mean_sun_at_j2000_rad, mean_sun_rad_s; /* its right ascension; a rate of 0 if unknown */

    const double *high_degree_terms; /* in place of gravity_terms above AB_BUILT_IN_DEGREE */
    /* In place of the exponential: rows of ln(density in kg/m3) and thermal speed in km/s, at even
     * steps of altitude from 0. The density must not rise with altitude. */
    const double *air_table;
    int32_t air_rows;
    double air_step_km;
} ab_planet;

/* What the drag of one pass depends on, beside the orbit and the mean atmosphere. */
typedef struct {
    double area_over_mass_m2_kg;
    double drag_coefficient; /* 0 selects the free-molecular plate */
    double density_scale;
} ab_drag;

typedef enum {
    AB_STATUS_OK,
    AB_STATUS_IMPACT,   /* it meets the surface before the next apoapsis */
    AB_STATUS_ESCAPE,   /* it reaches beyond 150 planet radii, where the Sun takes over */
    AB_STATUS_CIRCULAR, /* an eccentricity under 0.006, where J2 blurs the apoapsis */
    AB_STATUS_INVALID   /* the inputs are not an orbit, a vehicle and a planet */
} ab_status;

typedef struct {
    ab_orbit next; /* angles in [0, 360); the orbit given, if no apoapsis was reached */
    double duration_s;
    double peak_heat_rate_w_cm2, heat_load_j_cm2, peak_dynamic_pressure_pa;
    double periapsis_altitude_km; /* the lowest height above the ellipsoid */
    double drag_delta_v_mps, peak_deceleration_mps2;
    double periapsis_s;         /* from the start to that lowest height */
    double centroid_s, width_s; /* of the drag pulse: its mean time, and its RMS about that */
    int32_t status;             /* an ab_status */
} ab_pass;

/* Where the osculating ellipse has its periapsis, half a period after `time_s`. */
typedef struct {
    double altitude_km, latitude_rad, longitude_rad; /* fixed to the planet */
} ab_site;

double ab_period_s(const ab_planet *planet, const ab_orbit *orbit);
ab_site ab_periapsis_site(const ab_planet *planet, const ab_orbit *orbit, double time_s);

/* Of the ascending node, by the mean Sun: 0 to 24. */
double ab_local_time_h(const ab_planet *planet, const ab_orbit *orbit, double time_s);

/* The orbit after a burn along the velocity at apoapsis, and the burn for a periapsis radius.
 * A burn past circular speed leaves the "periapsis" above the apoapsis, which ab_propagate names.
 */
ab_orbit ab_burn(const ab_planet *planet, const ab_orbit *orbit, double delta_v_mps);
double ab_burn_for_periapsis_mps(const ab_planet *planet, const ab_orbit *orbit, double radius_km);

/* What each part of the integrator's work is charged, in hundreds of instructions: its longest
 * path on a Cortex-M7, as `aerobrake latency --target` finds it. The bound holds whatever these
 * are. */
#define AB_WORK_ORBIT 165  /* its start and its end */
#define AB_WORK_SEGMENT 62 /* its plan, its first guess and its sums */
#define AB_WORK_SWEEP 81   /* of a segment's nodes */
#define AB_WORK_FIELD 252  /* the harmonics and the Sun, in a sweep that renews them */
#define AB_WORK_AIR 23     /* the drag, in a sweep through the air */

/* ab_propagate, or with `drag` NULL ab_propagate_coarse, taking its work from `work_left`. No part
 * is begun once that is down to 0, and the status is then AB_STATUS_INVALID. */
void ab_propagate_within(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         double time_s, int32_t *work_left, ab_pass *pass);

/* Amend a flown pass for more drag (or less), taken as an impulse at periapsis. */
void ab_add_drag(const ab_planet *planet, double delta_v_mps, ab_pass *pass);

#if !AB_ON_BOARD

/* Fly from the apoapsis at `time_s` to the next. Every number in the result is finite. */
void ab_propagate(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                  double time_s, ab_pass *pass);

#define AB_PATH_NODES 512

/* The part of a pass that is in the air, at the integrator's own nodes. */
typedef struct {
    int32_t count;
    double elapsed_s[AB_PATH_NODES], height_km[AB_PATH_NODES];
    double airspeed_km_s[AB_PATH_NODES], sin_latitude[AB_PATH_NODES];
} ab_path;

/* ab_propagate, keeping that path. */
void ab_propagate_path(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                       double time_s, ab_pass *pass, ab_path *path);

/* ab_propagate in vacuum and to first order, for looking several passes ahead at a fraction of the
 * cost. It fills `next`, `duration_s`, `periapsis_altitude_km` and `status`. */
void ab_propagate_coarse(const ab_planet *planet, const ab_orbit *orbit, double time_s,
                         ab_pass *pass);

typedef struct {
    double elapsed_s, position_km[3], velocity_km_s[3];
} ab_state;

/* ab_propagate from any true anomaly in [-pi, pi] of the osculating `orbit`, in short steps. It
 * keeps up to `capacity` states on the way, the first and the last among them, and counts them. */
int32_t ab_trace(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                 double anomaly_rad, double time_s, ab_pass *pass, ab_state *states,
                 int32_t capacity);

#endif

#endif
