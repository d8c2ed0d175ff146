/* The perturbing accelerations, evaluated at all nodes of a segment at once. */
#ifndef AB_FORCES_H
#define AB_FORCES_H

#include <math.h>

#include "orbit/segment.h"

#define EACH_NODE(i) AB_LANES for (int i = 0; i < AB_NODES; i++)

#define ACCOMMODATION 0.9 /* the fraction of molecules that leave the surface diffusely */
#define SQRT_PI 1.7724538509055160

typedef struct {
    ab_lanes radius, per_radius; /* r in km, and 1 / r */
    ab_accel pole;               /* the unit vector along the planet's pole */
} ab_motion;

AB_INLINE ab_axes node_axes(const ab_segment *s, int i) {
    return ab_axes_at(s->element[AB_QW][i], s->element[AB_QX][i], s->element[AB_QY][i],
                      s->element[AB_QZ][i], (ab_angle){s->cos[i], s->sin[i]});
}

AB_INLINE void set_j2(const ab_planet *planet, const ab_motion *m, const ab_accel *beside,
                      ab_accel *accel) {
    const double strength = -1.5 * planet->j2 * planet->mu_km3_s2 * planet->gravity_radius_km *
                            planet->gravity_radius_km;
    EACH_NODE(i) {
        const double u2 = m->per_radius[i] * m->per_radius[i], k = strength * u2 * u2;
        const double z = m->pole.radial[i];
        accel->radial[i] = beside->radial[i] + k * (1 - 3 * z * z);
        accel->transverse[i] = beside->transverse[i] + k * (2 * z * m->pole.transverse[i]);
        accel->normal[i] = beside->normal[i] + k * (2 * z * m->pole.normal[i]);
    }
}

/* U = -mu / r  sum J_n (R / r)^n P_n(z), by Bonnet's recurrence for Legendre's polynomials. */
AB_INLINE void add_zonals(const ab_planet *planet, const ab_motion *m, ab_segment *s) {
    EACH_NODE(i) {
        const double z = m->pole.radial[i], ratio = planet->gravity_radius_km * m->per_radius[i];
        double before = 1, legendre = z, slope = 1, power = ratio, up = 0, north = 0;
#pragma GCC unroll 12
        for (int n = 2; n <= AB_MAX_ZONAL_DEGREE; n++) {
            const double next = (2 - 1.0 / n) * z * legendre - (1 - 1.0 / n) * before;
            slope = n * legendre + z * slope;
            before = legendre;
            legendre = next;
            power *= ratio;
            if (n > AB_BUILT_IN_DEGREE) {
                const double term = planet->zonals[n - AB_BUILT_IN_DEGREE - 1] * power;
                up += (n + 1) * term * legendre;
                north -= term * slope;
            }
        }
        const double g = planet->mu_km3_s2 * m->per_radius[i] * m->per_radius[i];
        s->field.radial[i] += g * up;
        s->field.transverse[i] += g * north * m->pole.transverse[i];
        s->field.normal[i] += g * north * m->pole.normal[i];
    }
}

/* Third-body gravity: the Sun's acceleration of the spacecraft minus that of the planet. */
AB_INLINE void set_sun(const ab_setting *setting, const ab_motion *m, ab_segment *s) {
    const double mu = setting->planet->sun_mu_km3_s2;
    EACH_NODE(i) {
        const ab_axes at = node_axes(s, i);
        const double t = s->element[AB_ELAPSED][i] - setting->sun_elapsed_s;
        const ab_vector sun =
            ab_mix(1, setting->sun_km, t, ab_mix(1, setting->sun_km_s, t / 2, setting->sun_km_s2));
        const double r = m->radius[i], above = ab_dot(sun, at.radial);
        const double per_d2 = 1 / ab_dot(sun, sun), k = mu * per_d2 * sqrt(per_d2);
        /* excess = (1 + q)^(-3/2) - 1, with 1 + q = (Sun to spacecraft / Sun to planet)^2. */
        const double q = r * (r - 2 * above) * per_d2;
        const double excess = q * (-3. / 2 + q * (15. / 8 - q * (35. / 16)));
        s->field.radial[i] = k * (excess * (above - r) - r);
        s->field.transverse[i] = k * excess * ab_dot(sun, at.transverse);
        s->field.normal[i] = k * excess * ab_dot(sun, at.normal);
    }
}

