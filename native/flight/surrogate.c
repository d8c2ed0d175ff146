#include "flight/surrogate.h"

#include <math.h>

#include "orbit/elementary.h"

static const double ROOT_TWO_PI = 2.5066282746310005;

static double j2_km2(const ab_planet *planet) {
    return planet->j2 * planet->gravity_radius_km * planet->gravity_radius_km;
}

/* Returns C_D A / m. The default C_D is a flat plate's, constant to 2% at these speeds. */
static double drag_area_m2_kg(const ab_drag *drag) {
    return (drag->drag_coefficient > 0 ? drag->drag_coefficient : 2.29) *
           drag->area_over_mass_m2_kg;
}

/* The osculating ellipse, and the lowest point of the pass that starts on it. */
typedef struct {
    double axis_km, eccentricity, rectum_km;
    double radius_km, speed_km_s, airspeed_km_s;
} conic;

static conic conic_of(const ab_planet *planet, const ab_orbit *orbit, double cos_inclination) {
    const double radius = orbit->periapsis_radius_km;
    const double axis = (orbit->apoapsis_radius_km + radius) / 2;
    const double eccentricity = 1 - radius / axis;
    const double speed = sqrt(planet->mu_km3_s2 * (1 + eccentricity) / radius);
    const double airspeed = speed - planet->spin_rad_s * radius * cos_inclination;
    return (conic){axis, eccentricity, radius * (1 + eccentricity), radius, speed, airspeed};
}

/* Returns J2's shift of periapsis from its osculating value, by energy and angular momentum. */
static double j2_lift_km(const ab_planet *planet, const ab_orbit *orbit, double sin2_i,
                         double cos_2aop) {
    const double radius_km = orbit->periapsis_radius_km, q = radius_km / orbit->apoapsis_radius_km;
    const double sin2_latitude = sin2_i * (1 - cos_2aop) / 2;
    return j2_km2(planet) * (1 + q) / radius_km *
           (sin2_i * cos_2aop + (1.5 * sin2_latitude - 0.5) * (1 + q + q * q));
}

ab_orbit ab_lowered(const ab_planet *planet, const ab_orbit *orbit, double drop_km) {
    const double sin_i = ab_cos_sin(orbit->inclination_deg * AB_RAD_PER_DEG).sin;
    const double cos_2aop = ab_cos_sin(2 * orbit->aop_deg * AB_RAD_PER_DEG).cos;
    ab_orbit lower = *orbit;
    lower.apoapsis_radius_km =
        ab_max(orbit->apoapsis_radius_km - drop_km, orbit->periapsis_radius_km);
    lower.periapsis_radius_km += j2_lift_km(planet, orbit, sin_i * sin_i, cos_2aop) -
                                 j2_lift_km(planet, &lower, sin_i * sin_i, cos_2aop);
    return lower;
}

/* Fills the three inputs that a burn changes, from the angles that `row` already holds. */
static void guess_drag(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                       float *row) {
    const double cos_i = row[AB_SURROGATE_INPUT_COS_INCLINATION], sin2_i = 1 - cos_i * cos_i;
    const double cos_2aop = row[AB_SURROGATE_INPUT_COS_2AOP];
    const double sin2_latitude = sin2_i * (1 - cos_2aop) / 2;
    const conic c = conic_of(planet, orbit, cos_i);

    const double q = c.radius_km / orbit->apoapsis_radius_km;
    const double lift_km = j2_lift_km(planet, orbit, sin2_i, cos_2aop);

    /* Height over the ellipsoid is a parabola in the angle from periapsis. Its curvature is kept
     * above 0, since even a circular orbit spends only one revolution in the atmosphere. */
    const double bulge_km = planet->equatorial_radius_km - planet->polar_radius_km;
    const double slope_km = bulge_km * sin2_i * row[AB_SURROGATE_INPUT_SIN_2AOP];
    const double curvature_km =
        ab_max(c.radius_km * (1 - q) / 2 + 2 * bulge_km * sin2_i * cos_2aop, 0) +
        planet->scale_height_km;
    const double altitude_km = c.radius_km + lift_km - planet->equatorial_radius_km +
                               bulge_km * sin2_latitude - slope_km * slope_km / (2 * curvature_km);

    /* Drag is then a Gaussian in that angle (King-Hele's first term). */
    const double width_rad = sqrt(planet->scale_height_km / curvature_km);
    const double depth = (planet->reference_altitude_km - altitude_km) / planet->scale_height_km;
    const double density = drag->density_scale * planet->density_kg_m3 * ab_exp(ab_min(depth, 20));
    const double peak_mps2 =
        0.5e6 * density * c.airspeed_km_s * c.airspeed_km_s * drag_area_m2_kg(drag);
    row[AB_SURROGATE_INPUT_ALTITUDE_KM] = (float)altitude_km;
    row[AB_SURROGATE_INPUT_WIDTH_RAD] = (float)width_rad;
    row[AB_SURROGATE_INPUT_DRAG_MPS] =
        (float)(peak_mps2 * ROOT_TWO_PI * width_rad * c.radius_km / c.speed_km_s);
}

