/* Encodes the surrogate network's inputs, and decodes its outputs.
 *
 * An analytic model gives a first guess at the pass: J2 to first order, and drag as one impulse in
 * an exponential atmosphere. The network gives only corrections to that guess. For steered
 * panels it also corrects the closed forms for the closed loop's mean drag and thermal margin. */
#ifndef AB_SURROGATE_H
#define AB_SURROGATE_H

#include "flight/network.h"
#include "orbit/orbit.h"

#define AB_SURROGATE_INPUTS 24
#define AB_SURROGATE_OUTPUTS 12

/* The ascending node's longitude is planet-fixed, at the time of periapsis. The inputs for its
 * sines and cosines are all set to 0 if the gravity model is J2 alone. The last eight inputs are
 * all 0 unless the panels are steered in the pass. The "panel's limit" is the peak heat rate that
 * would take a face-on panel to its nearest limit. */
typedef enum {
    AB_SURROGATE_INPUT_ALTITUDE_KM,     /* km: the analytic model's periapsis altitude */
    AB_SURROGATE_INPUT_DRAG_MPS,        /* m/s: the analytic model's speed lost to drag */
    AB_SURROGATE_INPUT_WIDTH_RAD,       /* rad: the standard deviation of the drag pulse */
    AB_SURROGATE_INPUT_COS_INCLINATION, /* 1: cosine of the inclination */
    AB_SURROGATE_INPUT_COS_AOP,         /* 1: cosine of the argument of periapsis */
    AB_SURROGATE_INPUT_SIN_AOP,         /* 1: its sine */
    AB_SURROGATE_INPUT_COS_2AOP,        /* 1: cosine of twice that angle */
    AB_SURROGATE_INPUT_SIN_2AOP,        /* 1: its sine */
    AB_SURROGATE_INPUT_COS_NODE,        /* 1: cosine of the node's longitude */
    AB_SURROGATE_INPUT_SIN_NODE,        /* 1: its sine */
    AB_SURROGATE_INPUT_COS_2NODE,       /* 1: cosine of twice that angle */
    AB_SURROGATE_INPUT_SIN_2NODE,       /* 1: its sine */
    AB_SURROGATE_INPUT_COS_3NODE,       /* 1: cosine of three times that angle */
    AB_SURROGATE_INPUT_SIN_3NODE,       /* 1: its sine */
    AB_SURROGATE_INPUT_COS_4NODE,       /* 1: cosine of four times that angle */
    AB_SURROGATE_INPUT_SIN_4NODE,       /* 1: its sine */
    AB_SURROGATE_INPUT_LOG_PANEL_LOAD,  /* 1: ln(face-on peak heat rate / the panel's limit) */
    AB_SURROGATE_INPUT_LOG_WORST_LOAD,  /* 1: the same, for the hottest pass planned for */
    AB_SURROGATE_INPUT_START_SINE,      /* 1: sine of the panels' starting angle */
    AB_SURROGATE_INPUT_LOG_TURN,    /* 1: ln(the drive's rate x the pulse's width / 90 degrees) */
    AB_SURROGATE_INPUT_PANEL_SHARE, /* 1: the panels' share of the face-on drag */
    AB_SURROGATE_INPUT_THERMAL_LAG, /* 1: time constant / (that + width); 0 for a heat rate limit */
    AB_SURROGATE_INPUT_LOG_NOISE, /* 1: ln(the accelerometer's noise, as a heat rate / the limit) */
    AB_SURROGATE_INPUT_THERMOCOUPLE /* 1: 1 if the panel has a thermocouple, or else 0 */
} ab_surrogate_input;

/* Corrections to the analytic model; 0 is none. "Size" is semi-major axis / periapsis radius. */
typedef enum {
    AB_SURROGATE_OUTPUT_LOG_DROP,       /* 1: ln of the factor on the apoapsis lost to drag */
    AB_SURROGATE_OUTPUT_LOG_HEAT_RATE,  /* 1: ln of the factor on the peak heat rate */
    AB_SURROGATE_OUTPUT_LOG_DRAG,       /* 1: ln of the factor on the speed lost to drag */
    AB_SURROGATE_OUTPUT_APOAPSIS,       /* km: gravity's change of apoapsis / size^2 */
    AB_SURROGATE_OUTPUT_PERIAPSIS,      /* km: added to the next periapsis radius */
    AB_SURROGATE_OUTPUT_INCLINATION,    /* deg: added to the next inclination */
    AB_SURROGATE_OUTPUT_RAAN,           /* deg: added to the next RAAN */
    AB_SURROGATE_OUTPUT_AOP,            /* deg: added to the next argument of periapsis */
    AB_SURROGATE_OUTPUT_ALTITUDE,       /* km: added to the periapsis altitude */
    AB_SURROGATE_OUTPUT_DURATION,       /* s: the correction to the orbit's duration / size */
    AB_SURROGATE_OUTPUT_LOG_DRAG_SHARE, /* 1: ln of the factor on steered drag / face-on drag */
    AB_SURROGATE_OUTPUT_PANEL_MARGIN    /* 1: added to the margin that a steered panel has left */
} ab_surrogate_output;

#define AB_STEERING_CORRECTION_PERCENT 70 /* the limit on each of the last two outputs */
#define AB_HOLD_PERCENT 85 /* mean heating of a steered panel / its limit; measured */

/* Returns the closed form for a steered panel's margin, 1 - its peak load / its limit, from one row
 * of inputs. A temperature is measured from the resting one. */
double ab_panel_margin(const float *inputs);

/* Fills one row of inputs, for the pass that starts from the apoapsis of `orbit`. */
void ab_surrogate_encode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         double time_s, float *inputs);

/* Decodes one row into `pass`. Its numbers are always finite; its status says if it is valid. */
void ab_surrogate_decode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         const float *inputs, const float *outputs, ab_pass *pass);

/* Returns the orbit with its apoapsis `drop_km` lower, and the same true lowest point under J2. */
ab_orbit ab_lowered(const ab_planet *planet, const ab_orbit *orbit, double drop_km);

/* Predicts the pass by the analytic model alone. */
void ab_guess_pass(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                   double time_s, ab_pass *pass);

#if !AB_ON_BOARD
/* `ab_propagate`, or the network `surrogate` in its place where one is given. */
void ab_propagate_with(const ab_network *surrogate, const ab_planet *planet, const ab_drag *drag,
                       const ab_orbit *orbit, double time_s, ab_pass *pass);
#endif

#endif
