/* The decision from top to bottom: who proposes a burn, and who may overrule whom. */
#include "flight/parts.h"

#include <string.h>

/* A choice this little over the limit is overruled, but not held against the policy. */
static const double FORGIVEN_EXCESS = 1.1;

/* With no guard, one rash pass would use up the accepted chance, and the limit that a policy is
 * told would mean nothing after it. So there a pass counts for at most this share. */
static const double UNGUARDED_SHARE = 0.02;

static const double LONG_AGO_S = -1e11;
static const double WAITING_S = 3600; /* between looks for the first fix */

void ab_flight_start(const ab_flight_config *config, const ab_briefing *briefing,
                     ab_flight_state *state) {
    memset(state, 0, sizeof *state);
    state->briefing = *briefing;
    state->mode = config->capture_period_s > 0 ? AB_MODE_CAPTURE : AB_MODE_MAIN;
    state->last_burn_s = LONG_AGO_S;
    state->passes_since_burn = config->limits.passes_between_burns;
    ab_estimator_start(config, log(briefing->density_scale), &state->estimator);
}

void ab_flight_observe(const ab_flight_config *config, ab_flight_state *state,
                       const ab_sensors *sensors, float *policy_inputs) {
    const bool first = !state->has_prediction;
    state->events = state->events_to_report;
    state->events_to_report = 0;
    state->work_left = config->work_cap;
    memset(&state->ahead, 0, sizeof state->ahead);
    ab_navigate(config, state, sensors);
    if (ab_capped(state))
        state->navigator.confirmed = 0; /* the last pass was only guessed at */
    state->has_prediction =
        state->orbit.apoapsis_radius_km > 0; /* captured, and with a first fix */
    if (state->has_prediction) {
        ab_predict(config, state, 0, &state->prediction);
        state->flown = state->prediction;
        ab_keep_rules(config, state);
        ab_fill_features(config, state);
        if (first &&
            state->prediction.pass.periapsis_altitude_km > config->limits.highest_altitude_km)
            state->mode = AB_MODE_WALK_IN; /* it starts above the air */
    }
    for (int32_t input = 0; input < config->policy_input_count; input++)
        policy_inputs[input] = state->features[config->policy_inputs[input]];
}

/* Why the corridor law must fly in place of the policy, if it must. */
static ab_reason fallback_reason(const ab_flight_config *config, ab_flight_state *state,
                                 const float *scores) {
    if (scores == NULL)
        return config->policy_input_count > 0 ? AB_REASON_NO_POLICY : AB_REASON_NONE;
    if (!config->guard)
        return AB_REASON_NONE;
    if (state->distrusted)
        return AB_REASON_DISTRUSTED;
    if (!ab_inside_envelope(config, state))
        return AB_REASON_OUTSIDE_ENVELOPE;
    if (ab_usable(scores, config->action_count))
        return AB_REASON_NONE;
    ab_judge_policy(state, true);
    return AB_REASON_BAD_SCORES;
}

static void choose_action(const ab_flight_config *config, ab_flight_state *state,
                          const float *scores, ab_decision *decision) {
    float law_scores[AB_MAX_ACTIONS];
    decision->reason = (int32_t)fallback_reason(config, state, scores);
    const bool by_law = scores == NULL || decision->reason != AB_REASON_NONE;
    if (by_law)
        state->ahead.followed = 0; /* the fallback rests on nothing learned */
    ab_follow_by_theory(config, state);
    if (by_law) {
        ab_corridor_scores(config, state, law_scores);
        scores = law_scores;
    }
    decision->source = by_law ? AB_SOURCE_CORRIDOR : AB_SOURCE_POLICY;
    const int32_t proposed = ab_best(scores, config->action_count, NULL);
    decision->delta_v_mps = decision->proposed_delta_v_mps = config->actions_mps[proposed];
    if (!config->guard)
        return;

    ab_reason objections[AB_MAX_ACTIONS];
    ab_screen(config, state, objections);
    const int32_t flown = ab_best(scores, config->action_count, objections);
    decision->delta_v_mps = config->actions_mps[flown];
    if (flown != proposed && decision->reason == AB_REASON_NONE) {
        decision->source = AB_SOURCE_GUARD;
        decision->reason = (int32_t)objections[proposed];
    }
    const double excess =
        ab_worst_heat_w_cm2(config, state, proposed) / state->prediction.heat_limit_w_cm2;
    if (!by_law)
        ab_judge_policy(state, flown != proposed &&
                                   (excess > FORGIVEN_EXCESS || excess < AB_SHALLOWEST_SHARE));
}

