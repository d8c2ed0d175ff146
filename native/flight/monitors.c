/* The fault monitors, in one table. */
#include "flight/protection.h"

/* Of the timing limit, in sigmas. Walking in takes some passes on which nothing can be felt. */
static const double TIMING_SIGMAS = 3.5, WALK_IN_TIMING_SIGMAS = 4.5;

static const double MOST_TIMING_SIGMA = 1 / 10.0; /* of the period */

bool ab_knows_the_time(const ab_flight_config *config, const ab_flight_state *state) {
    const bool waiting =
        state->mode == AB_MODE_SAFE &&
        state->prediction.pass.periapsis_altitude_km > config->limits.highest_altitude_km;
    const double sigmas = waiting ? WALK_IN_TIMING_SIGMAS : TIMING_SIGMAS;
    return config->count_mps == 0 || config->limits.timing_s == 0 ||
           sigmas * state->prediction.timing_sigma_s < config->limits.timing_s;
}

bool ab_losing_the_time(const ab_flight_config *config, const ab_flight_state *state) {
    return config->count_mps > 0 &&
           state->prediction.timing_sigma_s >
               MOST_TIMING_SIGMA / 2 * ab_period_s(&config->planet, &state->orbit);
}

bool ab_can_time_a_burn(const ab_flight_config *config, const ab_flight_state *state) {
    const double period_s = ab_period_s(&config->planet, &state->orbit);
    return config->count_mps == 0 ||
           (state->now_s - state->time_s < AB_LATEST_BURN * period_s &&
            state->prediction.timing_sigma_s < MOST_TIMING_SIGMA * period_s);
}

/* The reason of the first monitor that has tripped. Safe mode is the response to each. */
ab_reason ab_check_monitors(const ab_flight_config *config, const ab_flight_state *state) {
    const int32_t patience = state->mode == AB_MODE_SAFE ? 0 : config->blind_passes;
    const struct {
        bool tripped;
        ab_reason reason;
    } monitors[] = {{ab_in_pause(config, state), AB_REASON_CONJUNCTION},
                    {!ab_knows_the_time(config, state), AB_REASON_AWAITING_EARTH},
                    {state->safe_commanded != 0, AB_REASON_COMMANDED},
                    {state->passes_without_drag > patience, AB_REASON_BLIND},
                    {ab_exit_at_risk(config, state), AB_REASON_PROPELLANT}};
    for (int row = 0; row < 5; row++)
        if (monitors[row].tripped)
            return monitors[row].reason;
    return AB_REASON_NONE;
}