/* Spherical harmonics in Pines's form, which has no singularity at the poles. With (x, y, z) the
 * unit vector to the spacecraft in the planet's frame,
 *
 *     U = mu / r  sum (R / r)^n  A_nm(z)  (C_nm Re + S_nm Im) (x + i y)^m.
 *
 * Terms are stored order by order, n from m up. A_nm is scaled to a leading coefficient of 1, so
 * that A_n+1,m = z A_nm - beta A_n-1,m. Each term holds seven numbers, scaled to match:
 *     [0] beta    [1, 2] C_nm, S_nm    [3, 4] (n + 1) C_nm, (n + 1) S_nm, for dU/dr
 *     [5, 6] C_n,m-1, S_n,m-1, for dU/dz, because dA_n,m-1 / dz is a multiple of A_nm */
typedef struct {
    ab_lanes ratio, ratio_z, ratio2; /* R / r, z R / r, and (R / r)^2 */
    ab_lanes x, y;                   /* components of the unit vector to the spacecraft */
    ab_lanes re, im;                 /* (x + i y)^(m - 1) (R / r)^m */
    ab_lanes by_x, by_y, by_z, by_r; /* the sums that make up the gradient of U */
} ab_harmonic_sums;

AB_INLINE void add_order(const double *terms, int count, int order, ab_harmonic_sums *h) {
    AB_ALIGNED ab_lanes c, s, rc, rs, zc, zs;
    /* The loop over nodes is the outer one, so that the running sums stay in vector registers. */
    for (int i = 0; i < AB_NODES; i++) {
        const double ratio_z = h->ratio_z[i], ratio2 = h->ratio2[i];
        double previous = 0, a = 1, sum[6] = {0};
        const double *term = terms;
        int n = 0;
        do {
            const double next = ratio_z * a - term[0] * ratio2 * previous;
            sum[0] += term[1] * a, sum[1] += term[2] * a, sum[2] += term[3] * a;
            sum[3] += term[4] * a, sum[4] += term[5] * a, sum[5] += term[6] * a;
            previous = a;
            a = next;
            term += AB_TERM_SIZE;
        } while (++n < count); /* at most AB_BUILT_IN_DEGREE + 1 on board */
        c[i] = sum[0], s[i] = sum[1], rc[i] = sum[2], rs[i] = sum[3], zc[i] = sum[4],
        zs[i] = sum[5];
    }
    if (order == 0) {
        EACH_NODE(i) {
            h->by_x[i] = h->by_y[i] = h->by_z[i] = h->im[i] = 0;
            h->by_r[i] = rc[i];
            h->re[i] = h->ratio[i];
        }
        return;
    }
    EACH_NODE(i) {
        const double re = h->re[i], im = h->im[i];
        const double next_re = re * h->x[i] - im * h->y[i], next_im = re * h->y[i] + im * h->x[i];
        h->by_x[i] += order * (c[i] * re + s[i] * im);
        h->by_y[i] += order * (s[i] * re - c[i] * im);
        h->by_z[i] += zc[i] * re + zs[i] * im;
        h->by_r[i] += rc[i] * next_re + rs[i] * next_im;
        h->re[i] = next_re * h->ratio[i];
        h->im[i] = next_im * h->ratio[i];
    }
}

