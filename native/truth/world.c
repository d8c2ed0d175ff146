/* One step of the truth: the burn as the engine delivers it, then the pass. */
#include "truth/parts.h"

#include <string.h>

enum { MOST_LIFETIME_PASSES = 64 };

static const double FIRST_WAKING_S = 600; /* before the apoapsis of the first fix */

static void draw_start(const ab_world *world, ab_case *truth) {
    double *draws = truth->draws;
    for (int draw = 0; draw < AB_DRAWS; draw++) {
        const ab_range *range = &world->ranges[draw];
        draws[draw] = range->low + (range->high - range->low) *
                                       ab_uniform(truth->key, 0, AB_CHANNEL_START + draw);
    }
    draws[AB_DRAW_DRAG_SCALE] *=
        exp(ab_normal(truth->key, 0, AB_CHANNEL_DRAG_SCALE, world->drag_scale_sigma));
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
    truth->score.peak_panel_temperature_c =
        ab_panel_peak_c(&world->vehicle.panel, &(ab_heating){0}, 1);
    truth->key = ab_case_key(seed, number);
    truth->faults.storm_start_s = -1;
    draw_start(world, truth);
    ab_weather_start(world, truth);
    ab_draw_gravity(world, truth);
    ab_accelerometer_start(world, truth);
    truth->score.apoapsis_error_km =
        truth->orbit.apoapsis_radius_km - truth->briefing.target_radius_km;
    const double speed = world->excess_speed_km_s;
    if (speed > 0)
        truth->orbit.apoapsis_radius_km =
            -2 * world->planet->mu_km3_s2 / (speed * speed) - truth->orbit.periapsis_radius_km;
    ab_send_fix(world, truth, &truth->orbit, truth->time_s, AB_FIX_KIND_CURRENT);
    truth->sensors.time_s =
        truth->last_fix.apoapsis_time_s - ab_keeps_own_schedule(world) * FIRST_WAKING_S;
    truth->sensors.propellant_kg = truth->propellant_kg;
}

/* A drag coefficient that is higher than believed drags as more area would, and heats no more. */
static ab_drag drag_of(const ab_world *world, const ab_case *truth, const ab_air *air) {
    return (ab_drag){truth->draws[AB_DRAW_DRAG_SCALE] * world->vehicle.area_m2 / truth->mass_kg,
                     world->vehicle.drag_coefficient, air->density_scale};
}

/* The lifetime rule, judged by flying on with no burns, through the air that it would meet. */
static bool would_decay(const ab_world *world, const ab_planet *planet, const ab_case *truth,
                        const ab_record *record) {
    const double floor_km = planet->equatorial_radius_km + world->limits.lifetime_altitude_km;
    const double passes = world->limits.lifetime_s / record->pass.duration_s;
    const double drop_km = record->orbit.apoapsis_radius_km - truth->orbit.apoapsis_radius_km;
    if (truth->orbit.apoapsis_radius_km - floor_km > passes * (10 * fabs(drop_km) + 20))
        return false; /* not even at ten times this pass's drag */
    const double end_s = truth->time_s - record->pass.duration_s + world->limits.lifetime_s;
    ab_weather weather = truth->weather;
    ab_pass pass = record->pass;
    double time_s = truth->time_s;
    for (int32_t ahead = 1; ahead <= MOST_LIFETIME_PASSES && time_s <= end_s; ahead++) {
        const ab_orbit orbit = pass.next;
        if (pass.status != AB_STATUS_OK || orbit.apoapsis_radius_km < floor_km)
            return true;
        ab_air air;
        ab_weather_next(world, truth, &orbit, time_s, truth->score.passes + ahead, &weather, &air);
        const ab_drag drag = drag_of(world, truth, &air);
        ab_propagate_with(world->surrogate, planet, &drag, &orbit, time_s, &pass);
        time_s += pass.duration_s;
    }
    return false;
}

static void fly(const ab_world *world, ab_case *truth, ab_record *record) {
    const ab_planet planet = ab_case_planet(world, truth);
    const double start_s = truth->time_s;
    ab_pass *pass = &record->pass;
    ab_air air;
    ab_samples samples;
    samples.count = 0;
    ab_weather_next(world, truth, &truth->orbit, start_s, truth->score.passes + 1, &truth->weather,
                    &air);
    record->true_density_scale = air.density_scale;
    record->drag = drag_of(world, truth, &air);
    if (world->sampled) {
        ab_sample_pass(&planet, &record->drag, &air.structure, &truth->orbit, start_s, pass,
                       &samples);
        record->drag.density_scale *= samples.drag_ratio;
    } else
        ab_propagate_with(world->surrogate, &planet, &record->drag, &truth->orbit, start_s, pass);
    if (ab_keeps_own_schedule(world))
        record->timing_error_s = start_s + pass->periapsis_s - record->decision.periapsis_time_s;
    truth->time_s += pass->duration_s;
    if (pass->status == AB_STATUS_OK)
        truth->orbit = pass->next;
    ab_score_pass(world, truth, &air, &samples, record);
    if (truth->score.outcome == AB_OUTCOME_FLYING && world->limits.lifetime_s > 0 &&
        would_decay(world, &planet, truth, record))
        truth->score.outcome = AB_OUTCOME_LIFETIME;
    ab_sense_drag(world, truth, record, &samples);
}

