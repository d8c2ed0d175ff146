/* Many spacecraft stepped together, the flight side and the world joined with no link between. */
#ifndef AB_FLEET_H
#define AB_FLEET_H

#include "flight/model.h"
#include "truth/world.h"

typedef struct {
    ab_case truth;
    ab_flight_state flight;
    ab_record record;   /* of the last pass */
    uint64_t number;    /* of the case */
    int32_t randomised; /* whether it flies in the randomised world */
} ab_member;

/* What one step cost one member. */
typedef struct {
    double days, delta_v_mps, lowering_delta_v_mps, expected_hot_passes, expected_losses;
    double expected_overshoots;
    double heat_rate_w_cm2, chosen_mps; /* of its first pass */
    double apoapsis_km, next_apoapsis_km, target_radius_km;
    double period_days; /* of its first pass */
    /* Over its passes: the period times the predicted heat rate over the steady limit, and the
     * period times the chance of a loss over an even share of it. */
    double braking_days, risking_days;
    int32_t passes, case_passes, burns, outcome;
} ab_transition;

/* Each array has `steps` rows for the first member, then as many for the next. */
typedef struct {
    const ab_network *policy;
    int32_t steps, masked; /* whether only what the guard would pass is drawn */
    const float *draws;    /* in [0, 1) */
    float *inputs;
    uint8_t *allowed;
    int32_t *choices;
    float *chances; /* that each choice had */
    ab_transition *transitions;
} ab_rollout;

typedef struct {
    const ab_world *world, *randomised_world;
    const ab_flight_config *config;
} ab_mission;

/* Every array has a row for each member. All the missions' policies take and give as many numbers.
 */
typedef struct {
    const ab_mission *missions;
    int32_t skips; /* whether a step goes on over the passes on which there is no choice */
    uint64_t seed;
    uint64_t stride; /* when a case ends, its member starts the one so far on, or with 0 rests */
    double randomised_share, storm_chance; /* of all cases, and of a randomised one */
    ab_member *members;
    float *inputs;       /* the policy's, for the coming decision */
    uint8_t *allowed;    /* the policy's outputs whose burns the guard would pass */
    float *final_inputs; /* the last of the case that has just ended */
    ab_score *scores;    /* of the case that last ended */
    ab_transition *transitions;
} ab_fleet;

/* Start member `index` on case `number`. */
void ab_fleet_start(const ab_fleet *fleet, int32_t index, uint64_t number);

/* Step members `first` to `last` - 1 on a row of a policy's `outputs` each, or on the corridor law
 * if NULL. */
void ab_fleet_step(const ab_fleet *fleet, int32_t first, int32_t last, const float *outputs);

/* Step them again and again, each time on an output that is drawn from the policy's softmax. */
void ab_fleet_roll(const ab_fleet *fleet, int32_t first, int32_t last, const ab_rollout *rollout);

/* Fly one case from its start to its end, with no faults and no commands. With `networks` NULL the
 * corridor law flies, and with `briefing` NULL the flight software is given the case's own.
 * `records` is NULL, or has room for `max_passes`. */
ab_score ab_fly_case(const ab_world *world, const ab_flight_config *config,
                     const ab_networks *networks, const ab_briefing *briefing, uint64_t seed,
                     uint64_t number, ab_record *records);

#endif
