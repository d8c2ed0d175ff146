/* The simulated truth for one spacecraft: what happens to it, and what its sensors make of that. */
#ifndef AB_WORLD_H
#define AB_WORLD_H

#include "truth/pass.h"

#define AB_MAX_DRAWN_DEGREE 16
#define AB_DRAWN_SIZE 1071 /* the numbers in the 153 terms up to that degree and order */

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
    AB_OUTCOME_ERROR,
    AB_OUTCOME_MISTIMED,
    AB_OUTCOME_PARKED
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
    AB_DRAW_SCALE_HEIGHT_KM, /* 0 leaves the planet's own */
    AB_DRAW_DRAG_SCALE,      /* true over believed drag coefficient: log-normal about its range */
    AB_DRAWS
} ab_draw;

/* The random part of ln(density), drawn once a pass. */
typedef struct {
    double white_sigma, high_white_sigma, high_above_radius_km;
    double slow_sigma, slow_correlation, wave_amplitude, wave_walk_rad;
    double roughness_sigma, roughness_correlation; /* of ln(white sigma) */
    int32_t student_degrees, doubling_pass;        /* 0: normal noise, whose sigma never jumps */
    double scale_height_share, gradient_per_1000_km, pass_wave_share, wind_mps;
} ab_variation;

/* Air from outside the simulator, in place of the random part. Counts of 0 mean none. */
typedef struct {
    const double *record;         /* ln(density over its trend), a row a pass */
    const int32_t *series_starts; /* the row at which each series begins, and the last one ends */
    int32_t series;
    const float *profiles; /* ln(density over the planet's), as `ab_structure` takes one */
    int32_t profile_count, profile_rows;
    double profile_step_km;
} ab_outside_air;

/* One sigma, but for the biases. */
typedef struct {
    double periapsis_km, apoapsis_km, angle_deg, periapsis_bias_km, apoapsis_bias_km;
    double drag_share, burn_share, burn_mps, capture_share, density_knowledge;
    double fix_time_s;
    double gauge_share; /* of the tank's first load */
    int32_t late_fix;   /* each fix after the first is of the apoapsis before */
} ab_errors;

/* With a `count_mm_s` of 0 there is no record. The flight side is then handed sums, and is woken at
 * the true apoapsis, where its burn is made. */
typedef struct {
    double count_mm_s, noise_mm_s2, bias_mm_s2, scale_share;
    double thruster_share, thruster_sigma; /* of the drag: what attitude control seems to add */
} ab_accelerometer;

typedef struct {
    const ab_planet *planet;
    const ab_network *surrogate;    /* a surrogate in place of the integrator, or NULL */
    const double *gravity_spectrum; /* the RMS of what each case adds to the terms, or NULL */
    ab_latitude_profile latitude_profile;
    ab_outside_air outside_air;
    int32_t sampled; /* whether passes are sampled, or left smooth */
    ab_vehicle vehicle;
    ab_limits limits;
    ab_briefing briefing; /* each case draws its own mass, target and believed density */
    ab_range ranges[AB_DRAWS];
    ab_variation variation;
    ab_errors errors;
    ab_accelerometer accelerometer;
    double storm_factor, storm_days; /* of the planet's usual storm */
    double drag_scale_sigma, fix_interval_s;
    double exit_altitude_km;
    double finish_time_s, finish_local_time_h, finish_tolerance; /* in s or in h */
    int32_t finish;                                              /* an ab_finish */
    double excess_speed_km_s; /* above 0, a case starts on a hyperbola */
    int32_t fix_interval_passes, max_passes;
} ab_world;

/* The faults that act in the physics. Whoever drives the case sets them before a step. */
typedef struct {
    int32_t nav_dropout, frozen_fix, stuck_accelerometer, dead_accelerometer;
    int32_t bad_fix, miss_next_burn, bad_burn; /* each is cleared by the one that it spoils */
    int32_t short_record;                      /* cleared by the record that it cuts */
    int32_t
        no_help_to_come; /* no command is still to be sent, and no lasting fault is still to end */
    double clock_step_s,
        clock_glitch_s; /* added to the clock, and to one reading; each is then cleared */
    double leak_kg_s;
    double storm_start_s; /* since the case began; negative for none */
    double storm_factor,
        storm_days; /* on the density at its height, and to fade; 0 for the usual */
} ab_faults;

