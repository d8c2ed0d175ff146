/* The true density of each pass: the latitude's mean, its random variation, and dust storms. */
#include "truth/parts.h"

/* Mars Global Surveyor saw the density rise by 133% in a regional storm. */
static const double STORM_FACTOR = 2.3, STORM_RISE_S = 86400, STORM_DECAY_S = 14 * 86400;

static double log_climate(const ab_world *world, const ab_case *truth, const ab_site *site) {
    return truth->draws[AB_DRAW_LATITUDE_STRENGTH] *
           log(ab_latitude_factor(&world->latitude_profile, site->latitude_rad));
}

static double log_storm(const ab_case *truth, double periapsis_time_s) {
    const double start_s = truth->faults.storm_start_s;
    if (start_s < 0)
        return 0;
    const double age_s = periapsis_time_s - truth->draws[AB_DRAW_EPOCH_J2000_S] - start_s;
    const double risen = age_s / STORM_RISE_S, left = 1 - (age_s - STORM_RISE_S) / STORM_DECAY_S;
    return log(STORM_FACTOR) * fmax(fmin(risen, left), 0);
}

void ab_weather_start(const ab_world *world, ab_case *truth) {
    truth->slow = ab_normal(truth->key, 0, AB_CHANNEL_SLOW, world->variation.slow_sigma);
    for (int wave = 0; wave < AB_WAVES; wave++)
        truth->wave_phase_rad[wave] =
            AB_TURN_RAD * ab_uniform(truth->key, 0, AB_CHANNEL_WAVE + wave);
    const ab_site site = ab_periapsis_site(world->planet, &truth->orbit, truth->time_s);
    truth->briefing.density_scale =
        exp(log_climate(world, truth, &site) +
            ab_normal(truth->key, 0, AB_CHANNEL_KNOWLEDGE, world->errors.density_knowledge));
}

ab_air ab_weather_next(const ab_world *world, ab_case *truth, int32_t pass) {
    const ab_variation *variation = &world->variation;
    const ab_site site = ab_periapsis_site(world->planet, &truth->orbit, truth->time_s);
    const double kept = variation->slow_correlation;
    truth->slow = kept * truth->slow + ab_normal(truth->key, pass, AB_CHANNEL_SLOW,
                                                 variation->slow_sigma * sqrt(1 - kept * kept));
    double foreseeable = truth->slow;
    for (int wave = 0; wave < AB_WAVES && variation->wave_amplitude > 0; wave++) {
        double *phase_rad = &truth->wave_phase_rad[wave];
        *phase_rad += ab_normal(truth->key, pass, AB_CHANNEL_WAVE + wave, variation->wave_walk_rad);
        foreseeable +=
            variation->wave_amplitude * cos((wave + 1) * site.longitude_rad + *phase_rad);
    }

    const double strength = truth->draws[AB_DRAW_VARIATION_SCALE];
    const bool high = variation->high_above_radius_km > 0 &&
                      truth->orbit.apoapsis_radius_km > variation->high_above_radius_km;
    ab_air air = {.white_sigma =
                      strength * (high ? variation->high_white_sigma : variation->white_sigma)};
    air.white = ab_normal(truth->key, pass, AB_CHANNEL_WHITE, air.white_sigma);
    const double periapsis_time_s = truth->time_s + ab_period_s(world->planet, &truth->orbit) / 2;
    air.density_scale = truth->draws[AB_DRAW_DENSITY_SCALE] *
                        exp(log_climate(world, truth, &site) + strength * foreseeable + air.white +
                            log_storm(truth, periapsis_time_s));
    return air;
}