/* Safe mode wins over an inhibit, which holds every other burn. */
static void propose_burn(const ab_flight_config *config, ab_flight_state *state,
                         const float *scores, ab_decision *decision) {
    decision->reason = (int32_t)ab_choose_mode(config, state);
    if (state->inhibited && state->mode != AB_MODE_SAFE) {
        decision->reason = AB_REASON_INHIBITED;
        return;
    }
    if (ab_braking(state)) {
        if (ab_has_choice(config, state))
            choose_action(config, state, scores, decision);
        else
            decision->reason = state->on_pace ? AB_REASON_EARLY : AB_REASON_BURN_SPACING;
        if (!ab_should_exit(state, decision->delta_v_mps))
            return;
        decision->source = AB_SOURCE_SEQUENCER;
        decision->reason = (int32_t)ab_begin_exit(state);
    }
    decision->delta_v_mps = ab_sequenced_burn_mps(config, state);
}

static void report(const ab_flight_config *config, const ab_flight_state *state,
                   ab_decision *decision) {
    const ab_prediction *flown = &state->flown;
    decision->mode = state->mode;
    decision->predicted_heat_rate_w_cm2 = flown->pass.peak_heat_rate_w_cm2;
    decision->predicted_apoapsis_km = flown->pass.next.apoapsis_radius_km;
    decision->heat_limit_w_cm2 = flown->heat_limit_w_cm2;
    decision->loss_chance = ab_loss_chance(config, state, flown);
    decision->density_scale = flown->density_scale;
    decision->density_sigma = flown->density_sigma;
    decision->roughness = sqrt(state->estimator.white_variance);
    decision->scale_height_km = flown->scale_height_km;
    decision->believed_apoapsis_radius_km = state->orbit.apoapsis_radius_km;
    decision->believed_periapsis_radius_km = state->orbit.periapsis_radius_km;
    decision->believed_inclination_deg = state->orbit.inclination_deg;
    decision->believed_raan_deg = state->orbit.raan_deg;
    decision->believed_aop_deg = state->orbit.aop_deg;
    decision->timing_sigma_s = flown->timing_sigma_s;
    decision->apoapsis_sigma_km = ab_apoapsis_sigma_km(state);
    decision->periapsis_sigma_km = ab_periapsis_sigma_km(state);
    decision->felt_burn_mps = state->felt.burn_mps;
    decision->felt_drag_mps = state->felt.drag_mps;
    decision->felt_drag_sigma_mps = state->felt.drag_sigma_mps;
    decision->felt_peak_mps2 = state->felt.peak_mps2;
    decision->felt_peak_sigma_mps2 = state->felt.peak_sigma_mps2;
    decision->felt_highest_mps2 = state->felt.highest_mps2;
}

void ab_flight_decide(const ab_flight_config *config, ab_flight_state *state, const float *scores,
                      ab_decision *decision) {
    *decision = (ab_decision){.source = AB_SOURCE_SEQUENCER, .mode = state->mode};
    if (state->has_prediction) {
        if (state->skip_burn)
            decision->reason = AB_REASON_INHIBITED;
        else if (!ab_can_time_a_burn(config, state)) {
            state->mode = AB_MODE_SAFE;
            decision->reason = AB_REASON_AWAITING_EARTH;
        } else {
            propose_burn(config, state, scores, decision);
            ab_check_burn(config, state, decision);
            ab_climb_if_capped(config, state, decision);
        }
        ab_schedule_pass(config, state, decision);
        report(config, state, decision);
        state->pass_risk = fmin(decision->loss_chance,
                                config->guard ? 1 : UNGUARDED_SHARE * config->limits.loss_chance);
    } else if (state->orbit.apoapsis_radius_km < 0) {
        decision->delta_v_mps = ab_sequenced_burn_mps(config, state);
        ab_schedule_capture(config, state, decision);
        state->mode = AB_MODE_WALK_IN; /* the main engine fires once; then it waits for a fix */
        state->orbit = (ab_orbit){0};
    } else {
        decision->reason = AB_REASON_AWAITING_EARTH;
        decision->wake_time_s = state->now_s + WAITING_S;
    }
    ab_round_commands(config, decision);
    if (ab_capped(state))
        ab_note(state, AB_EVENT_WORK_CAPPED);
    state->skip_burn = 0;
    decision->events = state->events;
}
