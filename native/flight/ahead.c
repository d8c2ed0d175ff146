/* The passes after the coming one.
 *
 * Gravity and the air's waves do much the same whatever the burn, so the integrator looks ahead
 * once, coarsely and in vacuum. What drag does depends on the burn. The surrogate follows that for
 * each. */
#include "flight/prediction.h"

/* ln(1.25). A larger correction of theory is cut to this, and with no burn is not believed. */
static const double MOST_CORRECTION = 0.223;
static const double NOTHING = 1e-30;
static const float DECAYED = 5; /* the rise of a course that comes to no further apoapsis */
static const float NO_CORRECTIONS[AB_SURROGATE_OUTPUTS] = {0};

/* Finds at least that many ratios, once in a decision: gravity moves the periapsis, and each pass
 * meets the waves at another longitude. */
void ab_look_ahead(const ab_flight_config *config, ab_flight_state *state,
                   const ab_prediction *prediction, int32_t passes) {
    if (passes <= state->ahead.known)
        return;
    const ab_planet *planet = &config->planet;
    const int32_t count = passes > config->lookahead_passes ? passes : config->lookahead_passes;
    const double log_scale = log(prediction->density_scale);
    const double drift_km = ab_drift_km(config, state).mean;
    ab_pass pass = prediction->pass;
    double time_s = state->time_s, log_ratio = 0;
    state->ahead.known = pass.status == AB_STATUS_OK ? count : 0;
    for (int32_t ahead = 1; ahead <= count; ahead++) { /* at most AB_MOST_PASSES_AHEAD */
        const ab_orbit orbit = pass.next;
        time_s += pass.duration_s;
        if (pass.status == AB_STATUS_OK)
            ab_propagate_within(planet, NULL, &orbit, time_s, &state->work_left, &pass);
        if (pass.status == AB_STATUS_OK) {
            const ab_site site = {pass.periapsis_altitude_km, 0,
                                  ab_periapsis_site(planet, &orbit, time_s).longitude_rad};
            const double deeper_km = prediction->pass.periapsis_altitude_km -
                                     pass.periapsis_altitude_km - ahead * drift_km;
            log_ratio = deeper_km / planet->scale_height_km - log_scale +
                        ab_estimator_mean(&config->estimator, &state->estimator, &site, ahead);
            /* Guidance will hold the drag near today's. It shortens the second half of the orbit,
             * by Kepler's third law. */
            const double span_km = orbit.apoapsis_radius_km + orbit.periapsis_radius_km;
            const double drop_km =
                fmin(prediction->drop_km, span_km / 2 - orbit.periapsis_radius_km);
            pass.next = ab_lowered(planet, &pass.next, drop_km);
            pass.duration_s *= 1 - 0.75 * drop_km / span_km;
        }
        state->ahead.log_ratios[ahead - 1] = (float)ab_clamp(log_ratio, -50, 50);
    }
}

/* Of ln(density), as a mean over `passes` whose middle is `passes_on` from now. */
double ab_sigma_ahead(const ab_flight_config *config, const ab_flight_state *state, int32_t passes,
                      double passes_on) {
    const double air = ab_estimator_mean_sigma(&state->estimator, passes);
    const double heights = passes_on / config->planet.scale_height_km;
    return sqrt(air * air + heights * heights * fmax(ab_drift_km(config, state).variance, 0));
}

/* ln(the highest heat rate of that many passes from the coming one on / its own) */
double ab_worst_ahead(const ab_flight_state *state, int32_t passes) {
    double worst = 0;
    for (int32_t pass = 1; pass < passes; pass++) /* at most AB_MOST_PASSES_AHEAD */
        worst = fmax(worst, (double)state->ahead.log_ratios[pass - 1]);
    return worst;
}

