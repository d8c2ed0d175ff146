/* Aerobraking guidance: the burn to make at each apoapsis. example.c shows the calls in order.
 *
 * Nothing here allocates, recurses, blocks or keeps anything but in the caller's `ab_flight_state`.
 * That holds no pointers, so a copy of its bytes is a checkpoint. The types are in flight/flight.h.
 */
#ifndef AEROBRAKE_H
#define AEROBRAKE_H

#include <stdbool.h>

#include "flight/flight.h"

typedef struct {
    ab_network network;
    uint32_t crc32; /* of its weights */
} aerobrake_model;

/* Made for one scenario and one model: see MODEL_CARD.md. */
extern const aerobrake_model aerobrake_policy, aerobrake_policy_int8, aerobrake_surrogate;
extern const ab_flight_config aerobrake_config;
extern const ab_briefing aerobrake_briefing; /* the scenario's vehicle, target and corridor */

/* Whether the weights are still the ones that were exported. */
bool aerobrake_intact(const aerobrake_model *model);

void aerobrake_start(ab_flight_state *state, const ab_briefing *briefing);

/* Once an orbit, at apoapsis. `policy` is one of the two above; with NULL no network runs, and the
 * corridor law flies. The flight is over after a decision whose mode is AB_MODE_EXIT. */
void aerobrake_decide(ab_flight_state *state, const aerobrake_model *policy,
                      const ab_sensors *sensors, ab_decision *decision);

/* Between decisions. A command that is not accepted changes nothing. */
ab_verdict aerobrake_command(ab_flight_state *state, ab_command command, double first,
                             double second);

#endif
