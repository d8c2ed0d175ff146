/* Another simulator as the source of the dynamics. ground/simulators/bridge.py fills this in. */
#ifndef AB_OUTSIDE_H
#define AB_OUTSIDE_H

#include "truth/world.h"

/* The functions take the place of our own dynamics. The first two set the case's orbit and time. */
struct ab_outside {
    void (*reach)(double time_s); /* coasts to that time, near apoapsis */
    void (*burn)(double delta_v_mps);
    /* Takes our own truth's pass, and sets the start and the count of the samples to be flown. */
    void (*enter)(ab_flyby *flyby);
    /* Fills the samples before number `until`, with the panels at that angle to the flow. After the
     * last sample it replaces our own truth's pass. What the simulator cannot supply is NaN. */
    void (*fly)(ab_flyby *flyby, int32_t until, double angle_deg);
    int32_t takes_atmosphere; /* 1 if it flies through our atmosphere; 0 if it has its own */
    double panel_rest_c, panel_peak_c, panel_now_c; /* in this pass; NaN to use our own model */
    const float *readings_mps2; /* of its own accelerometer, for each of the samples; or NULL */
    double burn_reading_mps;    /* of that accelerometer, in the last burn */
};

/* The flow past the spacecraft. The pressure and the heat rate are for a density of 1 kg/m3. */
typedef struct {
    double height_km, dynamic_pressure_pa, heat_rate_w_cm2;
} ab_flow;

/* `motion` holds a position in km and a velocity in km/s for each of `count` flows. */
void ab_find_flows(const ab_planet *planet, double tailwind_km_s, int32_t count,
                   const double *motion, ab_flow *flows);

#endif
