/* Gives the height, pressure and heat rate along a path that another simulator has flown. */
#include "truth/outside.h"

#include "orbit/segment.h"

/* The airspeed is |v - spin x r| - tailwind, since the atmosphere turns with the planet. At a
 * density of 1 kg/m3, the pressure in Pa is (1000 x the airspeed in km/s)^2 / 2. */
void ab_find_flows(const ab_planet *planet, double tailwind_km_s, int32_t count,
                   const double *motion, ab_flow *flows) {
    for (int32_t i = 0; i < count; i++, motion += 6) {
        const ab_vector r = {motion[0], motion[1], motion[2]};
        const ab_vector airspeed = {motion[3] + planet->spin_rad_s * r.y,
                                    motion[4] - planet->spin_rad_s * r.x, motion[5]};
        const double radius_km = sqrt(ab_dot(r, r));
        const double speed_km_s = sqrt(ab_dot(airspeed, airspeed)) - tailwind_km_s;
        flows[i] = (ab_flow){ab_height_km(planet->equatorial_radius_km, ab_ellipsoid_e2(planet),
                                          radius_km, 1 / radius_km, r.z / radius_km),
                             0.5e6 * speed_km_s * speed_km_s,
                             ab_heat_rate_w_cm2(1, speed_km_s, planet->thermal_speed_km_s)};
    }
}
