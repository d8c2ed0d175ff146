/* Records the trajectory during a propagation. Ground only: not in the exported flight code. */
#ifndef AB_ORBIT_GROUND_H
#define AB_ORBIT_GROUND_H

#include "orbit/segment.h"

#define TRACE_WIDTH_RAD 0.1

/* Where the trajectory is recorded. `states` or `path` is NULL if it is not wanted. */
struct track {
    ab_state *states;
    int32_t count, capacity;
    ab_path *path;
};

/* Appends a state, replacing any later ones (from past apoapsis), or the last one if full. */
static void keep(struct track *trace, ab_state state) {
    while (trace->count > 0 && (trace->count == trace->capacity ||
                                trace->states[trace->count - 1].elapsed_s >= state.elapsed_s))
        trace->count--;
    if (trace->count < trace->capacity)
        trace->states[trace->count++] = state;
}

static void keep_nodes(const ab_planet *planet, const ab_segment *s, struct track *trace) {
    for (int i = 0; i < AB_NODES; i++) {
        double element[AB_ELEMENTS];
        for (int k = 0; k < AB_ELEMENTS; k++)
            element[k] = s->element[k][i];
        keep(trace, ab_state_of(planet, element, s->start_rad + s->width_rad * RADAU_NODE[i]));
    }
}

static void keep_path(const ab_segment *s, ab_path *path) {
    if (s->width_rad <= 0 || path->count + AB_NODES > AB_PATH_NODES)
        return;
    for (int i = 0; i < AB_NODES; i++, path->count++) {
        const ab_axes at =
            ab_axes_at(s->element[AB_QW][i], s->element[AB_QX][i], s->element[AB_QY][i],
                       s->element[AB_QZ][i], (ab_angle){s->cos[i], s->sin[i]});
        path->elapsed_s[path->count] = s->element[AB_ELAPSED][i];
        path->height_km[path->count] = s->height_km[i];
        path->airspeed_km_s[path->count] = s->airspeed_km_s[i];
        path->sin_latitude[path->count] = at.radial.z;
        path->up_x[path->count] = at.radial.x;
        path->up_y[path->count] = at.radial.y;
    }
}

static void keep_start(const ab_planet *planet, const ab_segment *s, struct track *trace) {
    if (trace && trace->states)
        keep(trace, ab_state_of(planet, s->start, s->start_rad));
}

static void keep_segment(const ab_planet *planet, const ab_segment *s, struct track *trace) {
    if (trace && trace->states)
        keep_nodes(planet, s, trace);
    if (trace && trace->path && s->has_drag)
        keep_path(s, trace->path);
}

static double widest_segment_rad(const struct track *trace) {
    return trace && trace->states ? TRACE_WIDTH_RAD : WIDEST_RAD;
}

#endif
