/* Guidance: the burn that the policy, the corridor law or the walk-in asks for. */
#ifndef AB_GUIDANCE_H
#define AB_GUIDANCE_H

#include "flight/constraints.h"

/* features.c */
void ab_fill_features(const ab_flight_config *config, ab_flight_state *state);
bool ab_inside_envelope(const ab_flight_config *config, const ab_flight_state *state);

/* pacing.c */
void ab_plan_pace(const ab_flight_config *config, ab_flight_state *state);

/* scores.c */
void ab_score_aim(const ab_flight_config *config, const ab_flight_state *state, double aim_w_cm2,
                  float *scores);
void ab_score_output(const ab_flight_config *config, const ab_flight_state *state, int32_t output,
                     float *scores);
bool ab_usable(const float *scores, int32_t count);
int32_t ab_best(const float *scores, int32_t count, const ab_reason *objections);

/* corridor.c */
double ab_corridor_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state,
                             bool *end_game);
void ab_corridor_scores(const ab_flight_config *config, const ab_flight_state *state,
                        float *scores);

/* trim.c */
void ab_choose_trim(const ab_flight_config *config, ab_flight_state *state, const float *scores,
                    ab_decision *decision);

/* walk_in.c */
double ab_aim_w_cm2(const ab_flight_config *config, const ab_flight_state *state);
bool ab_can_pay_to_walk_in(const ab_flight_config *config, const ab_flight_state *state);
bool ab_has_walked_in(const ab_flight_config *config, const ab_flight_state *state);
double ab_walk_in_mps(const ab_flight_config *config, const ab_flight_state *state);
double ab_capture_mps(const ab_flight_config *config, const ab_orbit *hyperbola);

#endif