/* The heat rates of that many passes from the coming one on, over its own. */
double ab_sum_ahead(const ab_flight_state *state, int32_t passes) {
    double sum = 1;
    for (int32_t pass = 1; pass < passes; pass++) /* at most AB_MOST_PASSES_AHEAD */
        sum += exp((double)state->ahead.log_ratios[pass - 1]);
    return sum;
}

/* The angles stay as they are, since what their turning does is in the ratios. */
static ab_orbit orbit_on(const ab_flight_config *config, const ab_flight_state *state,
                         int32_t action) {
    const ab_ahead *ahead = &state->ahead;
    const ab_orbit burnt = ab_burn(&config->planet, &state->orbit, config->actions_mps[action]);
    ab_orbit orbit = ab_lowered(&config->planet, &burnt, (double)ahead->drop_km[action]);
    orbit.periapsis_radius_km -= (double)ahead->fall_km[action];
    return orbit;
}

static void encode(const ab_flight_config *config, ab_flight_state *state, int32_t action,
                   int32_t number, float *row) {
    if (number == 0)
        state->ahead.drop_km[action] = state->ahead.fall_km[action] = state->ahead.rise[action] = 0;
    const ab_orbit orbit = orbit_on(config, state, action);
    ab_surrogate_encode(&config->planet, &state->prediction.drag, &orbit, state->time_s, row);
}

static double guessed_altitude_km(const ab_flight_config *config, const ab_flight_state *state,
                                  double drop_km) {
    float row[AB_SURROGATE_INPUTS];
    const ab_orbit orbit = ab_lowered(&config->planet, &state->orbit, drop_km);
    ab_surrogate_encode(&config->planet, &state->prediction.drag, &orbit, state->time_s, row);
    return (double)row[AB_SURROGATE_INPUT_ALTITUDE_KM];
}

/* What every course shares at one pass, in ln(heat rate). */
typedef struct {
    int32_t number;
    double drift, margin;
} shared;

/* A rounder orbit dips lower over a flattened planet. The ratios have that for an even fall of the
 * apoapsis, and each course has its own. What is unknown of the mean density will last. */
static shared shared_at(const ab_flight_config *config, const ab_flight_state *state,
                        int32_t number) {
    if (number == 0)
        return (shared){0, 0, 0};
    const double dip_km = guessed_altitude_km(config, state, 0) -
                          guessed_altitude_km(config, state, number * state->prediction.drop_km);
    return (shared){number,
                    (double)state->ahead.log_ratios[number - 1] -
                        dip_km / config->planet.scale_height_km,
                    ab_sigma_ahead(config, state, AB_MOST_PASSES_AHEAD, number)};
}

/* One more pass. Only its ratio to the first is taken from the surrogate, and the first is the
 * integrator's. A course stops where the end-game would let it burn again. */
static void advance(const ab_flight_config *config, ab_flight_state *state, int32_t action,
                    const shared *all, const float *inputs, const float *outputs) {
    const ab_prediction *first = &state->prediction;
    ab_ahead *ahead = &state->ahead;
    if (all->number > 0 &&
        ab_in_end_game(state, (double)ahead->drop_km[action], first->heat_limit_w_cm2))
        return;
    float of_drag[AB_SURROGATE_OUTPUTS] = {0};
    for (int32_t at = 0; at <= AB_SURROGATE_OUTPUT_LOG_HEAT_RATE; at++)
        of_drag[at] = (float)ab_clamp((double)outputs[at], -MOST_CORRECTION, MOST_CORRECTION);
    const ab_orbit orbit = orbit_on(config, state, action);
    ab_pass pass;
    ab_surrogate_decode(&config->planet, &first->drag, &orbit, inputs, of_drag, &pass);
    if (pass.status != AB_STATUS_OK) {
        ahead->rise[action] = DECAYED;
        return;
    }
    const double drop_km = orbit.apoapsis_radius_km - pass.next.apoapsis_radius_km;
    const double heat = fmax(pass.peak_heat_rate_w_cm2, NOTHING);
    if (all->number == 0) {
        ahead->first_heat_w_cm2[action] = (float)heat;
        ahead->first_drop_km[action] = (float)fmax(drop_km, NOTHING);
    } else
        ahead->rise[action] = (float)fmax((double)ahead->rise[action],
                                          all->drift + all->margin +
                                              log(heat / (double)ahead->first_heat_w_cm2[action]));
    const double scale = first->drop_km * ab_drag_ratio(first, config->actions_mps[action]) *
                         exp(all->drift) / (double)ahead->first_drop_km[action];
    ahead->drop_km[action] += (float)(scale * drop_km);
    ahead->fall_km[action] +=
        (float)(scale * (orbit.periapsis_radius_km - pass.next.periapsis_radius_km));
}

