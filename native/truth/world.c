/* One step of the truth: the burn as the engine delivers it, then the pass. */
#include "truth/parts.h"

#include <string.h>

enum { MOST_LIFETIME_PASSES = 64 };

static void draw_start(const ab_world *world, ab_case *truth) {
    double *draws = truth->draws;
    for (int draw = 0; draw < AB_DRAWS; draw++) {
        const ab_range *range = &world->ranges[draw];
        draws[draw] = range->low + (range->high - range->low) *
                                       ab_uniform(truth->key, 0, AB_CHANNEL_START + draw);
    }
    truth->time_s = draws[AB_DRAW_EPOCH_J2000_S];
    truth->orbit =
        (ab_orbit){draws[AB_DRAW_APOAPSIS_RADIUS_KM], draws[AB_DRAW_PERIAPSIS_RADIUS_KM],
                   draws[AB_DRAW_INCLINATION_DEG], draws[AB_DRAW_RAAN_DEG], draws[AB_DRAW_AOP_DEG]};
    truth->briefing = world->briefing;
    truth->briefing.mass_kg = draws[AB_DRAW_MASS_KG];
    truth->briefing.target_radius_km = draws[AB_DRAW_TARGET_RADIUS_KM];
    truth->mass_kg = draws[AB_DRAW_MASS_KG] * draws[AB_DRAW_MASS_SCALE];
    truth->propellant_kg = world->briefing.propellant_kg;
}

void ab_world_start(const ab_world *world, uint64_t seed, uint64_t number, ab_case *truth) {
    memset(truth, 0, sizeof *truth);
    truth->key = ab_case_key(seed, number);
    truth->faults.storm_start_s = -1;
    draw_start(world, truth);
    ab_weather_start(world, truth);
    truth->score.apoapsis_error_km =
        truth->orbit.apoapsis_radius_km - truth->briefing.target_radius_km;
    const double speed = world->excess_speed_km_s;
    if (speed > 0)
        truth->orbit.apoapsis_radius_km =
            -2 * world->planet->mu_km3_s2 / (speed * speed) - truth->orbit.periapsis_radius_km;
    ab_sense_orbit(world, truth);
}

/* The main engine's burn at the hyperbola's periapsis, and a two-body coast out to apoapsis. */
static void capture(const ab_world *world, ab_case *truth, double commanded_mps) {
    ab_orbit *orbit = &truth->orbit;
    const double mu = world->planet->mu_km3_s2, radius_km = orbit->periapsis_radius_km;
    const double delivered_mps =
        commanded_mps *
        (1 + ab_normal(truth->key, 0, AB_CHANNEL_BURN_SHARE, world->errors.capture_share));
    const double speed =
        hypot(world->excess_speed_km_s, sqrt(2 * mu / radius_km)) + delivered_mps / 1e3;
    const double inverse_axis = 2 / radius_km - speed * speed / mu;
    truth->score.capture_delta_v_mps = fabs(delivered_mps);
    if (inverse_axis <= 0 || inverse_axis >= 1 / radius_km) {
        truth->score.outcome = inverse_axis <= 0 ? AB_OUTCOME_TOO_HIGH : AB_OUTCOME_TOO_LOW;
        return;
    }
    orbit->apoapsis_radius_km = 2 / inverse_axis - radius_km;
    truth->time_s += ab_period_s(world->planet, orbit) / 2;
}

static double fire(const ab_world *world, ab_case *truth, double commanded_mps) {
    if (commanded_mps == 0)
        return 0;
    if (truth->faults.miss_next_burn) {
        truth->faults.miss_next_burn = 0;
        return 0;
    }
    const int32_t pass = truth->score.passes + 1;
    const double isp_s = world->vehicle.isp_s;
    const double asked_mps =
        commanded_mps *
            (1 + ab_normal(truth->key, pass, AB_CHANNEL_BURN_SHARE, world->errors.burn_share)) +
        ab_normal(truth->key, pass, AB_CHANNEL_BURN_FIXED, world->errors.burn_mps);
    const double most_mps = ab_delta_v_mps(truth->mass_kg, truth->propellant_kg, isp_s);
    const double delivered_mps = ab_clamp(asked_mps, -most_mps, most_mps);
    const double used_kg =
        fmin(ab_propellant_kg(truth->mass_kg, asked_mps, isp_s), truth->propellant_kg);
    truth->mass_kg -= used_kg;
    truth->propellant_kg -= used_kg;
    truth->score.propellant_kg += used_kg;
    truth->orbit = ab_burn(world->planet, &truth->orbit, delivered_mps);
    return delivered_mps;
}

