/* Picard iteration: each sweep evaluates the forces along the last guess and integrates them. */
#include "orbit/forces.h"

/* "Tuned" marks a value found by experiment, and validated by comparisons in docs/physics.md. */

#define MAX_SWEEPS 10 /* a segment that needs more is retried at half the width */

/* The error left after a sweep is estimated as change * (change / previous change). That ratio can
 * be small by chance, so it has a floor: 0.02 on a drag segment's second sweep, or 0.001. Tuned. */
#define LEAST_FIRST_DRAG_RATIO 0.02
#define LEAST_RATIO 0.001

/* The drag pulse is resolved if tail / dv and tail^2 / dv are below these limits. dv is the drag
 * delta-v, and tail is the summed magnitude of its last two Legendre coefficients. Both tuned. */
#define MOST_TAIL_SHARE 0.33
#define MOST_SQUARED_TAIL_KM_S 7e-4

/* A drag segment's tolerance is loosened by this fraction of its change in U0 (see elements.h). */
#define DRAG_TOLERANCE 3e-7

#define NO_DRAG_KM_S 2e-8 /* a `tail` below this is negligible, and always accepted */

/* A sweep reuses the harmonics and solar gravity if the previous change * this <= tolerance. */
#define FIELD_COUPLING 1e-3

AB_INLINE void locate(const ab_segment *s, ab_motion *m) {
    EACH_NODE(i) {
        const ab_axes at = node_axes(s, i);
        m->per_radius[i] = s->element[AB_U0][i] + s->element[AB_U1][i] * s->cos[i] +
                           s->element[AB_U2][i] * s->sin[i];
        m->radius[i] = 1 / m->per_radius[i];
        m->pole.radial[i] = at.radial.z;
        m->pole.transverse[i] = at.transverse.z;
        m->pole.normal[i] = at.normal.z;
    }
}

/* Gauss's variational equations, for the elements of elements.h. */
AB_INLINE void find_rates(const ab_planet *planet, const ab_motion *m, const ab_accel *accel,
                          ab_segment *s) {
    const double width_per_mu = s->width_rad / planet->mu_km3_s2;
    EACH_NODE(i) {
        const double u = m->per_radius[i], r = m->radius[i], u0 = s->element[AB_U0][i];
        /* lag = (dt / dtheta) * segment width / transverse speed */
        const double lag = (width_per_mu * u0 * r) * (r * r);
        const double up = lag * u * accel->radial[i], along = lag * accel->transverse[i];
        const double roll = 0.5 * lag * accel->normal[i];
        const double about_x = roll * s->cos[i], about_y = roll * s->sin[i];
        const double w = s->element[AB_QW][i], x = s->element[AB_QX][i];
        const double y = s->element[AB_QY][i], z = s->element[AB_QZ][i];
        s->rate[AB_U0][i] = -2 * u0 * along;
        s->rate[AB_U1][i] = ((u + u0) * s->cos[i] - s->element[AB_U1][i]) * along + up * s->sin[i];
        s->rate[AB_U2][i] = ((u + u0) * s->sin[i] - s->element[AB_U2][i]) * along - up * s->cos[i];
        s->rate[AB_QW][i] = -x * about_x - y * about_y;
        s->rate[AB_QX][i] = w * about_x - z * about_y;
        s->rate[AB_QY][i] = w * about_y + z * about_x;
        s->rate[AB_QZ][i] = x * about_y - y * about_x;
    }
}

AB_INLINE void integrate(ab_segment *s, int first, int count) {
    EACH_NODE(i) {
        double sum[AB_ELEMENTS];
        for (int k = 0; k < count; k++) /* at most AB_ELAPSED */
            sum[k] = 0;
        for (int j = 0; j < AB_NODES; j++)
            for (int k = 0; k < count; k++) /* at most AB_ELAPSED */
                sum[k] += RADAU_INTEGRAL[j][i] * s->rate[first + k][j];
        for (int k = 0; k < count; k++) /* at most AB_ELAPSED */
            s->element[first + k][i] = s->start[first + k] + sum[k];
    }
}

AB_INLINE void find_times(const ab_planet *planet, const ab_motion *m, ab_segment *s) {
    const double per_mu = 1 / planet->mu_km3_s2;
    EACH_NODE(i)
    s->rate[AB_ELAPSED][i] =
        s->width_rad * m->radius[i] * m->radius[i] * sqrt(s->element[AB_U0][i] * per_mu);
    integrate(s, AB_ELAPSED, 1);
}

#if AB_NODES != 16
#error "the folds below are for 16 nodes"
#endif

