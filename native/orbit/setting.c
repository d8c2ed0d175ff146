#include "orbit/setting.h"

#include <math.h>

#include "orbit/sun.h"

/* Sets the Sun's position, velocity and acceleration. */
static void place_sun(const ab_planet *planet, double time_s, ab_setting *setting) {
    const double e = planet->sun_eccentricity, motion = planet->sun_motion_rad_s;
    const ab_angle anomaly = ab_cos_sin(ab_sun_anomaly_rad(planet, time_s));
    const ab_vector major = ab_vector_of(planet->sun_major_axis_km);
    const ab_vector minor = ab_vector_of(planet->sun_minor_axis_km);
    const double nearness = 1 / (1 - e * anomaly.cos), rate = motion * nearness;
    const double pull = -rate * rate * nearness;
    setting->sun_km = ab_mix(anomaly.cos - e, major, anomaly.sin, minor);
    setting->sun_km_s = ab_mix(-rate * anomaly.sin, major, rate * anomaly.cos, minor);
    setting->sun_km_s2 = ab_mix(pull * (anomaly.cos - e), major, pull * anomaly.sin, minor);
}

void ab_set_up(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit, double time_s,
               ab_setting *setting) {
    setting->planet = planet;
    setting->ellipsoid_e2 = ab_ellipsoid_e2(planet);
    setting->meridian_rad = planet->meridian_at_j2000_rad + planet->spin_rad_s * time_s;
    if (drag) {
        setting->drag = *drag;
        setting->log_density =
            log(planet->density_kg_m3) + planet->reference_altitude_km / planet->scale_height_km;
    }
    if (planet->sun_mu_km3_s2 > 0) {
        setting->sun_elapsed_s = ab_period_s(planet, orbit) / 2;
        place_sun(planet, time_s + setting->sun_elapsed_s, setting);
    }
}
