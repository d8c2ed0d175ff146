/* Multilinear interpolation in a table whose nodes need not be evenly spaced. */
#ifndef AB_GRID_H
#define AB_GRID_H

#include <stdint.h>

#define AB_MOST_AXES 4
#define AB_MOST_ONBOARD_NODES 24 /* on any one axis of a table in the flight configuration */

typedef struct {
    int32_t axes;
    const int32_t *counts; /* the number of nodes on each axis: at least 1 */
    const float *nodes;    /* each axis's nodes in ascending order, one axis after another */
    const float *values;   /* one for each combination of nodes; the last axis varies fastest */
} ab_grid;

/* Returns the value at `point`. Beyond its end nodes, an axis is extrapolated linearly. */
double ab_interpolate(const ab_grid *grid, const double *point);

#endif