/* Sums in pairs so that it vectorises: a compiler may not reorder a running sum. */
AB_INLINE double total(const ab_lanes x) {
    double half[8], quarter[4];
    for (int i = 0; i < 8; i++)
        half[i] = x[i] + x[i + 8];
    for (int i = 0; i < 4; i++)
        quarter[i] = half[i] + half[i + 4];
    return (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
}

AB_OUTLINED void renew_field(const ab_setting *setting, const ab_motion *m, ab_segment *s) {
    const ab_planet *planet = setting->planet;
    s->work_left -= AB_WORK_FIELD;
    find_times(planet, m, s);
    if (planet->sun_mu_km3_s2 > 0)
        set_sun(setting, m, s);
    else
        EACH_NODE(i) s->field.radial[i] = s->field.transverse[i] = s->field.normal[i] = 0;
    if (s->degree > 0)
        add_harmonics(setting, m, s);
    if (planet->has_zonals && !s->coarse)
        add_zonals(planet, m, s);
}

AB_OUTLINED void add_air(const ab_setting *setting, const ab_motion *m, ab_segment *s,
                         ab_accel *accel) {
    s->work_left -= AB_WORK_AIR;
    find_heights(setting, m, s);
    find_density(setting, s);
    add_drag(setting, m, s, accel);
}

/* Runs one Picard iteration. Returns the mean over the nodes of the changes in U0, U1 and U2. */
AB_OUTLINED double sweep(const ab_setting *setting, ab_segment *s, bool stale_field) {
    const ab_planet *planet = setting->planet;
    AB_ALIGNED ab_motion m;
    AB_ALIGNED ab_accel accel;
    AB_ALIGNED ab_lanes before[3], moved;
    s->work_left -= AB_WORK_SWEEP;
    locate(s, &m);
    if (stale_field)
        renew_field(setting, &m, s);
    set_j2(planet, &m, &s->field, &accel);
    if (s->has_drag)
        add_air(setting, &m, s, &accel);
    find_rates(planet, &m, &accel, s);
    EACH_NODE(i) {
        before[AB_U0][i] = s->element[AB_U0][i];
        before[AB_U1][i] = s->element[AB_U1][i];
        before[AB_U2][i] = s->element[AB_U2][i];
    }
    integrate(s, 0, AB_ELAPSED);
    EACH_NODE(i)
    moved[i] = fabs(s->element[AB_U0][i] - before[AB_U0][i]) +
               fabs(s->element[AB_U1][i] - before[AB_U1][i]) +
               fabs(s->element[AB_U2][i] - before[AB_U2][i]);
    return total(moved) / AB_NODES;
}

/* Integrates heat and drag, and returns whether the nodes resolve the drag pulse. `tail` estimates
 * the interpolation error; the error of the integral is of second order in it. */
AB_INLINE bool sum_drag(ab_segment *s) {
    AB_ALIGNED ab_lanes heat, drag, even, odd;
    EACH_NODE(i) {
        const double dt = s->rate[AB_ELAPSED][i], weight = RADAU_INTEGRAL[i][AB_LAST];
        heat[i] =
            weight * dt *
            ab_heat_rate_w_cm2(s->density_kg_m3[i], s->airspeed_km_s[i], s->thermal_speed_km_s[i]);
        drag[i] = weight * dt * s->drag_km_s2[i];
        even[i] = RADAU_TAIL[0][i] * dt * s->drag_km_s2[i];
        odd[i] = RADAU_TAIL[1][i] * dt * s->drag_km_s2[i];
    }
    s->heat_load_j_cm2 = total(heat);
    s->drag_delta_v_km_s = total(drag);
    const double whole = fabs(s->drag_delta_v_km_s), tail = fabs(total(even)) + fabs(total(odd));
    return tail <= NO_DRAG_KM_S ||
           (tail < MOST_TAIL_SHARE * whole && tail * tail < MOST_SQUARED_TAIL_KM_S * whole);
}

AB_OUTLINED void finish(const ab_setting *setting, ab_segment *s) {
    AB_ALIGNED ab_motion m;
    locate(s, &m);
    find_times(setting->planet, &m, s);
    if (s->has_drag)
        s->accurate = sum_drag(s) && s->accurate;
    else if (s->coarse)
        find_heights(setting, &m, s);
}

AB_INLINE void solve(const ab_setting *restrict setting, ab_segment *restrict s) {
    const bool has_field = s->degree > 0 || setting->planet->sun_mu_km3_s2 > 0;
    EACH_NODE(i) {
        const ab_angle theta = ab_cos_sin(s->start_rad + s->width_rad * RADAU_NODE[i]);
        s->cos[i] = theta.cos;
        s->sin[i] = theta.sin;
        s->field.radial[i] = s->field.transverse[i] = s->field.normal[i] = 0;
        for (int k = 0; k < AB_ELEMENTS; k++)
            s->element[k][i] = s->start[k];
    }
    s->accurate = false;
    double last = 0, tolerance = s->tolerance_per_km;
    for (int count = 0; count < MAX_SWEEPS && !s->accurate && s->work_left > 0; count++) {
        const bool stale = count == 0 || (!s->coarse && last * FIELD_COUPLING > tolerance);
        const double change = sweep(setting, s, has_field && stale);
        if (count > 0) {
            if (!(change <= last))
                return;
            const double least = s->has_drag && count == 1 ? LEAST_FIRST_DRAG_RATIO : LEAST_RATIO;
            s->accurate = s->coarse || change * ab_max(change, least * last) <= tolerance * last;
        } else if (s->has_drag) {
            tolerance +=
                DRAG_TOLERANCE * ab_min(change, fabs(s->element[AB_U0][AB_LAST] - s->start[AB_U0]));
        }
        last = change;
    }
    finish(setting, s);
}

AB_FUSED_VARIANTS(solve_on, solve, (const ab_setting *restrict setting, ab_segment *restrict s),
                  (setting, s))

void ab_solve_segment(const ab_setting *setting, ab_segment *segment) {
    solve_on(setting->planet->isa, setting, segment);
}
