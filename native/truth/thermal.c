/* The true heating of the panel, the loads that follow from it, and the thermocouple's readings. */
#include "truth/parts.h"

/* The thermal node's time steps, which are our choice. A steered panel's heating changes faster, so
 * it gets the shorter step, unless the pass would then need more than AB_HEATING_STEPS. */
enum { PANEL_STEP_S = 8, STEERED_STEP_S = 4 };

double ab_true_rest_k(const ab_world *world, double time_s) {
    return ab_panel_rest_k(&world->vehicle.panel, world->planet, time_s);
}

/* Fills `heating` from the samples of a pass, or as a Gaussian pulse if it has none. */
void ab_find_heating(const ab_world *world, const ab_pass *pass, const ab_samples *samples,
                     double rest_k, ab_heating *heating) {
    /* cppcheck-suppress ctuuninitvar ; the count is always set */
    if (samples->count == 0) {
        ab_bell_heating(pass, rest_k, heating);
        return;
    }
    const bool fits = samples->count <= STEERED_STEP_S * AB_HEATING_STEPS;
    const int32_t step_s = ab_is_steered(world) && fits ? STEERED_STEP_S : PANEL_STEP_S;
    heating->rest_k = rest_k;
    heating->peak_w_cm2 = pass->peak_heat_rate_w_cm2;
    heating->load_j_cm2 = pass->heat_load_j_cm2;
    heating->count = samples->count / step_s;
    heating->step_s = step_s;
    for (int32_t step = 0; step < heating->count; step++) {
        float sum = 0;
        for (int second = 0; second < step_s; second++)
            sum += samples->heat_rate_w_cm2[step * step_s + second];
        heating->heat_rate_w_cm2[step] = sum / (float)step_s;
    }
}

/* Returns the largest ratio of a load to its limit in `tier`, so a result over 1 breaks a limit.
 * `heating` is the panel's, at the angles that were flown. */
double ab_worst_load(const ab_world *world, const ab_tier *tier, const ab_pass *pass,
                     const ab_heating *heating) {
    double load = 0;
    if (tier->heat_rate_w_cm2 > 0)
        load = pass->peak_heat_rate_w_cm2 / tier->heat_rate_w_cm2;
    if (tier->panel_heat_rate_w_cm2 > 0)
        load = fmax(load, heating->peak_w_cm2 / tier->panel_heat_rate_w_cm2);
    if (tier->panel_temperature_c != 0)
        load = fmax(load, ab_panel_load(&world->vehicle.panel, heating, tier->panel_temperature_c));
    if (tier->dynamic_pressure_pa > 0)
        load = fmax(load, pass->peak_dynamic_pressure_pa / tier->dynamic_pressure_pa);
    if (tier->heat_load_j_cm2 > 0)
        load = fmax(load, pass->heat_load_j_cm2 / tier->heat_load_j_cm2);
    return load;
}

double ab_thermocouple_bias_k(const ab_world *world, const ab_case *truth) {
    return ab_normal(truth->key, 0, AB_CHANNEL_THERMOCOUPLE_BIAS, world->thermocouple.bias_k);
}

/* Sets the thermocouple's readings of the pass that has just been scored. */
void ab_sense_temperature(const ab_world *world, ab_case *truth, const ab_record *record) {
    const ab_thermocouple *device = &world->thermocouple;
    if (device->noise_k == 0)
        return;
    const double bias_k = ab_thermocouple_bias_k(world, truth);
    truth->sensors.panel_rest_k = ab_true_rest_k(world, truth->time_s) + bias_k +
                                  ab_pass_error(truth, AB_CHANNEL_REST_READING, device->noise_k);
    truth->sensors.panel_peak_k = record->peak_panel_temperature_c + AB_ZERO_C_K + bias_k +
                                  ab_pass_error(truth, AB_CHANNEL_PEAK_READING, device->noise_k);
}
