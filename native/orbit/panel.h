/* The temperature of a solar panel through a pass, as one thermal node:
 *
 *     C dT/dt = a q - 2 e sigma (T^4 - T0^4)
 *
 * C is heat capacity per area, q heat rate, a accommodation, e emissivity. Both faces radiate. */
#ifndef AB_PANEL_H
#define AB_PANEL_H

#include <stdint.h>

#include "orbit/orbit.h"

#define AB_HEATING_STEPS 512

typedef struct {
    double heat_capacity_j_m2_k, accommodation, emissivity;
    double rest_temperature_k; /* T0, at which each pass begins */
} ab_panel;

/* A history of the heat rate: its mean over each of `count` steps of `step_s`. */
typedef struct {
    int32_t count;
    double step_s;
    float heat_rate_w_cm2[AB_HEATING_STEPS];
} ab_heating;

/* Fills `heating` with a Gaussian pulse that has the pass's peak heat rate and RMS width. */
void ab_bell_heating(const ab_pass *pass, ab_heating *heating);

#if !AB_ON_BOARD
/* Returns the panel's peak temperature under `factor` times `heating`. */
double ab_panel_peak_c(const ab_panel *panel, const ab_heating *heating, double factor);
#endif

/* Returns L such that `heating` / L would take the panel just to `limit_c`. L > 1 is too hot. */
double ab_panel_load(const ab_panel *panel, const ab_heating *heating, double limit_c);

#endif