static bool is_believable(const float *outputs) {
    return fabs((double)outputs[AB_SURROGATE_OUTPUT_LOG_DROP]) +
               fabs((double)outputs[AB_SURROGATE_OUTPUT_LOG_HEAT_RATE]) <=
           2 * MOST_CORRECTION;
}

int32_t ab_flight_follow(const ab_flight_config *config, ab_flight_state *state, float *inputs,
                         const float *outputs) {
    ab_ahead *ahead = &state->ahead;
    if (!ab_deciding(state) || ahead->horizon < 2 || ahead->followed > ahead->horizon)
        return 0;
    if (ahead->followed == 1 &&
        !is_believable(outputs + ab_no_burn(config) * AB_SURROGATE_OUTPUTS)) {
        ab_note(state, AB_EVENT_SURROGATE_DISAGREES);
        ahead->followed = 0;
        return 0;
    }
    const shared all = shared_at(config, state, ahead->followed > 0 ? ahead->followed - 1 : 0);
    for (int32_t action = 0; action < config->action_count; action++) {
        float *row = inputs + action * AB_SURROGATE_INPUTS;
        if (ahead->followed > 0)
            advance(config, state, action, &all, row, outputs + action * AB_SURROGATE_OUTPUTS);
        encode(config, state, action, ahead->followed, row);
    }
    ahead->followed++;
    return ahead->followed <= ahead->horizon;
}

/* Unless the surrogate has followed them to the end. */
void ab_follow_by_theory(const ab_flight_config *config, ab_flight_state *state) {
    ab_ahead *ahead = &state->ahead;
    if (ahead->horizon < 2 || ahead->followed > ahead->horizon)
        return;
    /* at most config->most_followed */
    for (int32_t number = 0; number < ahead->horizon; number++) {
        const shared all = shared_at(config, state, number);
        for (int32_t action = 0; action < config->action_count; action++) {
            float row[AB_SURROGATE_INPUTS];
            encode(config, state, action, number, row);
            advance(config, state, action, &all, row, NO_CORRECTIONS);
        }
    }
    ahead->followed = ahead->horizon + 1;
}

int32_t ab_no_burn(const ab_flight_config *config) {
    int32_t action = 0;
    while (config->actions_mps[action] < 0) /* at most config->action_count */
        action++;
    return action;
}

/* The burn that would make the coming pass as hot as the worst that this action must do for. With
 * no burn that is the coming pass alone, since the right to burn is kept. */
double ab_as_if_mps(const ab_flight_config *config, const ab_flight_state *state, int32_t action) {
    const double burn_mps = config->actions_mps[action];
    const double mps_a_height = state->prediction.scale_height_km / state->prediction.km_per_mps;
    return burn_mps == 0 ? 0 : burn_mps - mps_a_height * (double)state->ahead.rise[action];
}

double ab_worst_heat_w_cm2(const ab_flight_config *config, const ab_flight_state *state,
                           int32_t action) {
    const ab_prediction *prediction = &state->prediction;
    return prediction->pass.peak_heat_rate_w_cm2 *
           ab_drag_ratio(prediction, ab_as_if_mps(config, state, action));
}
