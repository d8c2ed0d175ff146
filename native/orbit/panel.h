/* The temperature of a solar panel through a pass: from a team's table, or as one thermal node,
 *
 *     C dT/dt = a q - 2 e sigma (T^4 - T0^4)
 *
 * C is heat capacity per area, q heat rate, a accommodation, e emissivity. Both faces radiate. */
#ifndef AB_PANEL_H
#define AB_PANEL_H

#include <stdint.h>

#include "orbit/orbit.h"

#define AB_HEATING_STEPS 512
#define AB_THERMAL_NODES 16 /* on both axes of a thermal table together */
#define AB_THERMAL_CELLS 64

/* The peak temperature against peak heat rate (W/cm2) and heat load (J/cm2); see `ab_grid`. */
typedef struct {
    int32_t counts[2]; /* 0 if there is no table */
    float nodes[AB_THERMAL_NODES], peak_k[AB_THERMAL_CELLS];
} ab_thermal_table;

typedef struct {
    double heat_capacity_j_m2_k, accommodation, emissivity;
    double rest_temperature_k; /* T0, at which each pass begins */
    int32_t sunlit;            /* if 1, `rest_temperature_k` is the value at 1 au from the Sun */
    ab_thermal_table table;
} ab_panel;

/* The heating of one pass: its totals, and its mean rate over each of `count` steps of `step_s`. */
typedef struct {
    double rest_k, peak_w_cm2, load_j_cm2;
    int32_t count;
    double step_s;
    float heat_rate_w_cm2[AB_HEATING_STEPS];
} ab_heating;

/* Returns T0. In sunlight, T0^4 is proportional to the solar flux, so T0 = T0(1 au) / sqrt(r). */
double ab_panel_rest_k(const ab_panel *panel, const ab_planet *planet, double time_s);

/* Fills `heating` with a Gaussian pulse that has the pass's peak heat rate and RMS width. */
void ab_bell_heating(const ab_pass *pass, double rest_k, ab_heating *heating);

#if !AB_ON_BOARD
/* Returns the node's temperature after `step_s` at that heat rate. */
double ab_warmed_k(const ab_panel *panel, double rest_k, double kelvin, double heat_rate_w_cm2,
                   double step_s);

/* Returns the panel's peak temperature under `factor` times `heating`. */
double ab_panel_peak_c(const ab_panel *panel, const ab_heating *heating, double factor);
#endif

/* Returns L such that `heating` / L would take the panel just to `limit_c`. L > 1 is too hot. */
double ab_panel_load(const ab_panel *panel, const ab_heating *heating, double limit_c);

#endif
