/* Splits an orbit into segments: usually a coast down, the drag pass, and a coast up. */
#ifndef AB_PLAN_H
#define AB_PLAN_H

#include "orbit/segment.h"

/* The osculating ellipse at the start of a segment. */
typedef struct {
    double e, semi_latus_km;
    double anomaly_rad; /* true anomaly: -pi at the starting apoapsis, above pi past the next one */
} ab_conic;

/* The planner's state, carried from one segment to the next. */
typedef struct {
    double ceiling_km;    /* the radius below which drag is modelled */
    double max_width_rad; /* limit on the next segment's width; shrinks after a failed one */
    bool met_drag, past_periapsis;
} ab_progress;

/* Sets the width, forces and tolerance of the segment that starts at `now`. */
void ab_plan(const ab_planet *planet, const ab_conic *now, ab_progress *so_far, ab_segment *s);

#endif
