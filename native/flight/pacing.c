/* Pacing: fly no faster than is needed to finish on a date, or at a local time of the node. */
#include "flight/guidance.h"

enum { LEGS = 12, HALVINGS = 12 };

static const double FLOWN_SHARE = 0.7;    /* of a limit: where guidance flies under it */
static const double LIFETIME_SHARE = 0.7; /* of the lifetime rule's drop, that its margin leaves */
static const double PACE_HEADROOM = 1.3;  /* of the limit that a burn is then chosen by */
static const double PACE_BAND = 0.4;      /* of ln(heat rate), either side */
static const double SLOWEST_PACE = 1e-3;  /* of full speed */
static const double SURE_SHARE = 0.6,
                    EARLY_SHARE = 0.2; /* of the tolerance, since lost time cannot be made up */
static const double LONGEST_WAIT_S = 1000 * AB_DAY_S; /* for a local time, in counting pauses */
static const double PASSED_H = 2; /* a local time gone by so lately is not waited for a whole day */

/* J2 turns the node, and the mean Sun moves on. */
static double local_time_h_per_s(const ab_planet *planet, const ab_orbit *orbit) {
    const double far = orbit->apoapsis_radius_km, near = orbit->periapsis_radius_km;
    const double size = planet->gravity_radius_km * (far + near) / (2 * far * near);
    const double node_rad_s = -1.5 * AB_TURN_RAD / ab_period_s(planet, orbit) * planet->j2 * size *
                              size * cos(orbit->inclination_deg * AB_RAD_PER_DEG);
    return (node_rad_s - planet->mean_sun_rad_s) * (planet->spin_rad_s < 0 ? -24 : 24) /
           AB_TURN_RAD;
}

/* At one heat rate, a kilometre of apoapsis takes a time that goes as sqrt(e / a): by vis-viva,
 * Kepler's third law, and the length of a pass. */
static double slowness(const ab_orbit *orbit) {
    const double span_km = orbit->apoapsis_radius_km + orbit->periapsis_radius_km;
    return sqrt(fmax(orbit->apoapsis_radius_km - orbit->periapsis_radius_km, 1)) / span_km;
}

/* Air that turns with the planet drags an orbit toward the equator, by this much on average over
 * the latitudes of periapsis, on the way down to that apoapsis. */
static double tilt_lost_deg(const ab_planet *planet, const ab_orbit *now, double apoapsis_km) {
    const double near = now->periapsis_radius_km, far = now->apoapsis_radius_km;
    const double log_speeds = log(far * (apoapsis_km + near) / (apoapsis_km * (far + near))) / 2;
    const double speed_km_s = sqrt(2 * planet->mu_km3_s2 / near * far / (far + near));
    return planet->spin_rad_s * near / speed_km_s * sin(now->inclination_deg * AB_RAD_PER_DEG) *
           log_speeds / 2 / AB_RAD_PER_DEG;
}

/* Part of the way down, and how far a clock runs on it: the time, or the local time of the node. */
typedef struct {
    double free_run, living_run; /* at the limit on heat, and at the lifetime rule's */
} leg;

static double free_limit_w_cm2(const ab_prediction *prediction) {
    return fmin(prediction->risk_limit_w_cm2, prediction->corridor_top_w_cm2);
}

/* The legs shorten toward the target, where the node turns fastest. */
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

/* The walk-out is slow already, so it gives up little: just enough to correct its own pace. */
static double walk_out_share(double share) { return sqrt(sqrt(share)); }

/* At that share of full speed. */
static double clock_run(const leg *legs, double share) {
    const double living_share = walk_out_share(share);
    double run = 0;
    for (int k = 0; k < LEGS; k++) {
        const double freely = legs[k].free_run / share, living = legs[k].living_run / living_share;
        run += fabs(freely) > fabs(living) ? freely : living;
    }
    return run;
}

/* How far the clock has still to run while braking, in the direction that it runs. */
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

/* Of full speed, to finish on time: by bisection. It is 1 if that is too late, or if the clock is
 * within its tolerance already. */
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

/* The pace lowers the limit that burns are chosen by. As it is found anew at each apoapsis it need
 * be kept only loosely, and while it is, no burn is called for until the last few passes. */
static void keep_pace(const ab_flight_config *config, ab_flight_state *state, int32_t passes) {
    ab_prediction *prediction = &state->prediction;
    const double share = timely_share(config, state);
    if (share == 1)
        return;
    const double timely = fmin(share * free_limit_w_cm2(prediction),
                               walk_out_share(share) * prediction->steady_limit_w_cm2);
    const double limit = prediction->heat_limit_w_cm2, heat = prediction->pass.peak_heat_rate_w_cm2;
    const double felt =
        AB_FELT_DRAG_MPS * prediction->drop_km_per_mps / ab_drop_at_heat_km(&state->prediction, 1);
    const double highest = ab_heat_at_altitude_w_cm2(prediction, ab_highest_km(config, state, 2));
    const double least = fmax(felt, highest), mean = ab_sum_ahead(state, passes) / passes;
    const double pace = fmax(FLOWN_SHARE * timely, least / FLOWN_SHARE);
    state->on_pace = ab_within(heat, least, limit) && fabs(log(heat * mean / pace)) < PACE_BAND &&
                     !ab_in_end_game(state, 0, pace);
    ab_tighten(prediction, PACE_HEADROOM * pace * exp(ab_worst_ahead(state, passes)) / mean,
               AB_REASON_EARLY);
    prediction->steady_limit_w_cm2 = prediction->heat_limit_w_cm2;
}

/* Sets how far ahead the next burn is chosen for, and lowers the heat limit to the pace. */
void ab_plan_pace(const ab_flight_config *config, ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    state->end_game =
        state->mode == AB_MODE_WALK_OUT || ab_in_end_game(state, 0, prediction->heat_limit_w_cm2);
    state->on_pace = 0;
    const int32_t passes = ab_passes_to_burn(config, state);
    ab_look_ahead(config, state, prediction, passes - 1);
    if (config->finish != AB_FINISH_SOONEST && prediction->pass.drag_delta_v_mps > AB_NO_DRAG_MPS)
        keep_pace(config, state, passes);
    state->ahead.horizon = state->on_pace ? 1 : passes;
}
