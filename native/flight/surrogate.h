/* The arithmetic on either side of the surrogate network: burns, logarithms and angles. */
#ifndef AB_SURROGATE_H
#define AB_SURROGATE_H

#include "flight/network.h"
#include "orbit/orbit.h"

#define AB_SURROGATE_INPUTS 12
#define AB_SURROGATE_OUTPUTS 8

/* One row of inputs for each of `count` burns made at the apoapsis of `orbit`. */
void ab_surrogate_encode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         double time_s, const double *burns_mps, int32_t count, float *inputs);

/* The pass that one row of outputs stands for. `orbit` is the one after that row's burn. */
void ab_surrogate_decode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         const float *inputs, const float *outputs, ab_pass *pass);

/* `ab_propagate`, or the surrogate `stand_in` in its place where one is given. */
void ab_propagate_with(const ab_network *stand_in, const ab_planet *planet, const ab_drag *drag,
                       const ab_orbit *orbit, double time_s, ab_pass *pass);

#endif
