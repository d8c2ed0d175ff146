#include "orbit/setting.h"

#include <math.h>

static ab_vector vector_of(const double v[3]) { return (ab_vector){v[0], v[1], v[2]}; }

/* Sets the Sun's state. One Newton step solves Kepler's equation to 1e-8 rad, for e <= 0.1. */
static void place_sun(const ab_planet *planet, double time_s, ab_setting *setting) {
    const double e = planet->sun_eccentricity, motion = planet->sun_motion_rad_s;
    const double mean_rad = planet->sun_anomaly_at_j2000_rad + motion * time_s;
    const ab_angle mean = ab_cos_sin(mean_rad);
    const double lead = e * mean.sin * (1 + e * mean.cos);
    const ab_angle guess = ab_cos_sin(mean_rad + lead);
    const double step = (e * guess.sin - lead) / (1 - e * guess.cos);
    const ab_angle anomaly = ab_angle_sum(guess, (ab_angle){1 - step * step / 2, step});
    const ab_vector major = vector_of(planet->sun_major_axis_km);
    const ab_vector minor = vector_of(planet->sun_minor_axis_km);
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
