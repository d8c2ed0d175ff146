/* Constraints: the limits, the risk budget, the propellant reserve and the guard. */
#ifndef AB_CONSTRAINTS_H
#define AB_CONSTRAINTS_H

#include "flight/prediction.h"

/* pass_plan.c */
void ab_plan_steering(const ab_flight_config *config, const ab_flight_state *state,
                      ab_prediction *prediction);
void ab_write_plan(const ab_flight_config *config, ab_flight_state *state, ab_decision *decision);

/* limits.c */
void ab_tighten(ab_prediction *prediction, double heat_rate_w_cm2, ab_reason reason);
void ab_find_heat_limit(const ab_flight_config *config, ab_flight_state *state,
                        ab_prediction *prediction);
bool ab_is_timed(const ab_flight_config *config, const ab_flight_state *state, double sigma_s);
double ab_loss_chance(const ab_flight_config *config, const ab_flight_state *state,
                      const ab_prediction *prediction);
double ab_exceedance_chance(const ab_flight_config *config, const ab_flight_state *state,
                            const ab_prediction *prediction);
double ab_worst_drop_km(const ab_flight_state *state);
double ab_highest_km(const ab_flight_config *config, const ab_flight_state *state, double share);
double ab_lifetime_drop_km(const ab_flight_config *config, const ab_orbit *orbit, double passes);
void ab_predict(const ab_flight_config *config, ab_flight_state *state, double burn_mps,
                ab_prediction *prediction);

/* rules.c */
bool ab_safety_burns_only(const ab_flight_config *config, const ab_flight_state *state);
bool ab_burns_blind(const ab_flight_state *state);
bool ab_may_trim(const ab_flight_config *config, const ab_flight_state *state);
bool ab_steers_to_target(const ab_flight_state *state);
bool ab_has_choice(const ab_flight_config *config, const ab_flight_state *state);
bool ab_in_pause(const ab_flight_config *config, const ab_flight_state *state);
int32_t ab_passes_to_burn(const ab_flight_config *config, const ab_flight_state *state);
double ab_sure_tolerance_km(const ab_flight_state *state);
bool ab_should_exit(const ab_flight_state *state, double burn_mps);

/* safe_orbit.c */
double ab_safe_orbit_mps(const ab_flight_config *config, const ab_flight_state *state);
bool ab_has_room_to_wait(const ab_flight_config *config, const ab_flight_state *state);
bool ab_has_room_to_repeat(const ab_flight_state *state, double burn_mps);
bool ab_is_too_circular(const ab_flight_state *state);
double ab_climb_mps(const ab_flight_config *config, const ab_flight_state *state, double least_km);
double ab_exit_mps(const ab_flight_config *config, const ab_flight_state *state);

/* propellant.c */
double ab_affordable_mps(const ab_flight_config *config, const ab_flight_state *state);
bool ab_reserve_at_risk(const ab_flight_config *config, const ab_flight_state *state);
double ab_capped_mps(const ab_flight_config *config, const ab_flight_state *state, double burn_mps);

/* guard.c */
double ab_heat_floor_w_cm2(const ab_flight_state *state);
void ab_screen(const ab_flight_config *config, const ab_flight_state *state, ab_reason *objections);
ab_reason ab_broken_limit(const ab_flight_config *config, const ab_flight_state *state);
int32_t ab_next_safe_action(const ab_flight_config *config, const ab_prediction *flown);

#endif
