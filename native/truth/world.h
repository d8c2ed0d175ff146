/* The simulated truth for one spacecraft: what happens to it, and what its sensors make of that. */
#ifndef AB_WORLD_H
#define AB_WORLD_H

#include "flight/flight.h"
#include "truth/climate.h"

typedef enum {
    AB_OUTCOME_FLYING,
    AB_OUTCOME_REACHED,
    AB_OUTCOME_MISSED,
    AB_OUTCOME_OVERHEATED,
    AB_OUTCOME_TOO_LOW,
    AB_OUTCOME_TOO_HIGH,
    AB_OUTCOME_LIFETIME,
    AB_OUTCOME_OUT_OF_PROPELLANT,
    AB_OUTCOME_TIMEOUT,
    AB_OUTCOME_ERROR
} ab_outcome;

typedef struct {
    double low, high;
} ab_range;

/* What each case draws once, uniformly from its range. */
typedef enum {
    AB_DRAW_EPOCH_J2000_S,
    AB_DRAW_APOAPSIS_RADIUS_KM,
    AB_DRAW_PERIAPSIS_RADIUS_KM,
    AB_DRAW_INCLINATION_DEG,
    AB_DRAW_RAAN_DEG,
    AB_DRAW_AOP_DEG,
    AB_DRAW_TARGET_RADIUS_KM,
    AB_DRAW_MASS_KG,
    AB_DRAW_MASS_SCALE,
    AB_DRAW_DENSITY_SCALE,
    AB_DRAW_VARIATION_SCALE,
    AB_DRAW_LATITUDE_STRENGTH,
    AB_DRAWS
} ab_draw;

/* The random part of ln(density), drawn once a pass. */
typedef struct {
    double white_sigma, high_white_sigma, high_above_radius_km;
    double slow_sigma, slow_correlation, wave_amplitude, wave_walk_rad;
} ab_variation;

/* One sigma, but for the biases. */
typedef struct {
    double periapsis_km, apoapsis_km, angle_deg, periapsis_bias_km, apoapsis_bias_km;
    double drag_share, burn_share, burn_mps, capture_share, density_knowledge;
} ab_errors;

typedef struct {
    const ab_planet *planet;
    const ab_network *surrogate; /* a surrogate in place of the integrator, or NULL */
    ab_latitude_profile latitude_profile;
    ab_vehicle vehicle;
    ab_limits limits;
    ab_briefing briefing; /* each case draws its own mass, target and believed density */
    ab_range ranges[AB_DRAWS];
    ab_variation variation;
    ab_errors errors;
    double exit_altitude_km;
    double excess_speed_km_s; /* above 0, a case starts on a hyperbola */
    int32_t fix_interval_passes, max_passes;
} ab_world;

/* The faults that act in the physics. Whoever drives the case sets them before a step. */
typedef struct {
    int32_t nav_dropout, stuck_accelerometer;
    int32_t miss_next_burn; /* cleared by the burn that it swallows */
    double storm_start_s;   /* since the case began; negative for none */
} ab_faults;

/* A case's totals so far: a row of cases.parquet. */
typedef struct {
    double days, delta_v_mps, lowering_delta_v_mps, exit_delta_v_mps, capture_delta_v_mps;
    double propellant_kg, peak_heat_rate_w_cm2, apoapsis_error_km;
    double expected_hot_passes, expected_losses,
        expected_overshoots; /* each pass's chance, summed */
    int32_t outcome, lost;   /* lost: destroyed, or left where it will be */
    int32_t passes, burns, hot_passes, main_passes, main_hot_passes;
    int32_t guard_overrides, fallback_passes, safe_passes, left_envelope;
} ab_score;

/* One pass as it really went: a row of passes.parquet. */
typedef struct {
    double time_s;  /* since the case began */
    ab_orbit orbit; /* before the burn */
    double delivered_delta_v_mps, true_density_scale;
    ab_drag drag;
    ab_pass pass;
    ab_decision decision;
} ab_record;

typedef struct {
    uint64_t key; /* of the seed and the case number */
    double draws[AB_DRAWS];
    ab_briefing briefing; /* to hand to the flight side; its target and corridor score the case */
    ab_faults faults;
    ab_sensors sensors; /* to send next */
    ab_score score;
    ab_orbit orbit;
    double time_s, mass_kg, propellant_kg;
    double slow, wave_phase_rad[AB_WAVES];
} ab_case;

void ab_world_start(const ab_world *world, uint64_t seed, uint64_t number, ab_case *truth);

/* Make the burn and fly on to the next apoapsis. Returns 1, and fills `record`, if that was a drag
 * pass: a capture or an exit is none. The case is over when its outcome is no longer FLYING. */
int32_t ab_world_step(const ab_world *world, ab_case *truth, const ab_decision *decision,
                      ab_record *record);

#endif
