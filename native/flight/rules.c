/* Operational rules: the spacing of burns, the pause for solar conjunction, and when to exit. */
#include "flight/constraints.h"

static const double EXIT_SHARE = 0.9;      /* of the tolerance, however well the orbit is known */
static const double PAUSE_LEAD_ORBITS = 2; /* so that Earth sees it leave the air */

/* The end-game and the walk-out are exempt from the time between burns, but not from a count of
 * passes. */
bool ab_may_trim(const ab_flight_config *config, const ab_flight_state *state) {
    const bool rested =
        fabs(state->time_s - state->last_burn_s) >= config->limits.seconds_between_burns;
    return !state->inhibited && state->passes_since_burn >= config->limits.passes_between_burns &&
           (rested || state->end_game);
}

bool ab_has_choice(const ab_flight_config *config, const ab_flight_state *state) {
    return ab_may_trim(config, state) && !state->on_pace;
}

/* How many passes a burn made now must serve for. Beyond `most_followed`, a pop-up keeps the limit.
 */
int32_t ab_passes_to_burn(const ab_flight_config *config, const ab_flight_state *state) {
    const double spacing_s = state->end_game ? 0 : config->limits.seconds_between_burns;
    const double passes = fmax(config->limits.passes_between_burns,
                               ceil(spacing_s / fmax(state->prediction.pass.duration_s, 1)));
    return ab_may_trim(config, state) ? (int32_t)ab_clamp(passes, 1, config->most_followed) : 1;
}

bool ab_in_pause(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_limits *limits = &config->limits;
    const double lead_s = PAUSE_LEAD_ORBITS * ab_period_s(&config->planet, &state->orbit);
    return limits->pause_end_s > limits->pause_start_s &&
           ab_within(state->time_s, limits->pause_start_s - lead_s, limits->pause_end_s);
}

/* The part of the tolerance that navigation leaves. */
double ab_sure_tolerance_km(const ab_flight_state *state) {
    return fmax(state->briefing.tolerance_km - AB_NAVIGATION_SIGMAS * ab_apoapsis_sigma_km(state),
                0);
}

/* At or below the target; or within tolerance, and nearer than the next pass would leave it. */
bool ab_should_exit(const ab_flight_state *state, double burn_mps) {
    const double distance_km = ab_distance_km(state);
    return distance_km <= 0 || (state->navigator.confirmed &&
                                distance_km <= EXIT_SHARE * state->briefing.tolerance_km &&
                                distance_km <= ab_sure_tolerance_km(state) &&
                                2 * distance_km < ab_drop_km(&state->prediction, burn_mps));
}
