#include "orbit/plan.h"

/* A value marked "by trial" has no derivation. What supports it is the comparison of whole orbits
 * with independent integrators, in docs/physics.md. */

/* For each segment. A centimetre at periapsis is already 2e-6 of the drag. */
#define APOAPSIS_TOLERANCE_KM 2e-4
#define PERIAPSIS_TOLERANCE_KM 1.5e-5
/* An error in 1/r moves an apsis by r^2 times as much. Nearer a parabola than this 1 - e, the
 * apoapsis's tolerance is tightened no further. By trial. */
#define LEAST_TOLERANCE_GAP 0.02

/* The air. */
#define AIR_DEPTH                                                                                  \
    13.5 /* no drag in air this many e-foldings (1.4e-6) thinner than at periapsis                 \
          */
#define LOWEST_PASS_RADII 1.015 /* a deeper pass has the ceiling of one here: 51 km up at Mars */
#define FIRST_STRIDE_ROWS (1 << 20) /* of the bisection: more than any table has */
#define ALL_AIR_RAD 2.8    /* with its edge past this anomaly, all the orbit is in air. By trial. */
#define ENTERED_SHARE 1.1  /* of the edge's anomaly, from which the air counts as entered */
#define LEFT_SHARE 0.96    /* and as left. Both by trial. */
#define AIR_WIDTH_RAD 1.45 /* over more, the density is too unlike a bell for one segment */
#define OVER_HALF 0.501    /* so that two segments cover a wide pass and leave no sliver */
/* In a table's air, the widest segment at periapsis, and its growth with the anomaly. By trial. */
#define TABLE_WIDTH_RAD 0.1
#define TABLE_WIDENING 0.4

/* A coarse orbit is cut at periapsis, unless that is nearer than this. By trial. */
#define COARSE_LEAST_RAD 0.5

/* A segment is at most this many times as wide as it is far from the singularity at
 * apoapsis, adding the real and imaginary parts of that distance. On a long orbit the Sun pulls
 * hardest there, so the widths go as 1 - e, down to the least. All by trial. */
#define MOST_SINGULARITY_WIDTHS 3.5
#define LEAST_SINGULARITY_WIDTHS 1.8
#define WIDTHS_A_GAP 20
#define LEAST_SINGULARITY_GAP 1e-4 /* of 1 - e, so that an open orbit's segments have a width */

/* The gravity field. */
#define FADED_E_FOLDINGS 10 /* a degree is dropped once (R / r)^n is e^-10, or 5e-5. By trial. */
#define LEAST_FADING 1e-3   /* keeps ln(r / R) positive at and below the field's radius */
#define ELLIPSE_WAVES 4     /* allowed in a turn for the ellipse's own shape. By trial. */
#define MOST_PHASE_RAD 32   /* in a segment: two for each node, or pi nodes a wave. By trial. */
#define NARROWING 0.8       /* of a segment that holds more */
#define MOST_NARROWINGS 32  /* they leave 8e-4 of its width */

#if !AB_ON_BOARD
static double table_depth_km(const ab_planet *planet, double height_km) {
    const int last = planet->air_rows - 1;
    const int from = (int)ab_min(ab_max(height_km / planet->air_step_km, 0), last);
    const double thin = planet->air_table[2 * from] - AIR_DEPTH;
    int row = from;
    for (int stride = FIRST_STRIDE_ROWS; stride > 0; stride /= 2)
        if (stride <= last - row && planet->air_table[2 * (row + stride)] > thin)
            row += stride;
    return row == last ? HUGE_VAL : (row + 1 - from) * planet->air_step_km;
}
#endif

/* How far above its lowest point the air still matters to a pass. */
static double air_depth_km(const ab_planet *planet, double lowest_km) {
#if !AB_ON_BOARD
    if (planet->air_table)
        return table_depth_km(planet, lowest_km - planet->polar_radius_km);
#endif
    (void)lowest_km;
    return AIR_DEPTH * planet->scale_height_km;
}