/* Stores cos(k x) and sin(k x) in pairs, for k = 1 to `count`, where x is `rad`. */
static void put_harmonics(double rad, int32_t count, float *pairs) {
    const ab_angle first = ab_cos_sin(rad);
    ab_angle angle = first;
    for (int32_t order = 0; order < count; order++) { /* at most 4 */
        pairs[2 * order] = (float)angle.cos;
        pairs[2 * order + 1] = (float)angle.sin;
        angle = ab_angle_sum(angle, first);
    }
}

static void encode_angles(const ab_planet *planet, const ab_orbit *orbit, double time_s,
                          float *angles) {
    for (int32_t input = 0; input < AB_SURROGATE_INPUTS; input++) {
        angles[input] = 0;
    }
    angles[AB_SURROGATE_INPUT_COS_INCLINATION] =
        (float)ab_cos_sin(orbit->inclination_deg * AB_RAD_PER_DEG).cos;
    put_harmonics(orbit->aop_deg * AB_RAD_PER_DEG, 2, angles + AB_SURROGATE_INPUT_COS_AOP);
    if (planet->gravity_degree > 0) {
        const double meridian_rad = planet->meridian_at_j2000_rad +
                                    planet->spin_rad_s * (time_s + ab_period_s(planet, orbit) / 2);
        put_harmonics(orbit->raan_deg * AB_RAD_PER_DEG - meridian_rad, 4,
                      angles + AB_SURROGATE_INPUT_COS_NODE);
    }
}

void ab_surrogate_encode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         double time_s, float *inputs) {
    encode_angles(planet, orbit, time_s, inputs);
    guess_drag(planet, drag, orbit, inputs);
}

/* Heating and loads: the analytic drag, with the network's corrections to its peak and total. */
static void decode_loads(const ab_drag *drag, const conic *c, const float *inputs,
                         const float *outputs, ab_pass *pass) {
    const double guess_mps = inputs[AB_SURROGATE_INPUT_DRAG_MPS];
    const double in_air_s =
        ROOT_TWO_PI * inputs[AB_SURROGATE_INPUT_WIDTH_RAD] * c->radius_km / c->speed_km_s;
    const double pa_per_mps2 = 1 / drag_area_m2_kg(drag);
    const double w_cm2_per_pa = c->airspeed_km_s / 10;
    pass->drag_delta_v_mps = guess_mps * ab_exp(outputs[AB_SURROGATE_OUTPUT_LOG_DRAG]);
    pass->heat_load_j_cm2 = pass->drag_delta_v_mps * pa_per_mps2 * w_cm2_per_pa;
    pass->peak_deceleration_mps2 =
        guess_mps / in_air_s * ab_exp(outputs[AB_SURROGATE_OUTPUT_LOG_HEAT_RATE]);
    pass->peak_dynamic_pressure_pa = pass->peak_deceleration_mps2 * pa_per_mps2;
    pass->peak_heat_rate_w_cm2 = pass->peak_dynamic_pressure_pa * w_cm2_per_pa;
    pass->width_s = in_air_s / ROOT_TWO_PI;
    pass->periapsis_altitude_km =
        (double)inputs[AB_SURROGATE_INPUT_ALTITUDE_KM] + outputs[AB_SURROGATE_OUTPUT_ALTITUDE];
}

