/* Splits an orbit into segments: usually a coast down, the drag pass, and a coast up. */
#ifndef AB_PLAN_H
#define AB_PLAN_H

#include "orbit/segment.h"

/* The osculating ellipse at the start of a segment. */
typedef struct {
    double e, semi_latus_km;
    double anomaly_rad; /* from -pi, and past pi once the apoapsis is overshot */
} ab_conic;

/* The planner's state, carried from one segment to the next. */
typedef struct {
    double ceiling_km;    /* the radius below which there is drag */
    double max_width_rad; /* halved when a segment must be retried */
    bool met_drag, past_periapsis;
} ab_progress;

/* Sets the width, forces and tolerance of the segment that starts at `now`. */
void ab_plan(const ab_planet *planet, const ab_conic *now, ab_progress *so_far, ab_segment *s);

#endif
