/* Operational rules: the spacing of burns, the pause for solar conjunction, and when to exit. */
#include "flight/constraints.h"

enum { MOST_ATTEMPTS = 3 }; /* of a trim or walk-in burn at one apoapsis, counting the first */

static const double EXIT_SHARE = 0.9;      /* largest early-exit error / the target's tolerance */
static const double PAUSE_LEAD_ORBITS = 2; /* climb this early, before contact is lost */

/* Whether trims are barred: by command, by a late call, or by too many burns at this apoapsis. */
bool ab_safety_burns_only(const ab_flight_config *config, const ab_flight_state *state) {
    const double late_s = AB_LATEST_BURN * ab_period_s(&config->planet, &state->orbit);
    return state->inhibited || state->skip_burn || state->burn_alarms >= MOST_ATTEMPTS ||
           (ab_has_record(config) && state->now_s - state->time_s > late_s);
}

/* Whether a burn made now could not be measured. */
bool ab_burns_blind(const ab_flight_state *state) {
    return state->passes_without_drag > 0 ||
           (state->burn_alarms > 0 && state->navigator.unverified_km > 0);
}

/* Whether a trim is allowed. Terminal targeting and walk-out ignore `seconds_between_burns`. */
bool ab_may_trim(const ab_flight_config *config, const ab_flight_state *state) {
    const bool rested =
        fabs(state->time_s - state->last_burn_s) >= config->limits.seconds_between_burns;
    return !ab_safety_burns_only(config, state) &&
           state->passes_since_burn >= config->limits.passes_between_burns &&
           (rested || state->end_game);
}

/* Whether steering alone will bring the coming pass to the target, or to the last pass's start. */
bool ab_steers_to_target(const ab_flight_state *state) {
    const ab_prediction *prediction = &state->prediction;
    return prediction->steering.stop_mps > 0 &&
           prediction->steering.stop_mps < prediction->steering.face_on_mps &&
           prediction->pass.peak_heat_rate_w_cm2 <= prediction->heat_limit_w_cm2;
}

static bool policy_plans(const ab_flight_config *config) {
    bool plans = false;
    for (int32_t aim = 0; aim < AB_MAX_ACTIONS; aim++)
        plans |= config->policy_last_shares[aim] > 0;
    return plans;
}

/* Whether guidance is asked. Once steering alone is enough, only a policy that plans is asked. */
bool ab_has_choice(const ab_flight_config *config, const ab_flight_state *state) {
    return ab_may_trim(config, state) && !state->on_pace &&
           (!ab_steers_to_target(state) || policy_plans(config));
}

/* Returns the passes until the next trim is allowed, up to `most_followed`; 1 if none is now. */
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

/* Returns the target's tolerance less the navigation margin on the apoapsis. */
double ab_sure_tolerance_km(const ab_flight_state *state) {
    return fmax(state->briefing.tolerance_km - AB_NAVIGATION_SIGMAS * ab_apoapsis_sigma_km(state),
                0);
}

/* Whether to exit: at or below the target, or in tolerance and nearer than after another pass. */
bool ab_should_exit(const ab_flight_state *state, double burn_mps) {
    const double distance_km = ab_distance_km(state);
    return distance_km <= 0 || (state->navigator.confirmed &&
                                distance_km <= EXIT_SHARE * state->briefing.tolerance_km &&
                                distance_km <= ab_sure_tolerance_km(state) &&
                                2 * distance_km < ab_drop_km(&state->prediction, burn_mps));
}
