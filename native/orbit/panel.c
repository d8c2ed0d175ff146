#include "orbit/panel.h"

#include "orbit/elementary.h"

static const double STEFAN_BOLTZMANN_W_M2_K4 = 5.670374419e-8, ZERO_C_K = 273.15;

enum { STEPS_A_WIDTH = 4, BELL_STEPS = 7 * STEPS_A_WIDTH, LOAD_ITERATIONS = 5 };

void ab_bell_heating(const ab_pass *pass, ab_heating *heating) {
    heating->count = BELL_STEPS;
    heating->step_s = pass->width_s / STEPS_A_WIDTH;
    for (int step = 0; step < BELL_STEPS; step++) {
        const double widths = (step + 0.5) / STEPS_A_WIDTH - 4;
        heating->heat_rate_w_cm2[step] =
            (float)(pass->peak_heat_rate_w_cm2 * ab_exp(-widths * widths / 2));
    }
}

/* Returns the peak temperature. Steps by the linearly implicit trapezoidal rule, for stability. */
static double peak_k(const ab_panel *panel, const ab_heating *heating, double factor) {
    const double per_capacity = heating->step_s / panel->heat_capacity_j_m2_k;
    const double gain = 1e4 * factor * panel->accommodation * per_capacity;
    const double radiance = 2 * panel->emissivity * STEFAN_BOLTZMANN_W_M2_K4 * per_capacity;
    const double rest = panel->rest_temperature_k, sky = radiance * rest * rest * rest * rest;
    double kelvin = rest, peak = rest;
    for (int32_t step = 0; step < heating->count; step++) { /* at most BELL_STEPS on board */
        const double cooling = radiance * kelvin * (kelvin * kelvin);
        kelvin +=
            (gain * heating->heat_rate_w_cm2[step] + sky - cooling * kelvin) / (1 + 2 * cooling);
        peak = ab_max(kelvin, peak);
    }
    return peak;
}

#if !AB_ON_BOARD
double ab_panel_peak_c(const ab_panel *panel, const ab_heating *heating, double factor) {
    return peak_k(panel, heating, factor) - ZERO_C_K;
}
#endif

/* Solves peak temperature = limit for the factor on the heating, by the secant method in
 * logarithms. Locally, the temperature rise goes as factor^power, with 1/4 <= power <= 1. */
double ab_panel_load(const ab_panel *panel, const ab_heating *heating, double limit_c) {
    const double rest = panel->rest_temperature_k, allowed = limit_c + ZERO_C_K - rest;
    double log_factor = 0, power = 1, step = 0, last_excess = 0;
    for (int iteration = 0; iteration < LOAD_ITERATIONS; iteration++) {
        const double rise = peak_k(panel, heating, exp(log_factor)) - rest;
        const double excess = log(ab_max(rise, 1e-9) / allowed);
        if (fabs(step) > 1e-9)
            power = ab_min(ab_max((excess - last_excess) / step, 0.25), 1);
        step = -excess / power;
        log_factor += step;
        last_excess = excess;
    }
    return exp(-log_factor);
}
