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

/* The first three are of the guess. The node's longitude is fixed to the planet, at periapsis. */
typedef enum {
    AB_SURROGATE_IN_ALTITUDE_KM,
    AB_SURROGATE_IN_DRAG_MPS,
    AB_SURROGATE_IN_WIDTH_RAD,
    AB_SURROGATE_IN_COS_INCLINATION,
    AB_SURROGATE_IN_COS_AOP,
    AB_SURROGATE_IN_SIN_AOP,
    AB_SURROGATE_IN_COS_2AOP,
    AB_SURROGATE_IN_SIN_2AOP,
    AB_SURROGATE_IN_COS_NODE,
    AB_SURROGATE_IN_SIN_NODE,
    AB_SURROGATE_IN_COS_2NODE,
    AB_SURROGATE_IN_SIN_2NODE,
    AB_SURROGATE_IN_COS_3NODE,
    AB_SURROGATE_IN_SIN_3NODE,
    AB_SURROGATE_IN_COS_4NODE,
    AB_SURROGATE_IN_SIN_4NODE
} ab_surrogate_in;

/* Corrections to the guess: the logarithm of a factor, or else an offset. Zeros leave it as it is.
 * The apoapsis has one of each, for drag and for gravity. */
typedef enum {
    AB_SURROGATE_OUT_LOG_DROP,
    AB_SURROGATE_OUT_LOG_HEAT_RATE,
    AB_SURROGATE_OUT_LOG_DRAG,
    AB_SURROGATE_OUT_APOAPSIS,
    AB_SURROGATE_OUT_PERIAPSIS,
    AB_SURROGATE_OUT_INCLINATION,
    AB_SURROGATE_OUT_RAAN,
    AB_SURROGATE_OUT_AOP,
    AB_SURROGATE_OUT_ALTITUDE,
    AB_SURROGATE_OUT_DURATION
} ab_surrogate_out;

/* One row of inputs for each of `count` burns made at the apoapsis of `orbit`. */
void ab_surrogate_encode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         double time_s, const double *burns_mps, int32_t count, float *inputs);

/* The pass that one row of outputs stands for. `orbit` is the one after that row's burn. Every
 * number in the result is finite; the status says if the result means nothing. */
void ab_surrogate_decode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         const float *inputs, const float *outputs, ab_pass *pass);

/* `ab_propagate`, or the surrogate `stand_in` in its place where one is given. */
void ab_propagate_with(const ab_network *stand_in, const ab_planet *planet, const ab_drag *drag,
                       const ab_orbit *orbit, double time_s, ab_pass *pass);

#endif
