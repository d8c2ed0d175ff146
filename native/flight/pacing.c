/* Pacing: brake no faster than is needed to finish on a date, or at a local time of the node. */
#include "flight/guidance.h"

enum { LEGS = 12, HALVINGS = 12 };

static const double FLOWN_SHARE = 0.7;    /* typical heat rate flown / its limit */
static const double LIFETIME_SHARE = 0.7; /* drop flown / `ab_lifetime_drop_km` */
static const double PACE_HEADROOM = 1.3;  /* heat limit / the pace's heat rate */
static const double PACE_BAND = 0.4;      /* dead band around the pace, in ln(heat rate) */
static const double SLOWEST_PACE = 1e-3;  /* smallest fraction of the full braking rate */
/* Fractions of `finish_tolerance`. Pacing stops once the time left is under SURE_SHARE, and it aims
 * to finish EARLY_SHARE before the target. */
static const double SURE_SHARE = 0.6, EARLY_SHARE = 0.2;
static const double LONGEST_WAIT_S = 1000 * AB_DAY_S; /* span searched for conjunctions */
static const double PASSED_H = 2; /* up to this far past the target local time counts as late */

/* Returns the drift of the node's local time: J2 nodal regression less the mean Sun's motion. */
static double local_time_h_per_s(const ab_planet *planet, const ab_orbit *orbit) {
    const double far = orbit->apoapsis_radius_km, near = orbit->periapsis_radius_km;
    const double size = planet->gravity_radius_km * (far + near) / (2 * far * near);
    const double node_rad_s = -1.5 * AB_TURN_RAD / ab_period_s(planet, orbit) * planet->j2 * size *
                              size * cos(orbit->inclination_deg * AB_RAD_PER_DEG);
    return (node_rad_s - planet->mean_sun_rad_s) * (planet->spin_rad_s < 0 ? -24 : 24) /
           AB_TURN_RAD;
}

/* Returns sqrt(e / a), up to a constant. At a fixed heat rate, the time per km of apoapsis is
 * proportional to this, by vis-viva, Kepler's third law and the length of a pass. */
static double slowness(const ab_orbit *orbit) {
    const double span_km = orbit->apoapsis_radius_km + orbit->periapsis_radius_km;
    return sqrt(fmax(orbit->apoapsis_radius_km - orbit->periapsis_radius_km, 1)) / span_km;
}

/* Returns the mean inclination lost to the co-rotating atmosphere, down to `apoapsis_km`. */
static double tilt_lost_deg(const ab_planet *planet, const ab_orbit *now, double apoapsis_km) {
    const double near = now->periapsis_radius_km, far = now->apoapsis_radius_km;
    const double log_speeds = log(far * (apoapsis_km + near) / (apoapsis_km * (far + near))) / 2;
    const double speed_km_s = sqrt(2 * planet->mu_km3_s2 / near * far / (far + near));
    return planet->spin_rad_s * near / speed_km_s * sin(now->inclination_deg * AB_RAD_PER_DEG) *
           log_speeds / 2 / AB_RAD_PER_DEG;
}

/* The change in time (s) or node local time (h), whichever is targeted, during one leg. */
typedef struct {
    double free_run, living_run; /* at the heat limit; at the lifetime rule's limit */
} leg;

static double free_limit_w_cm2(const ab_prediction *prediction) {
    return fmin(prediction->risk_limit_w_cm2, prediction->corridor_top_w_cm2);
}

/* Splits the distance into legs, shortest near the target, where the node turns fastest. */
static void plan_legs(const ab_flight_config *config, const ab_flight_state *state, leg *legs) {
    const double s_per_km =
        state->prediction.pass.duration_s /
        ab_drop_at_heat_km(&state->prediction, free_limit_w_cm2(&state->prediction));
    ab_orbit orbit = state->orbit;
    for (int k = 0; k < LEGS; k++) {
        const double share = (k + 0.5) / LEGS, leg_km = ab_distance_km(state) * 2 * share / LEGS;
        orbit.apoapsis_radius_km =
            state->briefing.target_radius_km + ab_distance_km(state) * share * share;
        orbit.inclination_deg =
            state->orbit.inclination_deg -
            tilt_lost_deg(&config->planet, &state->orbit, orbit.apoapsis_radius_km);
        const double period_s = ab_period_s(&config->planet, &orbit);
        const double passes = config->limits.lifetime_s / period_s;
        const double rate =
            config->finish == AB_FINISH_AT_TIME ? 1 : local_time_h_per_s(&config->planet, &orbit);
        const double run_km = rate * leg_km / FLOWN_SHARE;
        legs[k] =
            (leg){run_km * s_per_km * slowness(&orbit) / slowness(&state->orbit),
                  passes > 0 ? run_km * period_s /
                                   (LIFETIME_SHARE * ab_lifetime_drop_km(config, &orbit, passes))
                             : 0};
    }
}

