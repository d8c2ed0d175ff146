/* Two-body arithmetic: conversions, periods and burns. */
#include "orbit/elements.h"

#include <math.h>

#define UNBOUND_KM 1e12 /* the radius reported for the far apse of an unbound orbit */

void ab_elements_of(const ab_orbit *orbit, double element[AB_ELEMENTS]) {
    const double far = orbit->apoapsis_radius_km, near = orbit->periapsis_radius_km;
    const double half = AB_RAD_PER_DEG / 2;
    const ab_angle tilt = ab_cos_sin(half * orbit->inclination_deg);
    const ab_angle sum = ab_cos_sin(half * (orbit->raan_deg + orbit->aop_deg));
    const ab_angle difference = ab_cos_sin(half * (orbit->raan_deg - orbit->aop_deg));
    element[AB_U0] = (1 / near + 1 / far) / 2;
    element[AB_U1] = (1 / near - 1 / far) / 2;
    element[AB_U2] = 0;
    element[AB_QW] = tilt.cos * sum.cos;
    element[AB_QX] = tilt.sin * difference.cos;
    element[AB_QY] = tilt.sin * difference.sin;
    element[AB_QZ] = tilt.cos * sum.sin;
    element[AB_ELAPSED] = 0;
}

static double degrees_from_zero(double rad) {
    const double deg = ab_wrap(rad) / AB_RAD_PER_DEG, turned = deg < 0 ? deg + 360 : deg;
    return turned < 360 ? turned : 0;
}

/* `raan_deg` is used only for an equatorial orbit, which has no node to define its RAAN. */
ab_orbit ab_orbit_of(const double element[AB_ELEMENTS], double raan_deg) {
    const double c = element[AB_U0], a = element[AB_U1], b = element[AB_U2];
    const double swing = sqrt(a * a + b * b);
    const ab_axes at = ab_axes_at(element[AB_QW], element[AB_QX], element[AB_QY], element[AB_QZ],
                                  (ab_angle){a / swing, b / swing});
    const double sin_tilt = sqrt(at.normal.x * at.normal.x + at.normal.y * at.normal.y);
    double raan_rad = raan_deg * AB_RAD_PER_DEG, aop_rad;
    if (sin_tilt > 1e-9) {
        raan_rad = ab_atan2(at.normal.x, -at.normal.y);
        aop_rad = ab_atan2(at.radial.z, at.transverse.z);
    } else {
        aop_rad = (ab_atan2(at.radial.y, at.radial.x) - raan_rad) * (at.normal.z > 0 ? 1 : -1);
    }
    return (ab_orbit){1 / (c - swing), 1 / (c + swing),
                      ab_atan2(sin_tilt, at.normal.z) / AB_RAD_PER_DEG, degrees_from_zero(raan_rad),
                      degrees_from_zero(aop_rad)};
}

#if !AB_ON_BOARD
ab_state ab_state_of(const ab_planet *planet, const double element[AB_ELEMENTS], double theta_rad) {
    const ab_angle theta = ab_cos_sin(theta_rad);
    const ab_axes at =
        ab_axes_at(element[AB_QW], element[AB_QX], element[AB_QY], element[AB_QZ], theta);
    const double h = sqrt(planet->mu_km3_s2 / element[AB_U0]);
    const double r = 1 / (element[AB_U0] + element[AB_U1] * theta.cos + element[AB_U2] * theta.sin);
    const double climb = h * (element[AB_U1] * theta.sin - element[AB_U2] * theta.cos);
    const ab_vector v = ab_mix(climb, at.radial, h / r, at.transverse);
    return (ab_state){
        element[AB_ELAPSED], {r * at.radial.x, r * at.radial.y, r * at.radial.z}, {v.x, v.y, v.z}};
}
#endif

double ab_period_s(const ab_planet *planet, const ab_orbit *orbit) {
    const double axis_km = (orbit->apoapsis_radius_km + orbit->periapsis_radius_km) / 2;
    return 2 * AB_PI * axis_km * sqrt(axis_km / planet->mu_km3_s2);
}

