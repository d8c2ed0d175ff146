#include "orbit/grid.h"

#include "orbit/variants.h"

enum { ONBOARD_AXES = 3, ONBOARD_CORNERS = 8 };

/* Returns the index of the node that begins the interval holding `x`, or the nearest interval. */
AB_OUTLINED int32_t interval_of(const float *nodes, int32_t count, double x) {
    int32_t low = 0;
    /* at most AB_MOST_ONBOARD_NODES on board */
    while (low + 2 < count && (double)nodes[low + 1] <= x)
        low++;
    return low;
}

/* Lists the corners of the cell around `point`, doubling the list at each axis, and sums them. */
double ab_interpolate(const ab_grid *grid, const double *point) {
    int32_t index[1 << AB_MOST_AXES], corners = 1;
    double weight[1 << AB_MOST_AXES], sum = 0;
    index[0] = 0;
    weight[0] = 1;
    const float *nodes = grid->nodes;
    for (int32_t axis = 0; axis < grid->axes; axis++) { /* at most ONBOARD_AXES on board */
        const int32_t count = grid->counts[axis], low = interval_of(nodes, count, point[axis]);
        const int32_t high = count > 1 ? low + 1 : low;
        const double span = (double)nodes[high] - (double)nodes[low];
        const double share = span > 0 ? (point[axis] - (double)nodes[low]) / span : 0;
        for (int32_t at = 0; at < corners; at++) { /* at most ONBOARD_CORNERS / 2 on board */
            index[corners + at] = index[at] * count + high;
            weight[corners + at] = weight[at] * share;
            index[at] = index[at] * count + low;
            weight[at] *= 1 - share;
        }
        corners *= 2;
        nodes += count;
    }
    for (int32_t at = 0; at < corners; at++) /* at most ONBOARD_CORNERS on board */
        sum += weight[at] * (double)grid->values[index[at]];
    return sum;
}