/* Returns whether the case goes on. */
static bool score_burn(const ab_world *world, ab_case *truth, const ab_decision *decision,
                       const ab_orbit *before, double delivered_mps) {
    ab_score *score = &truth->score;
    if (decision->mode == AB_MODE_EXIT) {
        score->exit_delta_v_mps += fabs(delivered_mps);
        if (ab_lift_to_go_mps(world, truth) <=
            0) { /* or else it is still in the air, and flies on */
            const double error_km = before->apoapsis_radius_km - truth->briefing.target_radius_km;
            const bool near = fabs(error_km) <= truth->briefing.tolerance_km;
            truth->orbit = *before; /* a burn may swap the apses: score the one flown to */
            score->outcome =
                near && ab_is_on_time(world, truth) ? AB_OUTCOME_REACHED : AB_OUTCOME_MISSED;
            return false;
        }
    } else if (delivered_mps != 0) {
        score->delta_v_mps += fabs(decision->delta_v_mps);
        score->lowering_delta_v_mps += fmax(-decision->delta_v_mps, 0);
    }
    if (truth->propellant_kg <= 0)
        score->outcome = AB_OUTCOME_OUT_OF_PROPELLANT;
    return score->outcome == AB_OUTCOME_FLYING;
}

static int32_t burn_and_fly(const ab_world *world, ab_case *truth, const ab_decision *decision,
                            ab_record *record) {
    const ab_orbit before = truth->orbit;
    const double before_s = truth->time_s, delivered_mps = ab_fire(world, truth, decision);
    if (!score_burn(world, truth, decision, &before, delivered_mps))
        return 0;
    if (decision->delta_v_mps != 0) {
        const double off_mps = ab_sense_burn(world, truth, delivered_mps) - decision->delta_v_mps;
        if (ab_keeps_own_schedule(world) && decision->burn_tolerance_mps > 0 &&
            fabs(off_mps) > decision->burn_tolerance_mps) {
            truth->alarm_events |= decision->events;
            truth->alarm_delta_v_mps += delivered_mps;
            truth->sensors.burn_alarm = 1;
            truth->sensors.time_s = decision->burn_time_s + AB_BURN_WINDOW_S;
            return 0;
        }
    }
    *record = (ab_record){.time_s = before_s - truth->draws[AB_DRAW_EPOCH_J2000_S],
                          .orbit = before,
                          .delivered_delta_v_mps = delivered_mps,
                          .alarm_delta_v_mps = truth->alarm_delta_v_mps,
                          .decision = *decision};
    record->decision.events |= truth->alarm_events;
    truth->alarm_delta_v_mps = truth->alarm_events = 0;
    fly(world, truth, record);
    truth->score.days_alone =
        fmax(truth->score.days_alone, (truth->time_s - truth->last_fix_s) / AB_DAY_S);
    if (ab_fix_is_due(world, truth)) {
        if (world->errors.late_fix)
            ab_send_fix(world, truth, &before, before_s, AB_FIX_KIND_LATE);
        else
            ab_send_fix(world, truth, &truth->orbit, truth->time_s, AB_FIX_KIND_CURRENT);
    }
    return 1;
}

int32_t ab_world_step(const ab_world *world, ab_case *truth, const ab_decision *decision,
                      ab_record *record) {
    ab_sensors *sensors = &truth->sensors;
    int32_t flew = 0;
    sensors->fix = (ab_fix){0};
    sensors->fix_kind = AB_FIX_KIND_NONE;
    sensors->burn_alarm = 0;
    if (!isfinite(decision->delta_v_mps + decision->burn_time_s + decision->periapsis_time_s +
                  decision->drag_start_s + decision->drag_end_s + decision->wake_time_s))
        truth->score.outcome = AB_OUTCOME_ERROR;
    else if (truth->orbit.apoapsis_radius_km < 0) {
        ab_capture(world, truth, decision->delta_v_mps);
        ab_send_fix(world, truth, &truth->orbit, truth->time_s, AB_FIX_KIND_CURRENT);
    } else
        flew = burn_and_fly(world, truth, decision, record);
    if (truth->score.outcome != AB_OUTCOME_FLYING)
        ab_score_end(world, truth);
    truth->score.days = (truth->time_s - truth->draws[AB_DRAW_EPOCH_J2000_S]) / AB_DAY_S;
    if (truth->orbit.apoapsis_radius_km > 0)
        truth->score.apoapsis_error_km =
            truth->orbit.apoapsis_radius_km - truth->briefing.target_radius_km;
    if (!sensors->burn_alarm)
        sensors->time_s = ab_keeps_own_schedule(world) ? decision->wake_time_s : truth->time_s;
    sensors->propellant_kg = truth->propellant_kg;
    return flew;
}
