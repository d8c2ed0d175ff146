/* Ground orbit determination: the errors of each fix, and when a fix is uplinked. */
#include "truth/parts.h"

/* The largest gross errors of the `bad-fix` fault; our assumption. */
static const double BAD_PERIAPSIS_KM = 40, BAD_TIME_S = 1200;

bool ab_fix_is_due(const ab_world *world, const ab_case *truth) {
    const int32_t passes = world->fix_interval_passes;
    const double interval_s = world->fix_interval_s;
    const bool hidden = ab_paused_s(&world->limits, truth->time_s, truth->time_s + 1) > 0;
    return !truth->faults.nav_dropout && !hidden &&
           ((passes > 0 && truth->score.passes - truth->last_fix_pass >= passes) ||
            (interval_s > 0 && truth->time_s - truth->last_fix_s >= interval_s));
}

/* Adds one gross error: apoapsis just under the target, periapsis far off, or a late time. */
static void corrupt(const ab_case *truth, ab_fix *fix) {
    const double draw = 4 * ab_uniform(truth->key, truth->score.passes, AB_CHANNEL_BAD_FIX);
    const double size = 0.25 + 0.75 * (draw - floor(draw));
    if (draw < 1)
        fix->orbit.apoapsis_radius_km = truth->briefing.target_radius_km - size;
    else if (draw < 3)
        fix->orbit.periapsis_radius_km += (draw < 2 ? size : -size) * BAD_PERIAPSIS_KM;
    else
        fix->apoapsis_time_s += size * BAD_TIME_S;
}

void ab_send_fix(const ab_world *world, ab_case *truth, const ab_orbit *orbit, double time_s,
                 ab_fix_kind kind) {
    const ab_errors *errors = &world->errors;
    ab_fix *fix = &truth->last_fix;
    if (!truth->faults.frozen_fix || truth->score.passes == 0) {
        *fix = (ab_fix){.orbit = *orbit,
                        .apoapsis_time_s =
                            time_s + ab_pass_error(truth, AB_CHANNEL_FIX_TIME, errors->fix_time_s),
                        .time_sigma_s = errors->fix_time_s,
                        .apoapsis_sigma_km = errors->apoapsis_km,
                        .periapsis_sigma_km = errors->periapsis_km,
                        .angle_sigma_deg = errors->angle_deg};
        ab_orbit *seen = &fix->orbit;
        seen->apoapsis_radius_km += errors->apoapsis_bias_km +
                                    ab_pass_error(truth, AB_CHANNEL_APOAPSIS, errors->apoapsis_km);
        seen->periapsis_radius_km +=
            errors->periapsis_bias_km +
            ab_pass_error(truth, AB_CHANNEL_PERIAPSIS, errors->periapsis_km);
        seen->inclination_deg =
            fabs(seen->inclination_deg +
                 ab_pass_error(truth, AB_CHANNEL_INCLINATION, errors->angle_deg));
        seen->raan_deg += ab_pass_error(truth, AB_CHANNEL_RAAN, errors->angle_deg);
        seen->aop_deg += ab_pass_error(truth, AB_CHANNEL_AOP, errors->angle_deg);
    }
    truth->sensors.fix = *fix;
    truth->sensors.fix_kind = kind;
    truth->last_fix_s = truth->time_s;
    truth->last_fix_pass = truth->score.passes;
    if (truth->score.passes == 0)
        return;
    truth->score.fixes++;
    if (truth->faults.bad_fix)
        corrupt(truth, &truth->sensors.fix);
    truth->faults.bad_fix = 0;
}
