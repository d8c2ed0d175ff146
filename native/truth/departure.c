/* The linear correction to a sampled pass, for lift and for drag that differs from the plan. */
#include "truth/departure.h"

#include "flight/common.h"

static double periapsis_speed_km_s(const ab_planet *planet, const ab_orbit *orbit) {
    return sqrt(planet->mu_km3_s2 * (1 + ab_eccentricity(orbit)) / orbit->periapsis_radius_km);
}

/* Returns the state before a pass. `stretch` is the factor on this pass's scale height. */
ab_departure ab_no_departure(const ab_planet *planet, const ab_orbit *orbit, double stretch) {
    const double r = orbit->periapsis_radius_km, v = periapsis_speed_km_s(planet, orbit);
    return (ab_departure){.speed_km_s = v,
                          .rad_s = v / r,
                          .climb_km_s2 = (v * v - planet->mu_km3_s2 / r) / r,
                          .per_scale_height = 1 / (stretch * planet->scale_height_km)};
}

/* Drag goes as density x speed^2, and heating as density x speed^3. The density's factor exp(-x) is
 * taken as 1 / (1 + x + x^2 / 2), which stays between 0 and 2 far from periapsis too. */
ab_flow_change ab_changed_flow(const ab_departure *d) {
    const double x = d->up_km * d->per_scale_height;
    const double faster = 1 + (d->ahead_km_s - d->rad_s * d->up_km) / d->speed_km_s;
    const double drag = faster * faster / (1 + x * (1 + x / 2));
    return (ab_flow_change){drag, drag * faster};
}

/* With n = v / r, and g the radial acceleration at periapsis, r'' = h^2 / r^3 - mu / r^2 gives
 *
 *     dr'' = 2 n dh / r - (n^2 + 2 g / r) dr + lift - extra drag x g t / v
 *
 * The last term is the drag's radial part, since the path climbs at the angle g t / v. Here h is
 * the angular momentum, and t the time from the centroid. Each call is one step of 1 s, so a
 * delta-v in m/s is also an acceleration in m/s^2. */
void ab_depart(ab_departure *d, double time_s, double planned_mps, double drag_mps,
               double lift_mps) {
    const double more_mps = drag_mps - planned_mps, turn_rad_s = d->climb_km_s2 / d->speed_km_s;
    d->ahead_km_s -= 1e-3 * (more_mps + lift_mps * turn_rad_s * time_s);
    d->up_km_s += d->rad_s * (2 * d->ahead_km_s - (d->rad_s + 2 * turn_rad_s) * d->up_km) +
                  1e-3 * (lift_mps - more_mps * turn_rad_s * time_s);
    d->up_km += d->up_km_s;
    d->drag_mps += drag_mps;
    d->more_mps += more_mps;
    d->lift_mps += lift_mps;
    d->drag_moment_m += drag_mps * time_s;
    d->lift_moment_m += lift_mps * time_s;
}

/* Gauss's equations, to first order in the true anomaly f = v t / r, for drag D and outward lift L:
 *
 *     periapsis radius   -t L
 *     apsides            -(2 f D + (1 + e) L) / (e v)
 *     mean anomaly       sqrt(1 - e^2) (2 f D (1 + e^2 / (1 + e)) + (1 - e) L) / (e v)
 *
 * D and L are impulses. If D comes t later, the spacecraft keeps its longer period for that much
 * more time, which delays the next apoapsis by 3 a v D t / mu. */
void ab_add_departure(const ab_planet *planet, const ab_departure *d, ab_pass *pass) {
    ab_orbit *next = &pass->next;
    const double e = ab_eccentricity(next), v = periapsis_speed_km_s(planet, next);
    const double axis_km = (next->apoapsis_radius_km + next->periapsis_radius_km) / 2;
    const double late_km = 1e-3 * d->drag_moment_m, raised_km = -1e-3 * d->lift_moment_m;
    const double drag_rad = 2 * d->rad_s * late_km / (e * v),
                 lift_rad = 1e-3 * d->lift_mps / (e * v);
    const double anomaly_rad =
        sqrt(1 - e * e) * (drag_rad * (1 + e * e / (1 + e)) + (1 - e) * lift_rad);
    pass->duration_s += 3 * axis_km * v * late_km / planet->mu_km3_s2 -
                        anomaly_rad / AB_TURN_RAD * ab_period_s(planet, next);
    pass->centroid_s += d->drag_moment_m / ab_max(d->drag_mps, 1e-30);
    next->aop_deg -= (drag_rad + (1 + e) * lift_rad) / AB_RAD_PER_DEG;
    next->aop_deg -= 360 * floor(next->aop_deg / 360);
    next->periapsis_radius_km += raised_km;
    next->apoapsis_radius_km -= raised_km;
}
