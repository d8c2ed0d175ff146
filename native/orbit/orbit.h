/* One orbit of a planet with an atmosphere, from apoapsis to apoapsis.
 *
 * The frame is inertial: z along the planet's pole, x at the node of its equator on Earth's J2000
 * equator. Times are seconds since J2000. */
#ifndef AB_ORBIT_H
#define AB_ORBIT_H

#include <stdint.h>

/* Osculating elements at apoapsis. */
typedef struct {
    double apoapsis_radius_km, periapsis_radius_km, inclination_deg, raan_deg, aop_deg;
} ab_orbit;

typedef struct {
    int32_t isa; /* an ab_isa */
    double mu_km3_s2, equatorial_radius_km, polar_radius_km;
    double spin_rad_s, meridian_at_j2000_rad;
    double density_kg_m3, reference_altitude_km, scale_height_km;
} ab_planet;

/* What the drag of one pass depends on, beside the orbit and the mean atmosphere. */
typedef struct {
    double area_over_mass_m2_kg;
    double drag_coefficient; /* 0 selects the free-molecular plate */
    double density_scale;
} ab_drag;

typedef enum {
    AB_STATUS_OK,
    AB_STATUS_IMPACT,
    AB_STATUS_ESCAPE,
    AB_STATUS_CIRCULAR,
    AB_STATUS_INVALID
} ab_status;

typedef struct {
    ab_orbit next;
    double duration_s;
    double peak_heat_rate_w_cm2, heat_load_j_cm2, peak_dynamic_pressure_pa;
    double periapsis_altitude_km; /* the lowest height above the ellipsoid */
    double drag_delta_v_mps, peak_deceleration_mps2;
    int32_t status; /* an ab_status */
} ab_pass;

/* Where the osculating ellipse has its periapsis, half a period after `time_s`. */
typedef struct {
    double altitude_km, latitude_rad, longitude_rad; /* fixed to the planet */
} ab_site;

double ab_period_s(const ab_planet *planet, const ab_orbit *orbit);
ab_site ab_periapsis_site(const ab_planet *planet, const ab_orbit *orbit, double time_s);

/* The orbit after a burn along the velocity at apoapsis, and the burn for a periapsis radius. */
ab_orbit ab_burn(const ab_planet *planet, const ab_orbit *orbit, double delta_v_mps);
double ab_burn_for_periapsis_mps(const ab_planet *planet, const ab_orbit *orbit, double radius_km);

/* Fly from the apoapsis at `time_s` to the next. Every number in the result is finite. */
void ab_propagate(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                  double time_s, ab_pass *pass);

/* The same in vacuum and to first order, for looking several passes ahead at a fraction of the
 * cost. It fills `next`, `duration_s`, `periapsis_altitude_km` and `status`. */
void ab_sketch(const ab_planet *planet, const ab_orbit *orbit, double time_s, ab_pass *pass);

#endif