ab_site ab_periapsis_site(const ab_planet *planet, const ab_orbit *orbit, double time_s) {
    const ab_angle tilt = ab_cos_sin(orbit->inclination_deg * AB_RAD_PER_DEG);
    const ab_angle aop = ab_cos_sin(orbit->aop_deg * AB_RAD_PER_DEG);
    const double radius_km = orbit->periapsis_radius_km;
    const double sin_latitude = ab_max(ab_min(tilt.sin * aop.sin, 1), -1);
    const double meridian_rad = planet->meridian_at_j2000_rad +
                                planet->spin_rad_s * (time_s + ab_period_s(planet, orbit) / 2);
    const double from_node_rad = ab_atan2(tilt.cos * aop.sin, aop.cos);
    return (ab_site){ab_height_km(planet->equatorial_radius_km, ab_ellipsoid_e2(planet), radius_km,
                                  1 / radius_km, sin_latitude),
                     ab_atan2(sin_latitude, sqrt(1 - sin_latitude * sin_latitude)),
                     ab_wrap(orbit->raan_deg * AB_RAD_PER_DEG + from_node_rad - meridian_rad)};
}

/* Returns the vis-viva speed at the apse of radius `here_km`; the other apse is at `there_km`. */
static double apse_speed_km_s(const ab_planet *planet, double here_km, double there_km) {
    return sqrt(2 * planet->mu_km3_s2 * there_km / (here_km * (here_km + there_km)));
}

ab_orbit ab_burn(const ab_planet *planet, const ab_orbit *orbit, double delta_v_mps) {
    ab_orbit after = *orbit;
    if (delta_v_mps == 0)
        return after;
    const double here_km = orbit->apoapsis_radius_km;
    const double speed =
        ab_max(0, apse_speed_km_s(planet, here_km, orbit->periapsis_radius_km) + delta_v_mps / 1e3);
    const double of_escape = speed * speed * here_km / (2 * planet->mu_km3_s2);
    after.periapsis_radius_km = of_escape >= 1 ? UNBOUND_KM : here_km * of_escape / (1 - of_escape);
    return after;
}

/* Drag removes specific energy v dv, which shortens the major axis by `drop_km`. Drag acts on both
 * sides of periapsis, so periapsis falls by `sag_km` (King-Hele), and apoapsis by the rest. */
void ab_add_drag(const ab_planet *planet, double delta_v_mps, ab_pass *pass) {
    ab_orbit *next = &pass->next;
    const double near_km = next->periapsis_radius_km, span_km = next->apoapsis_radius_km + near_km;
    const double before_s = ab_period_s(planet, next);
    const double speed = apse_speed_km_s(planet, near_km, next->apoapsis_radius_km);
    const double loss = 1e-3 * delta_v_mps * speed * span_km / planet->mu_km3_s2;
    const double drop_km = span_km * loss / (1 + loss);
    const double spread = pass->width_s * speed / span_km, sag_km = drop_km * spread * spread;
    next->apoapsis_radius_km -= drop_km - sag_km;
    next->periapsis_radius_km -= sag_km;
    pass->duration_s += (ab_period_s(planet, next) - before_s) / 2;
    pass->drag_delta_v_mps += delta_v_mps;
    if (!(next->apoapsis_radius_km > next->periapsis_radius_km))
        pass->status = AB_STATUS_CIRCULAR;
}

double ab_burn_for_periapsis_mps(const ab_planet *planet, const ab_orbit *orbit, double radius_km) {
    const double here_km = orbit->apoapsis_radius_km;
    return 1e3 * (apse_speed_km_s(planet, here_km, radius_km) -
                  apse_speed_km_s(planet, here_km, orbit->periapsis_radius_km));
}

/* Local time increases eastward, or westward on a planet with retrograde spin such as Venus. */
double ab_local_time_h(const ab_planet *planet, const ab_orbit *orbit, double time_s) {
    const double sun_rad = planet->mean_sun_at_j2000_rad + planet->mean_sun_rad_s * time_s;
    const double east_h = (orbit->raan_deg - sun_rad / AB_RAD_PER_DEG) / 15;
    return 12 + remainder(planet->spin_rad_s < 0 ? -east_h : east_h, 24);
}