static ab_air fly(const ab_world *world, ab_case *truth, int32_t number, ab_record *record) {
    ab_pass *pass = &record->pass;
    const ab_air air = ab_weather_next(world, truth, number);
    record->true_density_scale = air.density_scale;
    record->drag = (ab_drag){world->vehicle.area_m2 / truth->mass_kg,
                             world->vehicle.drag_coefficient, air.density_scale};
    ab_propagate_with(world->surrogate, world->planet, &record->drag, &truth->orbit, truth->time_s,
                      pass);
    truth->time_s += pass->duration_s;
    if (pass->status == AB_STATUS_OK)
        truth->orbit = pass->next;
    return air;
}

/* The lifetime rule, judged by flying a copy on with no burns, through the air it would meet. */
static bool would_decay(const ab_world *world, const ab_case *truth, const ab_record *record) {
    const double floor_km =
        world->planet->equatorial_radius_km + world->limits.lifetime_altitude_km;
    const double passes = world->limits.lifetime_s / record->pass.duration_s;
    const double drop_km = record->orbit.apoapsis_radius_km - truth->orbit.apoapsis_radius_km;
    if (truth->orbit.apoapsis_radius_km - floor_km > passes * (10 * fabs(drop_km) + 20))
        return false; /* not even at ten times this pass's drag */
    const double end_s = truth->time_s - record->pass.duration_s + world->limits.lifetime_s;
    ab_case copy = *truth;
    ab_record coasting = *record;
    for (int32_t ahead = 1; ahead <= MOST_LIFETIME_PASSES && copy.time_s <= end_s; ahead++) {
        if (coasting.pass.status != AB_STATUS_OK || copy.orbit.apoapsis_radius_km < floor_km)
            return true;
        fly(world, &copy, truth->score.passes + ahead, &coasting);
    }
    return false;
}

static int32_t burn_and_fly(const ab_world *world, ab_case *truth, const ab_decision *decision,
                            ab_record *record) {
    ab_score *score = &truth->score;
    const ab_orbit before = truth->orbit;
    const double delivered_mps = fire(world, truth, decision->delta_v_mps);
    if (decision->mode == AB_MODE_EXIT) {
        score->exit_delta_v_mps += fabs(delivered_mps);
        if (ab_lift_to_go_mps(world, truth) <=
            0) { /* or else it is still in the air, and flies on */
            const double error_km = before.apoapsis_radius_km - truth->briefing.target_radius_km;
            const bool near = fabs(error_km) <= truth->briefing.tolerance_km;
            score->outcome = near ? AB_OUTCOME_REACHED : AB_OUTCOME_MISSED;
            truth->orbit = before; /* a burn may swap the apses: score the one flown to */
            return 0;
        }
    } else if (delivered_mps != 0) {
        score->delta_v_mps += fabs(decision->delta_v_mps);
        score->lowering_delta_v_mps += fmax(-decision->delta_v_mps, 0);
    }
    if (truth->propellant_kg <= 0) {
        score->outcome = AB_OUTCOME_OUT_OF_PROPELLANT;
        return 0;
    }
    *record = (ab_record){.time_s = truth->time_s - truth->draws[AB_DRAW_EPOCH_J2000_S],
                          .orbit = before,
                          .delivered_delta_v_mps = delivered_mps,
                          .decision = *decision};
    const ab_air air = fly(world, truth, score->passes + 1, record);
    ab_score_pass(world, truth, &air, record);
    if (score->outcome == AB_OUTCOME_FLYING && world->limits.lifetime_s > 0 &&
        would_decay(world, truth, record))
        score->outcome = AB_OUTCOME_LIFETIME;
    ab_sense_drag(world, truth, record);
    return 1;
}

int32_t ab_world_step(const ab_world *world, ab_case *truth, const ab_decision *decision,
                      ab_record *record) {
    int32_t flew = 0;
    if (!isfinite(decision->delta_v_mps))
        truth->score.outcome = AB_OUTCOME_ERROR;
    else if (truth->orbit.apoapsis_radius_km < 0)
        capture(world, truth, decision->delta_v_mps);
    else
        flew = burn_and_fly(world, truth, decision, record);
    if (truth->score.outcome != AB_OUTCOME_FLYING)
        ab_score_end(world, truth);
    truth->score.days = (truth->time_s - truth->draws[AB_DRAW_EPOCH_J2000_S]) / 86400;
    if (truth->orbit.apoapsis_radius_km > 0)
        truth->score.apoapsis_error_km =
            truth->orbit.apoapsis_radius_km - truth->briefing.target_radius_km;
    ab_sense_orbit(world, truth);
    return flew;
}
