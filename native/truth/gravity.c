/* Gravity that the flight software does not model: random terms, drawn for each case. */
#include "truth/parts.h"

/* Each term is beta and three (C, S) pairs; see forces.h. Pairs 1 and 2 are multiples of the (n, m)
 * coefficients, so they share draws. Pair 3 uses the draws of (n, m - 1), kept in `before`. */
void ab_draw_gravity(const ab_world *world, ab_case *truth) {
    const ab_planet *planet = world->planet;
    const int32_t degree = planet->gravity_degree;
    double before[AB_MAX_DRAWN_DEGREE + 1][2] = {{0}};
    int32_t at = 0;
    for (int32_t m = 0; world->gravity_spectrum && m <= degree; m++)
        for (int32_t n = m; n <= degree; n++, at += AB_TERM_SIZE) {
            const double *known = planet->high_degree_terms + at,
                         *rms = world->gravity_spectrum + at;
            double *term = truth->gravity_terms + at;
            term[0] = known[0];
            for (int part = 0; part < 2; part++) {
                const double draw = ab_normal(truth->key, n, AB_CHANNEL_GRAVITY + 2 * m + part, 1);
                for (int k = 1 + part; k < AB_TERM_SIZE; k += 2)
                    term[k] = known[k] + rms[k] * (k < 5 ? draw : before[n][part]);
                before[n][part] = draw;
            }
        }
}

ab_planet ab_case_planet(const ab_world *world, const ab_case *truth) {
    ab_planet planet = *world->planet;
    if (world->gravity_spectrum)
        planet.high_degree_terms = truth->gravity_terms;
    if (truth->draws[AB_DRAW_SCALE_HEIGHT_KM] > 0)
        planet.scale_height_km = truth->draws[AB_DRAW_SCALE_HEIGHT_KM];
    return planet;
}