/* The next orbit: the drag as one impulse at periapsis, and J2's secular drift of the angles. */
static void decode_orbit(const ab_planet *planet, const ab_orbit *orbit, const conic *c,
                         const float *inputs, const float *outputs, ab_pass *pass) {
    const double cos_i = inputs[AB_SURROGATE_INPUT_COS_INCLINATION];
    const double width_rad = inputs[AB_SURROGATE_INPUT_WIDTH_RAD];
    const double loss = 2e-3 * inputs[AB_SURROGATE_INPUT_DRAG_MPS] * c->speed_km_s * c->axis_km /
                        planet->mu_km3_s2; /* fractional change in orbital energy */
    const double drop_km = 2 * c->axis_km * loss / (1 + loss);
    const double turn_deg = 540 * j2_km2(planet) / (c->rectum_km * c->rectum_km);
    /* The apoapsis change per unit energy is proportional to a^2, so scale by (a / r_p)^2. */
    const double size = c->axis_km / c->radius_km;

    ab_orbit *next = &pass->next;
    *next = *orbit;
    next->apoapsis_radius_km += size * size * outputs[AB_SURROGATE_OUTPUT_APOAPSIS] -
                                drop_km * ab_exp(outputs[AB_SURROGATE_OUTPUT_LOG_DROP]);
    next->periapsis_radius_km += outputs[AB_SURROGATE_OUTPUT_PERIAPSIS] -
                                 drop_km * width_rad * width_rad / (4 * size * size);
    next->inclination_deg += outputs[AB_SURROGATE_OUTPUT_INCLINATION];
    next->raan_deg += outputs[AB_SURROGATE_OUTPUT_RAAN] - turn_deg * cos_i;
    next->aop_deg += outputs[AB_SURROGATE_OUTPUT_AOP] + turn_deg * (2.5 * cos_i * cos_i - 0.5);
    next->raan_deg -= 360 * floor(next->raan_deg / 360);
    next->aop_deg -= 360 * floor(next->aop_deg / 360);
    pass->periapsis_s = pass->centroid_s = ab_period_s(planet, orbit) / 2;
    const ab_orbit halfway = {.apoapsis_radius_km = orbit->apoapsis_radius_km - drop_km / 2,
                              .periapsis_radius_km = orbit->periapsis_radius_km};
    pass->duration_s = ab_period_s(planet, &halfway) + size * outputs[AB_SURROGATE_OUTPUT_DURATION];
}

static ab_status status_of(const float *outputs, const ab_pass *pass) {
    const ab_orbit *next = &pass->next;
    double sum = next->apoapsis_radius_km + next->periapsis_radius_km + next->inclination_deg +
                 next->raan_deg + next->aop_deg + pass->duration_s + pass->peak_heat_rate_w_cm2 +
                 pass->heat_load_j_cm2 + pass->periapsis_altitude_km;
    for (int32_t output = 0; output < AB_SURROGATE_OUTPUTS; output++) {
        sum += outputs[output];
    }
    if (!isfinite(sum)) {
        return AB_STATUS_INVALID;
    }
    if (pass->periapsis_altitude_km <= 0) {
        return AB_STATUS_IMPACT;
    }
    return next->apoapsis_radius_km > next->periapsis_radius_km ? AB_STATUS_OK : AB_STATUS_CIRCULAR;
}

void ab_surrogate_decode(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                         const float *inputs, const float *outputs, ab_pass *pass) {
    const conic c = conic_of(planet, orbit, inputs[AB_SURROGATE_INPUT_COS_INCLINATION]);
    decode_loads(drag, &c, inputs, outputs, pass);
    decode_orbit(planet, orbit, &c, inputs, outputs, pass);
    pass->status = (int32_t)status_of(outputs, pass);
    if (pass->status == AB_STATUS_INVALID) {
        *pass = (ab_pass){.status = AB_STATUS_INVALID};
    }
}

double ab_panel_margin(const float *inputs) {
    const double unsteered = ab_exp(inputs[AB_SURROGATE_INPUT_LOG_PANEL_LOAD]) *
                             (double)inputs[AB_SURROGATE_INPUT_START_SINE];
    return 1 - ab_min(unsteered, AB_HOLD_PERCENT / 100.0);
}

void ab_guess_pass(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit,
                   double time_s, ab_pass *pass) {
    static const float NO_CORRECTIONS[AB_SURROGATE_OUTPUTS] = {0};
    float inputs[AB_SURROGATE_INPUTS];
    ab_surrogate_encode(planet, drag, orbit, time_s, inputs);
    ab_surrogate_decode(planet, drag, orbit, inputs, NO_CORRECTIONS, pass);
}

#if !AB_ON_BOARD
void ab_propagate_with(const ab_network *surrogate, const ab_planet *planet, const ab_drag *drag,
                       const ab_orbit *orbit, double time_s, ab_pass *pass) {
    if (surrogate == NULL) {
        ab_propagate(planet, drag, orbit, time_s, pass);
        return;
    }
    float inputs[AB_SURROGATE_INPUTS], outputs[AB_SURROGATE_OUTPUTS];
    ab_surrogate_encode(planet, drag, orbit, time_s, inputs);
    ab_network_run(surrogate, inputs, 1, outputs);
    ab_surrogate_decode(planet, drag, orbit, inputs, outputs, pass);
}
#endif
