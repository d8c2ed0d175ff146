/* Fault protection (FDIR): the monitors, the mode, and the last word on every burn. */
#ifndef AB_PROTECTION_H
#define AB_PROTECTION_H

#include "flight/guidance.h"

/* monitors.c */
bool ab_knows_the_time(const ab_flight_config *config, const ab_flight_state *state);
bool ab_losing_the_time(const ab_flight_config *config, const ab_flight_state *state);
bool ab_can_time_a_burn(const ab_flight_config *config, const ab_flight_state *state);
ab_reason ab_check_monitors(const ab_flight_config *config, const ab_flight_state *state);

/* modes.c, the only file that writes `state->mode` */
void ab_start_mode(const ab_flight_config *config, ab_flight_state *state);
void ab_mode_on_first_orbit(const ab_flight_config *config, ab_flight_state *state);
void ab_mode_on_memory_loss(ab_flight_state *state);
void ab_abort_exit(ab_flight_state *state);
void ab_choose_burn(const ab_flight_config *config, ab_flight_state *state, const float *scores,
                    ab_decision *decision);
void ab_choose_capture(const ab_flight_config *config, ab_flight_state *state,
                       ab_decision *decision);

/* schedule.c */
void ab_schedule_pass(const ab_flight_config *config, const ab_flight_state *state,
                      ab_decision *decision);
void ab_round_commands(const ab_flight_config *config, ab_decision *decision);
void ab_schedule_capture(const ab_flight_config *config, const ab_flight_state *state,
                         ab_decision *decision);

#endif
