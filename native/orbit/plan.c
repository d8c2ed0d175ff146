#include "orbit/plan.h"

/* For each segment. A centimetre at periapsis is already 2e-6 of the drag. */
#define APOAPSIS_TOLERANCE_KM 2e-4
#define PERIAPSIS_TOLERANCE_KM 1.5e-5
#define AIR_WIDTH_RAD 1.45 /* over more, the density is too unlike a bell for one segment */
#define AIR_DEPTH 13.5     /* no drag in air this many e-foldings thinner than at periapsis */

/* How far above `height_km` the air still matters to a pass at that height. */
static double air_depth_km(const ab_planet *planet, double height_km) {
    if (!planet->air_table)
        return AIR_DEPTH * planet->scale_height_km;
    const int last = planet->air_rows - 1;
    const int from = (int)ab_min(ab_max(height_km / planet->air_step_km, 0), last);
    const double thin = planet->air_table[2 * from] - AIR_DEPTH;
    int row = from;
    for (int stride = 1 << 20; stride > 0; stride /= 2)
        if (stride <= last - row && planet->air_table[2 * (row + stride)] > thin)
            row += stride;
    return row == last ? HUGE_VAL : (row + 1 - from) * planet->air_step_km;
}

/* The true anomaly at which the ellipse climbs through a radius: 0 or pi if it never does. */
static double crossing_rad(const ab_conic *now, double radius_km) {
    const double e_cos = now->semi_latus_km / radius_km - 1;
    return ab_atan2(sqrt(ab_max(now->e * now->e - e_cos * e_cos, 0)), e_cos);
}

/* The ground under the ends of a pass may stand higher than under its middle, by the flattening. */
static double ceiling_km(const ab_planet *planet, const ab_conic *now) {
    const double equator_km = planet->equatorial_radius_km;
    const double lowest_km = ab_max(now->semi_latus_km / (1 + now->e), equator_km * 1.015);
    const double depth_km = air_depth_km(planet, lowest_km - planet->polar_radius_km);
    const double reach_rad = sqrt(2 * depth_km * (1 + now->e) / (now->e * lowest_km));
    return lowest_km + depth_km + (equator_km - planet->polar_radius_km) * ab_min(reach_rad, 1);
}

/* Sets whether the next segment has drag, and returns the true anomaly where that changes. The
 * edge moves a little with the elements, so one that is nearly reached counts as reached. */
static double next_edge_rad(const ab_planet *planet, const ab_conic *now, ab_progress *so_far,
                            ab_segment *s) {
    if (s->coarse)
        return now->anomaly_rad < -0.5 ? 0 : AB_PI;
    if (!so_far->met_air)
        so_far->ceiling_km = ceiling_km(planet, now);
    const double edge_rad = crossing_rad(now, so_far->ceiling_km);
    s->in_air = edge_rad > 2.8 ||
                (now->anomaly_rad >= -1.1 * edge_rad && now->anomaly_rad <= 0.96 * edge_rad);
    so_far->met_air |= s->in_air;
    if (s->in_air)
        return edge_rad > 2.8 ? AB_PI : edge_rad;
    return now->anomaly_rad < 0 ? -edge_rad : AB_PI;
}

/* A long ellipse is singular at a complex anomaly near apoapsis: keep segments in proportion. */
static double clear_of_apoapsis(const ab_conic *now, double width_rad) {
    const double gap_rad = sqrt(2 * ab_max(1 - now->e, 1e-4) / now->e);
    const double from_apoapsis_rad = ab_max(AB_PI - fabs(now->anomaly_rad), 0);
    const double reach_rad = 3.5 * (gap_rad + from_apoapsis_rad);
    return ab_min(width_rad, now->anomaly_rad < 0 ? reach_rad : reach_rad / 4.5);
}

/* Degree n fades as (R / r)^n and has n waves in a turn: drop what has faded, resolve the rest. */
static void fit_to_field(const ab_planet *planet, const ab_conic *now, ab_segment *s) {
    for (int tries = 0; tries < 32; tries++, s->width_rad *= 0.8) {
        const double nearest_rad =
            ab_min(ab_max(now->anomaly_rad, 0), now->anomaly_rad + s->width_rad);
        const double radius_km = now->semi_latus_km / (1 + now->e * ab_cos_sin(nearest_rad).cos);
        const double fading = ab_max(log(radius_km / planet->gravity_radius_km), 1e-3);
        s->degree = (int)ab_min(AB_BUILT_IN_DEGREE + 10 / fading, planet->gravity_degree);
        if (s->width_rad * (s->degree + 4) < 32)
            return;
    }
}

void ab_plan(const ab_planet *planet, const ab_conic *now, ab_progress *so_far, ab_segment *s) {
    const double to_edge_rad = next_edge_rad(planet, now, so_far, s) - now->anomaly_rad;
    double most_rad = so_far->max_width_rad;
    if (!s->coarse)
        most_rad = clear_of_apoapsis(now, most_rad);
    if (s->in_air && to_edge_rad > AIR_WIDTH_RAD)
        most_rad = ab_min(most_rad, ab_min(0.501 * to_edge_rad, AIR_WIDTH_RAD));
    if (s->in_air && planet->air_table) /* its kinks hide from the error estimate */
        most_rad = ab_min(most_rad, 0.1 + 0.4 * fabs(now->anomaly_rad));
    s->width_rad = ab_max(ab_min(to_edge_rad, most_rad), -most_rad);
    s->degree = planet->gravity_degree;
    if (s->degree > AB_BUILT_IN_DEGREE)
        fit_to_field(planet, now, s);
    const double per_periapsis_km = (1 + now->e) * s->start[AB_U0];
    const double per_apoapsis_km = ab_max(1 - now->e, 0.02) * s->start[AB_U0];
    s->tolerance_per_km = ab_min(APOAPSIS_TOLERANCE_KM * per_apoapsis_km * per_apoapsis_km,
                                 PERIAPSIS_TOLERANCE_KM * per_periapsis_km * per_periapsis_km);
}
