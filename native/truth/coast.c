/* Predicts, with the truth models, what would happen if the spacecraft made no more burns. */
#include "truth/parts.h"

enum { MOST_LIFETIME_PASSES = 64 };

/* The drag dispersion scales the area, not the density, so it changes drag but not heat rate. */
ab_drag ab_case_drag(const ab_world *world, const ab_case *truth, const ab_density *density) {
    return (ab_drag){truth->draws[AB_DRAW_DRAG_SCALE] * world->vehicle.area_m2 / truth->mass_kg,
                     world->vehicle.drag_coefficient, density->density_scale};
}

/* True if, with no burns, apoapsis falls below `lifetime_altitude_km` within `lifetime_s`. */
bool ab_would_decay(const ab_world *world, const ab_case *truth, const ab_record *record) {
    const ab_planet planet = ab_case_planet(world, truth);
    const double floor_km = planet.equatorial_radius_km + world->limits.lifetime_altitude_km;
    const double passes = world->limits.lifetime_s / record->pass.duration_s;
    const double drop_km = record->orbit.apoapsis_radius_km - truth->orbit.apoapsis_radius_km;
    if (truth->orbit.apoapsis_radius_km - floor_km > passes * (10 * fabs(drop_km) + 20))
        return false; /* shortcut: safe even if each pass lowers apoapsis 10 times as much */
    const double end_s = truth->time_s - record->pass.duration_s + world->limits.lifetime_s;
    ab_weather weather = truth->weather;
    ab_pass pass = record->pass;
    double time_s = truth->time_s;
    for (int32_t ahead = 1; ahead <= MOST_LIFETIME_PASSES && time_s <= end_s; ahead++) {
        const ab_orbit orbit = pass.next;
        if (pass.status != AB_STATUS_OK || orbit.apoapsis_radius_km < floor_km)
            return true;
        ab_density density;
        ab_weather_next(world, truth, &orbit, time_s, truth->score.passes + ahead, &weather,
                        &density);
        const ab_drag drag = ab_case_drag(world, truth, &density);
        ab_propagate_with(world->surrogate, &planet, &drag, &orbit, time_s, &pass);
        time_s += pass.duration_s;
    }
    return false;
}

/* Returns whether, for `limits.safe_s` with no burns, the limits hold and any attitude is safe. */
bool ab_would_stay_safe(const ab_world *world, const ab_case *truth) {
    const ab_planet planet = ab_case_planet(world, truth);
    const ab_limits *limits = &world->limits;
    const ab_tier survival = ab_survival_limits(limits);
    const double floor_km =
        planet.equatorial_radius_km + (limits->lifetime_s > 0 ? limits->lifetime_altitude_km : 0);
    ab_weather weather = truth->weather;
    ab_orbit orbit = truth->orbit;
    int32_t number = truth->score.passes;
    for (double time_s = truth->time_s; time_s <= truth->time_s + limits->safe_s;) {
        ab_density density;
        ab_pass pass;
        ab_heating heating;
        ab_weather_next(world, truth, &orbit, time_s, ++number, &weather, &density);
        const ab_drag drag = ab_case_drag(world, truth, &density);
        ab_propagate_with(world->surrogate, &planet, &drag, &orbit, time_s, &pass);
        ab_bell_heating(&pass, ab_true_rest_k(world, time_s), &heating);
        if (pass.status != AB_STATUS_OK ||
            pass.periapsis_altitude_km < limits->lowest_altitude_km ||
            pass.peak_heat_rate_w_cm2 > AB_HARMLESS_SHARE * limits->heat_rate_w_cm2 ||
            ab_worst_load(world, &survival, &pass, &heating) > 1 ||
            pass.next.apoapsis_radius_km < floor_km)
            return false;
        orbit = pass.next;
        time_s += pass.duration_s;
    }
    return true;
}