/* A case's totals so far: a row of cases.parquet. */
typedef struct {
    double days, delta_v_mps, lowering_delta_v_mps, exit_delta_v_mps, capture_delta_v_mps;
    double propellant_kg, peak_heat_rate_w_cm2, apoapsis_error_km;
    double peak_panel_temperature_c, worst_timing_error_s, days_alone;
    double exit_local_time_h; /* of the ascending node, at the end; -1 if the Sun is not known */
    double expected_hot_passes, expected_losses,
        expected_overshoots; /* each pass's chance, summed */
    int32_t
        stop_reason; /* the ab_reason of the last decision, if that was in safe mode or an exit */
    int32_t outcome, lost; /* lost: destroyed, or left where it will be */
    int32_t passes, burns, hot_passes, main_passes, main_hot_passes;
    int32_t guard_overrides, fallback_passes, safe_passes, left_envelope, fixes;
} ab_score;

/* One pass as it really went: a row of passes.parquet. */
typedef struct {
    double time_s;  /* since the case began */
    ab_orbit orbit; /* before the burn */
    double delivered_delta_v_mps, true_density_scale;
    double alarm_delta_v_mps; /* delivered before `orbit`, by burns that raised the alarm */
    double peak_panel_temperature_c, timing_error_s;
    ab_drag drag; /* that which gives the same drag in smooth air */
    ab_pass pass;
    ab_decision decision;
} ab_record;

/* What the air carries from one pass to the next. */
typedef struct {
    double slow, wave_phase_rad[AB_WAVES], log_roughness;
    int32_t record_row, series_end;
} ab_weather;

typedef struct {
    uint64_t key; /* of the seed and the case number */
    double draws[AB_DRAWS];
    ab_briefing briefing; /* to hand to the flight side; its target and corridor score the case */
    ab_faults faults;
    ab_score score;
    ab_orbit orbit;
    double time_s, mass_kg, propellant_kg;
    ab_weather weather;
    double bias_mps2;  /* of the accelerometer */
    ab_fix last_fix;   /* that was sent */
    double last_fix_s; /* when */
    int32_t last_fix_pass;
    int32_t alarm_events; /* of the decisions at this apoapsis whose burns raised the alarm */
    double alarm_delta_v_mps;
    int32_t alarms,
        refusals;       /* wakings at this apoapsis after a burn, and in a row with no decision */
    double wake_time_s; /* of the schedule that was last carried out */
    double now_s,
        clock_offset_s;     /* the true time of the next waking, and how far the clock is ahead */
    int32_t stopped_passes; /* in a row, for the same reason */
    double parking_check_days; /* when to see again whether it is parked */
    double gravity_terms[AB_DRAWN_SIZE];
    ab_sensors sensors; /* to send next; it points to `counts` */
    int16_t counts[AB_RECORD_SAMPLES];
} ab_case;

void ab_world_start(const ab_world *world, uint64_t seed, uint64_t number, ab_case *truth);

/* The world's planet with this case's scale height and gravity. It points into `truth`. */
ab_planet ab_case_planet(const ab_world *world, const ab_case *truth);

/* Put the next waking off by that long; or bring it forward. */
void ab_world_delay(ab_case *truth, double seconds);

/* Make the burn and fly on to the next apoapsis. Returns 1, and fills `record`, if that was a drag
 * pass: a capture, an exit or a burn after which it is woken is none, and a schedule that
 * has been carried out already only wakes it again. The case is over when its
 * outcome is no longer FLYING. */
int32_t ab_world_step(const ab_world *world, ab_case *truth, const ab_decision *decision,
                      ab_record *record);

#endif
