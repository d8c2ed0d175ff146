#include "truth/climate.h"

#include <math.h>

double ab_latitude_factor(const ab_latitude_profile *profile, double latitude_rad) {
    const int count = profile->count < AB_MAX_LATITUDES ? profile->count : AB_MAX_LATITUDES;
    const double *x = profile->latitude_rad, *y = profile->factor, at = fabs(latitude_rad);
    if (count <= 0)
        return 1;
    if (!(at > x[0]))
        return y[0];
    for (int i = 1; i < count; i++)
        if (at <= x[i])
            return y[i - 1] + (y[i] - y[i - 1]) * (at - x[i - 1]) / (x[i] - x[i - 1]);
    return y[count - 1];
}

void ab_propagate_in_climate(const ab_planet *planet, const ab_latitude_profile *profile,
                             const ab_drag *drag, int64_t count, const ab_orbit *orbits,
                             const double *delta_v_mps, const double *time_s, ab_pass *passes) {
    for (int64_t i = 0; i < count; i++) {
        const ab_orbit orbit = ab_burn(planet, &orbits[i], delta_v_mps[i]);
        ab_drag local = *drag;
        if (profile->count > 0)
            local.density_scale *= ab_latitude_factor(
                profile, ab_periapsis_site(planet, &orbit, time_s[i]).latitude_rad);
        ab_propagate(planet, &local, &orbit, time_s[i], &passes[i]);
    }
}