/* The true anomaly at which the ellipse climbs through a radius: 0 or pi if it never does. */
static double crossing_rad(const ab_conic *now, double radius_km) {
    const double e_cos = now->semi_latus_km / radius_km - 1;
    return ab_atan2(sqrt(ab_max(now->e * now->e - e_cos * e_cos, 0)), e_cos);
}

/* The ground under the ends of a pass may stand higher than under its middle, by the flattening. */
static double ceiling_km(const ab_planet *planet, const ab_conic *now) {
    const double equator_km = planet->equatorial_radius_km;
    const double lowest_km =
        ab_max(now->semi_latus_km / (1 + now->e), equator_km * LOWEST_PASS_RADII);
    const double depth_km = air_depth_km(planet, lowest_km);
    const double reach_rad = sqrt(2 * depth_km * (1 + now->e) / (now->e * lowest_km));
    return lowest_km + depth_km + (equator_km - planet->polar_radius_km) * ab_min(reach_rad, 1);
}

/* Sets whether the next segment has drag, and returns the true anomaly where that changes. The
 * edge moves a little with the elements, so one that is nearly reached counts as reached. */
static double next_edge_rad(const ab_planet *planet, const ab_conic *now, ab_progress *so_far,
                            ab_segment *s) {
    if (s->coarse)
        return now->anomaly_rad < -COARSE_LEAST_RAD ? 0 : AB_PI;
    if (!so_far->met_air)
        so_far->ceiling_km = ceiling_km(planet, now);
    const double edge_rad = crossing_rad(now, so_far->ceiling_km);
    s->in_air = edge_rad > ALL_AIR_RAD || (now->anomaly_rad >= -ENTERED_SHARE * edge_rad &&
                                           now->anomaly_rad <= LEFT_SHARE * edge_rad);
    so_far->met_air |= s->in_air;
    if (s->in_air)
        return edge_rad > ALL_AIR_RAD ? AB_PI : edge_rad;
    return now->anomaly_rad < 0 ? -edge_rad : AB_PI;
}

/* A long ellipse is singular at a complex anomaly near apoapsis: keep segments in proportion.
 * There 1 + e cos(anomaly) = 0, which is about sqrt(2 (1 - e) / e) off the real axis. */
static double clear_of_apoapsis(const ab_conic *now, double width_rad) {
    const double gap_rad = sqrt(2 * ab_max(1 - now->e, LEAST_SINGULARITY_GAP) / now->e);
    const double from_apoapsis_rad = ab_max(AB_PI - fabs(now->anomaly_rad), 0);
    const double widths = ab_min(ab_max(WIDTHS_A_GAP * (1 - now->e), LEAST_SINGULARITY_WIDTHS),
                                 MOST_SINGULARITY_WIDTHS);
    const double reach_rad = widths * (gap_rad + from_apoapsis_rad);
    return ab_min(width_rad, now->anomaly_rad < 0 ? reach_rad : reach_rad / (1 + widths));
}

#if !AB_ON_BOARD
/* Degree n fades as (R / r)^n and has n waves in a turn: drop what has faded, resolve the rest. */
static void fit_to_field(const ab_planet *planet, const ab_conic *now, ab_segment *s) {
    for (int tries = 0; tries < MOST_NARROWINGS; tries++, s->width_rad *= NARROWING) {
        const double nearest_rad =
            ab_min(ab_max(now->anomaly_rad, 0), now->anomaly_rad + s->width_rad);
        const double radius_km = now->semi_latus_km / (1 + now->e * ab_cos_sin(nearest_rad).cos);
        const double fading = ab_max(log(radius_km / planet->gravity_radius_km), LEAST_FADING);
        s->degree =
            (int)ab_min(AB_BUILT_IN_DEGREE + FADED_E_FOLDINGS / fading, planet->gravity_degree);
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
    if (s->in_air && to_edge_rad > AIR_WIDTH_RAD)
        most_rad = ab_min(most_rad, ab_min(OVER_HALF * to_edge_rad, AIR_WIDTH_RAD));
    if (!AB_ON_BOARD && s->in_air && planet->air_table) /* its kinks hide from the error estimate */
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
