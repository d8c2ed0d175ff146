#include "orbit/plan.h"

/* "Tuned" marks a value found by experiment, not derived. Such values are validated by the
 * comparisons with independent integrators in docs/physics.md. */

/* The error allowed in one segment. An error of 1 cm in periapsis changes the drag by 2e-6. */
#define APOAPSIS_TOLERANCE_KM 2e-4
#define PERIAPSIS_TOLERANCE_KM 1.5e-5
/* Apoapsis error = r^2 * (error in 1/r), so the tolerance on 1/r is proportional to (1 - e)^2. This
 * floor on 1 - e keeps the tolerance attainable as e nears 1. Tuned. */
#define LEAST_TOLERANCE_GAP 0.02

/* Drag is ignored where the density is below e^-13.5 (1.4e-6) of that at periapsis. */
#define DRAG_E_FOLDINGS 13.5
#define LOWEST_PASS_RADII 1.015     /* floor on periapsis / planet radius in ceiling_km() */
#define FIRST_STRIDE_ROWS (1 << 20) /* first step of the binary search in the atmosphere table */
/* The "edge" is the true anomaly at which the orbit crosses the top of the atmosphere. */
#define ALL_DRAG_RAD 2.8    /* if edge > this, drag is modelled on the whole orbit. Tuned. */
#define ENTERED_SHARE 1.1   /* a segment that starts before -1.1 * edge has no drag. Tuned. */
#define LEFT_SHARE 0.96     /* a segment that starts after 0.96 * edge has no drag. Tuned. */
#define DRAG_WIDTH_RAD 1.45 /* the widest segment with drag; a wider one fits the density badly */
#define OVER_HALF 0.501     /* just over half, so that halving a pass leaves no tiny third part */
/* With an atmosphere table, drag segments are at most WIDTH + WIDENING * |anomaly| wide. Tuned. */
#define TABLE_WIDTH_RAD 0.1
#define TABLE_WIDENING 0.4

/* ab_propagate_coarse ends a segment at periapsis, if that is more than this far ahead. Tuned. */
#define COARSE_LEAST_RAD 0.5

/* The equations are singular at a complex anomaly near apoapsis (see clear_of_apoapsis), so segment
 * width <= k * (real + imaginary distance to it). k = WIDTHS_A_GAP * (1 - e), clamped to this
 * range. k is smaller at high e, where the Sun perturbs the apoapsis most. All tuned. */
#define MOST_SINGULARITY_WIDTHS 3.5
#define LEAST_SINGULARITY_WIDTHS 1.8
#define WIDTHS_A_GAP 20
#define LEAST_SINGULARITY_GAP 1e-4 /* floor on 1 - e, so that no segment has zero width */

#define DECAY_E_FOLDINGS 10 /* gravity degree n is dropped if (R / r)^(n - 4) < e^-10. Tuned. */
#define LEAST_DECAY 1e-3    /* keeps ln(r / R) positive at and below the field's radius */
#define ELLIPSE_WAVES 4     /* cycles per orbit due to the ellipse; added to the degree. Tuned. */
#define MOST_PHASE_RAD 32   /* limit on width * cycles per orbit: 3 nodes per cycle. Tuned. */
#define NARROWING 0.8       /* factor on the width of a segment that exceeds MOST_PHASE_RAD */
#define MOST_NARROWINGS 32  /* the most times that NARROWING is applied to one segment */

#if !AB_ON_BOARD
static double table_depth_km(const ab_planet *planet, double height_km) {
    const int last = planet->air_rows - 1;
    const int from = (int)ab_min(ab_max(height_km / planet->air_step_km, 0), last);
    const double thin = planet->air_table[2 * from] - DRAG_E_FOLDINGS;
    int row = from;
    for (int stride = FIRST_STRIDE_ROWS; stride > 0; stride /= 2)
        if (stride <= last - row && planet->air_table[2 * (row + stride)] > thin)
            row += stride;
    return row == last ? HUGE_VAL : (row + 1 - from) * planet->air_step_km;
}
#endif

/* Returns the height above the pass's lowest point at which drag becomes negligible. */
static double drag_depth_km(const ab_planet *planet, double lowest_km) {
#if !AB_ON_BOARD
    if (planet->air_table)
        return table_depth_km(planet, lowest_km - planet->polar_radius_km);
#endif
    (void)lowest_km;
    return DRAG_E_FOLDINGS * planet->scale_height_km;
}

/* Returns the true anomaly of the climb through `radius_km`: 0 if always above it, pi if below. */
static double crossing_rad(const ab_conic *now, double radius_km) {
    const double e_cos = now->semi_latus_km / radius_km - 1;
    return ab_atan2(sqrt(ab_max(now->e * now->e - e_cos * e_cos, 0)), e_cos);
}

/* Returns the radius below which drag is modelled. The last term allows for the planet's
 * flattening: the surface under the ends of a pass may be higher than under its periapsis. */
