/* The temperature of a solar panel through a pass, as one thermal node:
 *
 *     C dT/dt = a q - 2 e sigma (T^4 - T0^4)
 *
 * It takes the share `a` of the heat rate q, and radiates from both faces. */
#ifndef AB_PANEL_H
#define AB_PANEL_H

#include <stdint.h>

#include "orbit/orbit.h"

#define AB_HEATING_STEPS 512

typedef struct {
    double heat_capacity_j_m2_k, accommodation, emissivity;
    double rest_temperature_k; /* T0, at which each pass begins */
} ab_panel;

/* The mean heat rate in each of some even steps. */
typedef struct {
    int32_t count;
    double step_s;
    float heat_rate_w_cm2[AB_HEATING_STEPS];
} ab_heating;

/* The bell curve of a pass's peak heat rate and its width. */
void ab_bell_heating(const ab_pass *pass, ab_heating *heating);

#if !AB_ON_BOARD
/* With `factor` times that heating. */
double ab_panel_peak_c(const ab_panel *panel, const ab_heating *heating, double factor);
#endif

/* The heating over that of the same shape which would just reach `limit_c`. */
double ab_panel_load(const ab_panel *panel, const ab_heating *heating, double limit_c);

#endif
