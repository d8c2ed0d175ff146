/* What is left in the propellant tank. */
#include "flight/navigation.h"

/* The gauge is believed as far as the last burn can explain it. */
void ab_read_gauge(const ab_flight_config *config, ab_flight_state *state, double gauge_kg,
                   double burn_mps) {
    ab_briefing *briefing = &state->briefing;
    const double isp_s = config->vehicle.isp_s;
    const double most_kg =
        AB_WORST_BURN * ab_propellant_kg(briefing->mass_kg, state->flown.burn_mps, isp_s);
    const double used_kg =
        ab_clamp(briefing->propellant_kg - gauge_kg, 0, fmin(most_kg, briefing->propellant_kg));
    state->used_kg += used_kg;
    state->expected_use_kg += fmin(ab_propellant_kg(briefing->mass_kg, burn_mps, isp_s), most_kg);
    briefing->mass_kg -= used_kg;
    briefing->propellant_kg -= used_kg;
}

/* A spacecraft that is heavier than it was told gets less from each kilogram. */
double ab_tank_mps(const ab_flight_config *config, const ab_flight_state *state) {
    const double thirst = ab_clamp(state->used_kg / state->expected_use_kg, 1, AB_WORST_BURN);
    return ab_delta_v_mps(state->briefing.mass_kg, state->briefing.propellant_kg,
                          config->vehicle.isp_s) /
           thirst;
}
