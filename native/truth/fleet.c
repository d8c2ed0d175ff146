/* The same calls that the executive and the simulator make over the link, in a loop. */
#include "truth/fleet.h"

#include "truth/parts.h"

#include <string.h>

static const double STORM_WINDOW_S = 14 * 86400;

static const ab_world *world_of(const ab_fleet *fleet, int32_t index) {
    const ab_mission *mission = &fleet->missions[index];
    return fleet->members[index].randomised ? mission->randomised_world : mission->world;
}

static float *row(float *table, const ab_fleet *fleet, int32_t index) {
    return table + (size_t)index * (size_t)fleet->missions->config->policy_input_count;
}

static void observe(const ab_fleet *fleet, int32_t index) {
    const ab_flight_config *config = fleet->missions[index].config;
    ab_member *member = &fleet->members[index];
    ab_flight_observe(config, &member->flight, &member->truth.sensors,
                      row(fleet->inputs, fleet, index), NULL);
    ab_screening screening = {{0}, {AB_REASON_NONE}};
    if (member->flight.has_prediction)
        ab_screen(config, &member->flight, NULL, NULL, &screening);
    uint8_t *allowed = fleet->allowed + (size_t)index * (size_t)config->action_count;
    for (int32_t action = 0; action < config->action_count; action++)
        allowed[action] = screening.objection[action] == AB_REASON_NONE;
}

void ab_fleet_start(const ab_fleet *fleet, int32_t index, uint64_t number) {
    ab_member *member = &fleet->members[index];
    const uint64_t key = ab_case_key(fleet->seed, number);
    member->number = number;
    member->randomised = ab_uniform(key, 0, AB_CHANNEL_RANDOMISED) < fleet->randomised_share;
    ab_world_start(world_of(fleet, index), fleet->seed, number, &member->truth);
    if (member->randomised && ab_uniform(key, 0, AB_CHANNEL_STORM) < fleet->storm_chance)
        member->truth.faults.storm_start_s =
            STORM_WINDOW_S * ab_uniform(key, 0, AB_CHANNEL_STORM_START);
    ab_flight_start(fleet->missions[index].config, &member->truth.briefing, &member->flight);
    observe(fleet, index);
}

/* Returns whether a pass was flown. */
static bool fly(const ab_fleet *fleet, int32_t index, const float *scores) {
    ab_member *member = &fleet->members[index];
    ab_decision decision;
    ab_flight_decide(fleet->missions[index].config, &member->flight, scores, NULL, NULL, &decision);
    const bool flew =
        ab_world_step(world_of(fleet, index), &member->truth, &decision, &member->record);
    if (flew || member->truth.score.outcome == AB_OUTCOME_FLYING)
        observe(fleet, index);
    return flew;
}

static void step(const ab_fleet *fleet, int32_t index, const float *scores) {
    const ab_flight_config *config = fleet->missions[index].config;
    ab_member *member = &fleet->members[index];
    const ab_score before = member->truth.score, *after = &member->truth.score;
    const double target_km = member->truth.briefing.target_radius_km;
    const double heat_rate_w_cm2 =
        fly(fleet, index, scores) ? member->record.pass.peak_heat_rate_w_cm2 : 0;
    const double chosen_mps = member->record.decision.delta_v_mps;
    const int32_t source = member->record.decision.source;
    while (fleet->skips && after->outcome == AB_OUTCOME_FLYING &&
           !(ab_braking(&member->flight) && ab_may_trim(config, &member->flight)))
        fly(fleet, index, NULL);
    fleet->transitions[index] = (ab_transition){
        .days = after->days - before.days,
        .delta_v_mps = after->delta_v_mps - before.delta_v_mps,
        .lowering_delta_v_mps = after->lowering_delta_v_mps - before.lowering_delta_v_mps,
        .expected_hot_passes = after->expected_hot_passes - before.expected_hot_passes,
        .expected_losses = after->expected_losses - before.expected_losses,
        .expected_overshoots = after->expected_overshoots - before.expected_overshoots,
        .heat_rate_w_cm2 = heat_rate_w_cm2,
        .chosen_mps = chosen_mps,
        .apoapsis_km = target_km + before.apoapsis_error_km,
        .next_apoapsis_km = target_km + after->apoapsis_error_km,
        .target_radius_km = target_km,
        .burns = after->burns - before.burns,
        .source = source,
        .outcome = after->outcome};
    if (after->outcome == AB_OUTCOME_FLYING)
        return;
    fleet->scores[index] = *after;
    memcpy(row(fleet->final_inputs, fleet, index), row(fleet->inputs, fleet, index),
           sizeof(float) * (size_t)config->policy_input_count);
    if (fleet->stride > 0)
        ab_fleet_start(fleet, index, member->number + fleet->stride);
}

void ab_fleet_step(const ab_fleet *fleet, int32_t first, int32_t last, const float *scores) {
    const size_t count = (size_t)fleet->missions->config->action_count;
    for (int32_t index = first; index < last; index++)
        if (fleet->members[index].truth.score.outcome == AB_OUTCOME_FLYING)
            step(fleet, index, scores == NULL ? NULL : scores + (size_t)index * count);
}

ab_score ab_fly_case(const ab_world *world, const ab_flight_config *config,
                     const ab_networks *networks, const ab_briefing *briefing, uint64_t seed,
                     uint64_t number) {
    ab_case truth;
    ab_flight_state flight;
    ab_world_start(world, seed, number, &truth);
    ab_flight_start(config, briefing != NULL ? briefing : &truth.briefing, &flight);
    while (truth.score.outcome == AB_OUTCOME_FLYING) {
        ab_decision decision;
        ab_record record;
        ab_model_decide(config, &flight, networks, &truth.sensors, &decision);
        ab_world_step(world, &truth, &decision, &record);
    }
    return truth.score;
}