AB_INLINE void add_harmonics(const ab_setting *setting, const ab_motion *m, ab_segment *s) {
    const ab_planet *planet = setting->planet;
    const int stored = planet->gravity_degree;
    const double *terms = !AB_ON_BOARD && stored > AB_BUILT_IN_DEGREE ? planet->high_degree_terms
                                                                      : planet->gravity_terms;
    AB_ALIGNED ab_harmonic_sums h;
    AB_ALIGNED ab_lanes turn_cos, turn_sin;
    EACH_NODE(i) {
        const ab_angle turn =
            ab_cos_sin(setting->meridian_rad + planet->spin_rad_s * s->element[AB_ELAPSED][i]);
        const ab_vector up = node_axes(s, i).radial;
        turn_cos[i] = turn.cos;
        turn_sin[i] = turn.sin;
        h.ratio[i] = planet->gravity_radius_km * m->per_radius[i];
        h.ratio_z[i] = h.ratio[i] * up.z;
        h.ratio2[i] = h.ratio[i] * h.ratio[i];
        h.x[i] = turn.cos * up.x + turn.sin * up.y;
        h.y[i] = turn.cos * up.y - turn.sin * up.x;
    }
    for (int order = 0; order <= s->degree; order++) { /* at most AB_BUILT_IN_DEGREE + 1 on board */
        add_order(terms, s->degree + 1 - order, order, &h);
        terms += (stored + 1 - order) * AB_TERM_SIZE;
    }
    EACH_NODE(i) {
        const ab_axes at = node_axes(s, i);
        const double g = planet->mu_km3_s2 * m->per_radius[i] * m->per_radius[i];
        const ab_vector slope = {turn_cos[i] * h.by_x[i] - turn_sin[i] * h.by_y[i],
                                 turn_cos[i] * h.by_y[i] + turn_sin[i] * h.by_x[i], h.by_z[i]};
        s->field.radial[i] -= g * h.by_r[i];
        s->field.transverse[i] += g * ab_dot(slope, at.transverse);
        s->field.normal[i] += g * ab_dot(slope, at.normal);
    }
}

AB_INLINE void find_heights(const ab_setting *setting, const ab_motion *m, ab_segment *s) {
    EACH_NODE(i)
    s->height_km[i] = ab_height_km(setting->planet->equatorial_radius_km, setting->ellipsoid_e2,
                                   m->radius[i], m->per_radius[i], m->pole.radial[i]);
}

AB_INLINE void find_density(const ab_setting *setting, ab_segment *s) {
    const ab_planet *planet = setting->planet;
#if !AB_ON_BOARD
    if (planet->air_table) {
        const double per_step = 1 / planet->air_step_km;
        EACH_NODE(i) {
            const double steps = s->height_km[i] * per_step;
            const double place = ab_min(ab_max(steps, 0), planet->air_rows - 1.001);
            const int row = (int)place;
            const double *at = planet->air_table + 2 * row;
            s->log_density[i] = at[0] + (s->height_km[i] * per_step - row) * (at[2] - at[0]);
            s->thermal_speed_km_s[i] = at[1] + (place - row) * (at[3] - at[1]);
        }
        return;
    }
#endif
    const double per_km = 1 / planet->scale_height_km;
    EACH_NODE(i) {
        s->log_density[i] = setting->log_density - s->height_km[i] * per_km;
        s->thermal_speed_km_s[i] = planet->thermal_speed_km_s;
    }
}

/* Drag in an atmosphere that rotates with the planet. A free-molecular plate facing the flow has
 * C_D = (2 - a)(2 + 1 / S^2) + a sqrt(pi) / S; a = ACCOMMODATION, S = airspeed / thermal speed. */
AB_INLINE void add_drag(const ab_setting *setting, const ab_motion *m, ab_segment *s,
                        ab_accel *accel) {
    const ab_drag *drag = &setting->drag;
    const bool plate = drag->drag_coefficient == 0;
    const double cd0 = plate ? 2 * (2 - ACCOMMODATION) : drag->drag_coefficient;
    const double cd1 = plate ? ACCOMMODATION * SQRT_PI : 0, cd2 = plate ? 2 - ACCOMMODATION : 0;
    EACH_NODE(i) {
        const double wind = setting->planet->spin_rad_s * m->radius[i];
        const double h = sqrt(setting->planet->mu_km3_s2 / s->element[AB_U0][i]);
        const ab_vector v = {
            h * (s->element[AB_U1][i] * s->sin[i] - s->element[AB_U2][i] * s->cos[i]),
            h * m->per_radius[i] - wind * m->pole.normal[i], wind * m->pole.transverse[i]};
        const double airspeed = sqrt(ab_dot(v, v)), thermal = s->thermal_speed_km_s[i];
        const double cd_speed = cd0 * airspeed + thermal * (cd1 + cd2 * thermal / airspeed);
        const double density = drag->density_scale * ab_exp(s->log_density[i]);
        const double per_s = 0.5e3 * drag->area_over_mass_m2_kg * cd_speed * density;
        s->density_kg_m3[i] = density;
        s->airspeed_km_s[i] = airspeed;
        s->drag_km_s2[i] = per_s * airspeed;
        accel->radial[i] -= per_s * v.x;
        accel->transverse[i] -= per_s * v.y;
        accel->normal[i] -= per_s * v.z;
    }
}

#endif
