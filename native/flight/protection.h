/* Fault protection (FDIR): the monitors, the mode logic, and the final check of every burn. */
#ifndef AB_PROTECTION_H
#define AB_PROTECTION_H

#include "flight/guidance.h"

/* monitors.c */
typedef enum {
    AB_RESPONSE_NONE,
    AB_RESPONSE_WAIT, /* wait in the safe orbit until the monitor clears */
    AB_RESPONSE_STOP, /* the same, but climb to the exit altitude if propellant allows */
    AB_RESPONSE_EXIT  /* make the exit burn now, whatever the apoapsis */
} ab_response;

typedef struct {
    bool tripped;
    ab_reason reason;
    ab_response response;
} ab_monitor;

bool ab_exit_is_due(const ab_flight_state *state, bool stopping);
bool ab_apoapsis_is_known(const ab_flight_state *state);
ab_monitor ab_check_monitors(const ab_flight_config *config, ab_flight_state *state);

/* modes.c, the only file that writes `state->mode` */
void ab_start_mode(const ab_flight_config *config, ab_flight_state *state);
void ab_mode_on_first_orbit(const ab_flight_config *config, ab_flight_state *state);
void ab_mode_on_memory_loss(ab_flight_state *state);
void ab_abort_exit(ab_flight_state *state);
bool ab_choose_burn(const ab_flight_config *config, ab_flight_state *state, const float *scores,
                    ab_decision *decision);
void ab_choose_capture(const ab_flight_config *config, ab_flight_state *state,
                       ab_decision *decision);

/* schedule.c */
void ab_schedule_pass(const ab_flight_config *config, const ab_flight_state *state,
                      bool burns_again, ab_decision *decision);
void ab_round_commands(const ab_flight_config *config, ab_decision *decision);
void ab_schedule_capture(const ab_flight_config *config, const ab_flight_state *state,
                         ab_decision *decision);

#endif
