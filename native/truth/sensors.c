/* What navigation and the accelerometer make of the truth. */
#include "truth/parts.h"

static double error(const ab_case *truth, ab_channel channel, double sigma) {
    return ab_normal(truth->key, truth->score.passes, channel, sigma);
}

void ab_sense_orbit(const ab_world *world, ab_case *truth) {
    const ab_errors *errors = &world->errors;
    const int32_t passes = truth->score.passes;
    ab_sensors *sensors = &truth->sensors;
    sensors->time_s = truth->time_s;
    sensors->propellant_kg = truth->propellant_kg;
    sensors->has_fix =
        passes == 0 || (passes % world->fix_interval_passes == 0 && !truth->faults.nav_dropout);
    if (!sensors->has_fix) {
        sensors->orbit = (ab_orbit){0};
        return;
    }
    ab_orbit *orbit = &sensors->orbit;
    *orbit = truth->orbit;
    orbit->apoapsis_radius_km +=
        errors->apoapsis_bias_km + error(truth, AB_CHANNEL_APOAPSIS, errors->apoapsis_km);
    orbit->periapsis_radius_km +=
        errors->periapsis_bias_km + error(truth, AB_CHANNEL_PERIAPSIS, errors->periapsis_km);
    orbit->inclination_deg =
        fabs(orbit->inclination_deg + error(truth, AB_CHANNEL_INCLINATION, errors->angle_deg));
    orbit->raan_deg += error(truth, AB_CHANNEL_RAAN, errors->angle_deg);
    orbit->aop_deg += error(truth, AB_CHANNEL_AOP, errors->angle_deg);
}

void ab_sense_drag(const ab_world *world, ab_case *truth, const ab_record *record) {
    ab_sensors *sensors = &truth->sensors;
    if (truth->faults.stuck_accelerometer && truth->score.passes > 1)
        return; /* it repeats its last reading, once it has one */
    const double share = world->errors.drag_share;
    sensors->drag_delta_v_mps =
        record->pass.drag_delta_v_mps * (1 + error(truth, AB_CHANNEL_DRAG, share));
    sensors->peak_deceleration_mps2 =
        record->pass.peak_deceleration_mps2 * (1 + error(truth, AB_CHANNEL_DECELERATION, share));
    sensors->delivered_delta_v_mps = record->delivered_delta_v_mps;
}
