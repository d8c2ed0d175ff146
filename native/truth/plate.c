#include "truth/plate.h"

#include "orbit/elementary.h"

static const double ACCOMMODATION = 0.9; /* of momentum, normal and tangential; assumed */

/* With S the speed ratio, s the accommodation, x = S sin(a), G = exp(-x^2) + sqrt(pi) x (1 + erf
 * x):
 *
 *     C_N = {[(2 - s) x / sqrt(pi) + s / 2] exp(-x^2)
 *            + [(2 - s)(x^2 + 1/2) + s sqrt(pi) x / 2](1 + erf x)} / S^2
 *     C_A = s G cos(a) / (sqrt(pi) S)
 *
 * These are Schaaf and Chambre's, for a wall at the gas's temperature. Heating goes nearly as G. */
ab_plate ab_plate_at(double speed_ratio, double angle_deg) {
    const ab_angle a = ab_cos_sin(angle_deg * AB_RAD_PER_DEG);
    const double s = ACCOMMODATION, root_pi = sqrt(AB_PI), x = speed_ratio * a.sin;
    const double bell = exp(-x * x), wetted = 1 + erf(x), g = bell + root_pi * x * wetted;
    const double normal = (((2 - s) * x / root_pi + s / 2) * bell +
                           ((2 - s) * (x * x + 0.5) + s * root_pi * x / 2) * wetted) /
                          (speed_ratio * speed_ratio);
    const double axial = s * g * a.cos / (root_pi * speed_ratio);
    return (ab_plate){normal * a.sin + axial * a.cos, normal * a.cos - axial * a.sin, g};
}

ab_plate ab_turned_loads(const ab_plate *face_on, double speed_ratio, double panel_share,
                         double angle_deg) {
    const ab_plate plate = ab_plate_at(speed_ratio, 90 - fabs(90 - fabs(angle_deg)));
    const double sense = angle_deg >= 0 && angle_deg <= 90 ? 1 : -1;
    return (ab_plate){1 - panel_share * (1 - plate.drag / face_on->drag),
                      sense * panel_share * plate.lift / face_on->drag,
                      plate.heating / face_on->heating};
}
