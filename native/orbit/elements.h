/* The variables that are integrated: Binet's elements in Hansen's ideal frame.
 *
 * The frame lies in the orbit's plane and turns only about the radius, so the angle theta from its
 * x axis to the spacecraft obeys d theta / dt = h / r^2 whatever the forces. In it
 *
 *     1 / r = U0 + U1 cos theta + U2 sin theta,    dr / dt = h (U1 sin theta - U2 cos theta)
 *
 * with U0 = mu / h^2 and (U1, U2) = U0 times the eccentricity vector. A unit quaternion holds the
 * frame's attitude. These elements are not singular at any inclination or eccentricity. Since 1 / r
 * is linear in U0, U1 and U2, a rough guess at the drag still gives a good height and density. */
#ifndef AB_ELEMENTS_H
#define AB_ELEMENTS_H

#include "orbit/elementary.h"
#include "orbit/orbit.h"

enum { AB_U0, AB_U1, AB_U2, AB_QW, AB_QX, AB_QY, AB_QZ, AB_ELAPSED, AB_ELEMENTS };

typedef struct {
    double x, y, z;
} ab_vector;

/* The unit vectors of the spacecraft's radial-transverse-normal frame, in inertial coordinates. */
typedef struct {
    ab_vector radial, transverse, normal;
} ab_axes;

AB_INLINE ab_vector ab_vector_of(const double v[3]) { return (ab_vector){v[0], v[1], v[2]}; }

AB_INLINE double ab_dot(ab_vector a, ab_vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

/* Returns the linear combination j a + k b. */
AB_INLINE ab_vector ab_mix(double j, ab_vector a, double k, ab_vector b) {
    return (ab_vector){j * a.x + k * b.x, j * a.y + k * b.y, j * a.z + k * b.z};
}

AB_INLINE ab_axes ab_axes_at(double w, double x, double y, double z, ab_angle theta) {
    const ab_vector first = {1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)};
    const ab_vector second = {2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)};
    const ab_vector third = {2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)};
    return (ab_axes){ab_mix(theta.cos, first, theta.sin, second),
                     ab_mix(-theta.sin, first, theta.cos, second), third};
}

/* Returns the height above the ellipsoid: the maximum over phi of r cos(phi - geocentric latitude)
 * - a sqrt(1 - e^2 sin^2 phi). It uses a series in e^2, which is accurate to 1 cm on Mars. */
AB_INLINE double ab_height_km(double equator_km, double e2, double radius_km, double per_radius,
                              double sin_latitude) {
    const double s = sin_latitude * sin_latitude, x = e2 * s, y = e2 * equator_km * per_radius;
    const double surface = 1 - x * (1. / 2 + x * (1. / 8 + x * (1. / 16 + x * (5. / 128))));
    const double tilt = 0.5 * x * (1 - s) * y * (1 + x + y * (1 - 2 * s));
    return radius_km - equator_km * (surface - tilt);
}

AB_INLINE double ab_ellipsoid_e2(const ab_planet *planet) {
    const double ratio = planet->polar_radius_km / planet->equatorial_radius_km;
    return 1 - ratio * ratio;
}

/* Convert to and from the integrated elements. The frame's x axis starts at periapsis. */
void ab_elements_of(const ab_orbit *orbit, double element[AB_ELEMENTS]);
ab_orbit ab_orbit_of(const double element[AB_ELEMENTS], double raan_deg);
#if !AB_ON_BOARD
ab_state ab_state_of(const ab_planet *planet, const double element[AB_ELEMENTS], double theta_rad);
#endif

#endif
