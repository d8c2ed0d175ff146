/* Operational rules: the spacing of burns, the pause for solar conjunction, and when to exit. */
#include "flight/constraints.h"

enum { MOST_RETRIES = 3 }; /* of a trim or walk-in burn, at one apoapsis */

static const double EXIT_SHARE = 0.9;      /* of the tolerance, however well the orbit is known */
static const double PAUSE_LEAD_ORBITS = 2; /* so that Earth sees it leave the air */

/* On a command, when the moment for a burn has gone, and after repeated failures of the engine. */
bool ab_safety_burns_only(const ab_flight_config *config, const ab_flight_state *state) {
    const double late_s = AB_LATEST_BURN * ab_period_s(&config->planet, &state->orbit);
    return state->inhibited || state->skip_burn || state->burn_alarms >= MOST_RETRIES ||
           (ab_has_record(config) && state->now_s - state->time_s > late_s);
}

/* Whether a burn made now could not be measured. */
bool ab_burns_blind(const ab_flight_state *state) {
    return state->passes_without_drag > 0 ||
           (state->burn_alarms > 0 && state->navigator.unverified_km > 0);
}

/* The end-game and the walk-out are exempt from the time between burns, but not from a count of
 * passes. */
bool ab_may_trim(const ab_flight_config *config, const ab_flight_state *state) {
    const bool rested =
        fabs(state->time_s - state->last_burn_s) >= config->limits.seconds_between_burns;
    return !ab_safety_burns_only(config, state) &&
           state->passes_since_burn >= config->limits.passes_between_burns &&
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
    const double lead_s = PAUSE_LEAD_ORBITS * ab_period_s(&config->planet, &state->orbit);
    return ab_paused_s(&config->limits, state->time_s, state->time_s + lead_s) > 0;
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