/* The walk-out is already slow, so pacing scales its braking rate by only share^(1/4). */
static double walk_out_share(double share) { return sqrt(sqrt(share)); }

/* Returns the advance in time or node local time over all legs, at `share` x full braking speed. */
static double clock_run(const leg *legs, double share) {
    const double lifetime_share = walk_out_share(share);
    double run = 0;
    for (int k = 0; k < LEGS; k++) {
        const double by_heat = legs[k].free_run / share,
                     by_lifetime = legs[k].living_run / lifetime_share;
        run += fabs(by_heat) > fabs(by_lifetime) ? by_heat : by_lifetime;
    }
    return run;
}

/* Returns the time (s) or node local time (h) left to the target, not counting conjunctions. */
static double clock_left(const ab_flight_config *config, const ab_flight_state *state,
                         double direction) {
    const ab_limits *limits = &config->limits;
    if (config->finish == AB_FINISH_AT_TIME)
        return config->finish_time_s - state->time_s -
               ab_paused_s(limits, state->time_s, config->finish_time_s);
    const double rate = local_time_h_per_s(&config->planet, &state->orbit);
    const double hours =
        direction * (config->finish_local_time_h -
                     ab_local_time_h(&config->planet, &state->orbit, state->time_s));
    const double left_h = remainder(hours + PASSED_H - 12, 24) + 12 - PASSED_H;
    const double h_per_s = fmax(direction * rate, 0);
    const double end_s = state->time_s + fmin(left_h / h_per_s, LONGEST_WAIT_S);
    return left_h - h_per_s * ab_paused_s(limits, state->time_s, end_s);
}

/* Returns the fraction of the full braking rate that finishes on time, by bisection. Returns 1 if
 * even the full rate is late, or if the target time or local time is already near. */
static double timely_share(const ab_flight_config *config, const ab_flight_state *state) {
    leg legs[LEGS];
    plan_legs(config, state, legs);
    const double direction = clock_run(legs, SLOWEST_PACE) < 0 ? -1 : 1;
    const double left = clock_left(config, state, direction), slack = config->finish_tolerance;
    double fast = 1, slow = SLOWEST_PACE;
    for (int halving = 0; halving < HALVINGS && left > SURE_SHARE * slack; halving++) {
        const double middle = sqrt(fast * slow);
        if (direction * clock_run(legs, middle) > left - EARLY_SHARE * slack)
            slow = middle;
        else
            fast = middle;
    }
    return fast;
}

/* Lowers the heat limit toward the heat rate that finishes on time (the pace). Sets `on_pace` if
 * the passes are within PACE_BAND of it; the band can be wide, as each apoapsis plans afresh. */
static void keep_pace(const ab_flight_config *config, ab_flight_state *state, int32_t passes) {
    ab_prediction *prediction = &state->prediction;
    const double share = timely_share(config, state);
    if (share == 1)
        return;
    const double timely = fmin(share * free_limit_w_cm2(prediction),
                               walk_out_share(share) * prediction->steady_limit_w_cm2);
    const double limit = prediction->heat_limit_w_cm2, heat = prediction->pass.peak_heat_rate_w_cm2;
    const double measurable = AB_MEASURABLE_DRAG_MPS * prediction->drop_km_per_mps /
                              ab_drop_at_heat_km(&state->prediction, 1);
    const double highest = ab_heat_at_altitude_w_cm2(prediction, ab_highest_km(config, state, 2));
    const double least = fmax(measurable, highest), mean = ab_sum_ahead(state, passes) / passes;
    const double pace = fmax(FLOWN_SHARE * timely, least / FLOWN_SHARE);
    state->on_pace = ab_within(heat, least, limit) && fabs(log(heat * mean / pace)) < PACE_BAND &&
                     !ab_in_terminal_phase(state, 0, pace);
    ab_tighten(prediction, PACE_HEADROOM * pace * exp(ab_worst_ahead(state, passes)) / mean,
               AB_REASON_EARLY);
    prediction->steady_limit_w_cm2 = prediction->heat_limit_w_cm2;
}

/* Sets the horizon of the multi-pass prediction, and slows the braking to meet any finish time. */
void ab_plan_pace(const ab_flight_config *config, ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    state->end_game = state->mode == AB_MODE_WALK_OUT ||
                      ab_in_terminal_phase(state, 0, prediction->heat_limit_w_cm2);
    state->on_pace = 0;
    const int32_t passes = ab_passes_to_burn(config, state);
    ab_look_ahead(config, state, prediction, passes - 1);
    if (config->finish != AB_FINISH_SOONEST && prediction->pass.drag_delta_v_mps > AB_NO_DRAG_MPS)
        keep_pace(config, state, passes);
    state->ahead.horizon = state->on_pace ? 1 : passes;
}
