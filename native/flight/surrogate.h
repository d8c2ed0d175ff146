/* The arithmetic on either side of the surrogate network.
 *
 * Textbook theory gives a first guess at the pass: J2 to first order, and drag as one impulse
 * through an exponential atmosphere. The network gives only what that guess leaves out. */
#ifndef AB_SURROGATE_H
#define AB_SURROGATE_H

#include "flight/network.h"
#include "orbit/orbit.h"

#define AB_SURROGATE_INPUTS 16
#define AB_SURROGATE_OUTPUTS 10

/* The node's longitude is fixed to the planet and taken at periapsis. Its sines and cosines are 0
 * where gravity is J2 alone. */
typedef enum {
    AB_SURROGATE_INPUT_ALTITUDE_KM,     /* km: the guessed periapsis altitude */
    AB_SURROGATE_INPUT_DRAG_MPS,        /* m/s: the guessed speed lost to drag */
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
    AB_SURROGATE_INPUT_SIN_4NODE        /* 1: its sine */
} ab_surrogate_input;

/* Corrections to the guess, which zeros leave as it is. The orbit's size is its semi-major axis
 * over its periapsis radius. */
typedef enum {
    AB_SURROGATE_OUTPUT_LOG_DROP,      /* 1: ln of the factor on the apoapsis lost to drag */
    AB_SURROGATE_OUTPUT_LOG_HEAT_RATE, /* 1: ln of the factor on the peak heat rate */
    AB_SURROGATE_OUTPUT_LOG_DRAG,      /* 1: ln of the factor on the speed lost to drag */
    AB_SURROGATE_OUTPUT_APOAPSIS,      /* km: gravity's change of apoapsis, over size squared */
    AB_SURROGATE_OUTPUT_PERIAPSIS,     /* km: added to the next periapsis radius */
    AB_SURROGATE_OUTPUT_INCLINATION,   /* deg: added to the next inclination */
    AB_SURROGATE_OUTPUT_RAAN,          /* deg: added to the next RAAN */
    AB_SURROGATE_OUTPUT_AOP,           /* deg: added to the next argument of periapsis */
    AB_SURROGATE_OUTPUT_ALTITUDE,      /* km: added to the periapsis altitude */
    AB_SURROGATE_OUTPUT_DURATION       /* s: added to the orbit's duration, over its size */
} ab_surrogate_output;

/* One row of inputs, for the pass that starts from the apoapsis of `orbit`. */
void ab_surrogate_encode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         double time_s, float *inputs);

/* The pass that one row of outputs stands for. Every number in the result is finite; the status
 * says if the result means nothing. */
void ab_surrogate_decode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         const float *inputs, const float *outputs, ab_pass *pass);

/* With that much taken off its apoapsis by an impulse at its true lowest point, which stays. */
ab_orbit ab_lowered(const ab_planet *planet, const ab_orbit *orbit, double drop_km);

/* The first guess alone. */
void ab_guess_pass(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                   double time_s, ab_pass *pass);

#if !AB_ON_BOARD
/* `ab_propagate`, or the network `surrogate` in its place where one is given. */
void ab_propagate_with(const ab_network *surrogate, const ab_planet *planet, const ab_drag *drag,
                       const ab_orbit *orbit, double time_s, ab_pass *pass);
#endif

#endif