static double ceiling_km(const ab_planet *planet, const ab_conic *now) {
    const double equator_km = planet->equatorial_radius_km;
    const double lowest_km =
        ab_max(now->semi_latus_km / (1 + now->e), equator_km * LOWEST_PASS_RADII);
    const double depth_km = drag_depth_km(planet, lowest_km);
    const double reach_rad = sqrt(2 * depth_km * (1 + now->e) / (now->e * lowest_km));
    return lowest_km + depth_km + (equator_km - planet->polar_radius_km) * ab_min(reach_rad, 1);
}

/* Sets `s->has_drag`, and returns the true anomaly of the next atmospheric entry, exit or apsis.
 * Entry and exit shift as the elements change, so one that is nearly reached counts as reached. */
static double next_edge_rad(const ab_planet *planet, const ab_conic *now, ab_progress *so_far,
                            ab_segment *s) {
    if (s->coarse)
        return now->anomaly_rad < -COARSE_LEAST_RAD ? 0 : AB_PI;
    if (!so_far->met_drag)
        so_far->ceiling_km = ceiling_km(planet, now);
    const double edge_rad = crossing_rad(now, so_far->ceiling_km);
    s->has_drag = edge_rad > ALL_DRAG_RAD || (now->anomaly_rad >= -ENTERED_SHARE * edge_rad &&
                                              now->anomaly_rad <= LEFT_SHARE * edge_rad);
    so_far->met_drag |= s->has_drag;
    if (s->has_drag)
        return edge_rad > ALL_DRAG_RAD ? AB_PI : edge_rad;
    return now->anomaly_rad < 0 ? -edge_rad : AB_PI;
}

/* Limits a segment's width near apoapsis. The equations are singular where 1 + e cos(anomaly) = 0,
 * at a complex anomaly about sqrt(2 (1 - e) / e) from apoapsis, which is small as e nears 1. */
static double clear_of_apoapsis(const ab_conic *now, double width_rad) {
    const double gap_rad = sqrt(2 * ab_max(1 - now->e, LEAST_SINGULARITY_GAP) / now->e);
    const double from_apoapsis_rad = ab_max(AB_PI - fabs(now->anomaly_rad), 0);
    const double widths = ab_min(ab_max(WIDTHS_A_GAP * (1 - now->e), LEAST_SINGULARITY_WIDTHS),
                                 MOST_SINGULARITY_WIDTHS);
    const double reach_rad = widths * (gap_rad + from_apoapsis_rad);
    return ab_min(width_rad, now->anomaly_rad < 0 ? reach_rad : reach_rad / (1 + widths));
}

#if !AB_ON_BOARD
/* The gravity harmonic of degree n is proportional to (R / r)^n and has n cycles per orbit. Drops
 * the negligible degrees, and narrows the segment until its nodes resolve the rest. */
static void fit_to_field(const ab_planet *planet, const ab_conic *now, ab_segment *s) {
    for (int tries = 0; tries < MOST_NARROWINGS; tries++, s->width_rad *= NARROWING) {
        const double nearest_rad =
            ab_min(ab_max(now->anomaly_rad, 0), now->anomaly_rad + s->width_rad);
        const double radius_km = now->semi_latus_km / (1 + now->e * ab_cos_sin(nearest_rad).cos);
        const double decay = ab_max(log(radius_km / planet->gravity_radius_km), LEAST_DECAY);
        s->degree =
            (int)ab_min(AB_BUILT_IN_DEGREE + DECAY_E_FOLDINGS / decay, planet->gravity_degree);
        if (s->width_rad * (s->degree + ELLIPSE_WAVES) < MOST_PHASE_RAD)
            return;
    }
}
#endif

void ab_plan(const ab_planet *planet, const ab_conic *now, ab_progress *so_far, ab_segment *s) {
    const double to_edge_rad = next_edge_rad(planet, now, so_far, s) - now->anomaly_rad;
    double most_rad = so_far->max_width_rad;
    if (!s->coarse)
        most_rad = clear_of_apoapsis(now, most_rad);
    if (s->has_drag && to_edge_rad > DRAG_WIDTH_RAD)
        most_rad = ab_min(most_rad, ab_min(OVER_HALF * to_edge_rad, DRAG_WIDTH_RAD));
    if (!AB_ON_BOARD && s->has_drag && planet->air_table) /* the error check misses table kinks */
        most_rad = ab_min(most_rad, TABLE_WIDTH_RAD + TABLE_WIDENING * fabs(now->anomaly_rad));
    s->width_rad = ab_max(ab_min(to_edge_rad, most_rad), -most_rad);
    s->degree = planet->gravity_degree;
#if !AB_ON_BOARD
    if (s->degree > AB_BUILT_IN_DEGREE)
        fit_to_field(planet, now, s);
#endif
    const double per_periapsis_km = (1 + now->e) * s->start[AB_U0];
    const double per_apoapsis_km = ab_max(1 - now->e, LEAST_TOLERANCE_GAP) * s->start[AB_U0];
    s->tolerance_per_km = ab_min(APOAPSIS_TOLERANCE_KM * per_apoapsis_km * per_apoapsis_km,
                                 PERIAPSIS_TOLERANCE_KM * per_periapsis_km * per_periapsis_km);
}
