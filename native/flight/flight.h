/* The decision made at each apoapsis.
 *
 *     ab_flight_start      once
 *     ab_flight_observe    sensors in; the policy's inputs out
 *     ab_flight_follow     again and again, with a run of the surrogate between
 *     ab_flight_score      the policy's outputs in; a score for each burn out
 *     ab_flight_decide     those scores in; the burn and its telemetry out
 *
 * All that changes is in `ab_flight_state`, which holds no pointers. memory.h guards it. */
#ifndef AB_FLIGHT_H
#define AB_FLIGHT_H

#include "flight/surrogate.h"
#include "orbit/panel.h"

#define AB_MAX_ACTIONS 21
#define AB_LOOKAHEAD 6
#define AB_MOST_PASSES_AHEAD 32
#define AB_WAVES 3
#define AB_DENSITY_STATES 10
#define AB_ROUGHNESSES 24
#define AB_ORBIT_STATES 8
#define AB_HARMLESS_PERCENT 1 /* of the heat rate limit: with less, any attitude will do */
#define AB_CONJUNCTIONS 12    /* 19 years of them at Venus, and 25 at Mars */
#define AB_MOST_DESCENT_STEPS 32
#define AB_DESCENT_STEP_WORK 1600 /* the integrator's allowance for each, beside the work cap */
#define AB_RECORD_SAMPLES 4096    /* seconds in the longest record of a pass */
#define AB_BURN_WINDOW_S 10       /* for which the accelerometer is read over a burn */
#define AB_SMOOTHING_S 39         /* a shorter spike does not heat a panel */

/* What a policy may take as input. Predictions are of passes with no further burn. */
typedef enum {
    AB_FEATURE_APOAPSIS_RADIUS_KM,    /* km: osculating, at this apoapsis */
    AB_FEATURE_PERIAPSIS_ALTITUDE_KM, /* km: the next pass's lowest height */
    AB_FEATURE_INCLINATION_DEG,       /* deg: to the planet's equator */
    AB_FEATURE_AOP_DEG,               /* deg: argument of periapsis */
    AB_FEATURE_RAAN_DEG,              /* deg: right ascension of the ascending node */
    AB_FEATURE_DISTANCE_KM,           /* km: the apoapsis radius less the target */
    AB_FEATURE_LOG_DISTANCE,          /* 1: ln(distance in km + 30) */
    AB_FEATURE_HEAT_RATE_W_CM2,       /* W/cm2: the next pass's peak */
    AB_FEATURE_LOG_HEAT_RATIO,        /* 1: ln(heat rate / top of the corridor) */
    AB_FEATURE_LOG_HEAT_MARGIN,       /* 1: ln(heat rate / the guard's limit) */
    AB_FEATURE_LOG_DROP,              /* 1: ln(apoapsis drop by drag / tolerance) */
    AB_FEATURE_LOG_PASSES_LEFT,       /* 1: ln(n + 0.25), n the distance over the drop */
    AB_FEATURE_PASSES_LEFT_SIN,       /* 1: sin(2 pi n) exp(-n / 8) */
    AB_FEATURE_PASSES_LEFT_COS,       /* 1: cos(2 pi n) exp(-n / 8) */
    AB_FEATURE_NEAR_DISTANCE,    /* 1: ln(distance / tolerance), faded out from 10 tolerances on */
    AB_FEATURE_NEAR_PASSES_LEFT, /* 1: ln(n), faded out from 3 passes on */
    AB_FEATURE_LOG_PERIOD,       /* 1: ln(period in hours) */
    AB_FEATURE_BURN_EFFECT,      /* s/m: fall in ln(heat rate) for 1 m/s of raising burn */
    AB_FEATURE_LOG_BALLISTIC,    /* 1: ln(density scale x area / mass in m2/kg) */
    AB_FEATURE_DENSITY_SIGMA,    /* 1: sigma of the next pass's ln(density) */
    AB_FEATURE_DENSITY_TREND,    /* 1: estimated gain in ln(density) a pass */
    AB_FEATURE_LATITUDE_DEG,     /* deg: of periapsis, north or south */
    AB_FEATURE_HEAT_DRIFT,       /* 1: gain in ln(heat rate) a pass as the apsides turn */
    AB_FEATURE_AHEAD_1,          /* 1: ln(heat rate 1 pass after the next / the next's) */
    AB_FEATURE_AHEAD_2,          /* 1: ln(heat rate 2 passes after the next / the next's) */
    AB_FEATURE_AHEAD_3,          /* 1: ln(heat rate 3 passes after the next / the next's) */
    AB_FEATURE_AHEAD_4,          /* 1: ln(heat rate 4 passes after the next / the next's) */
    AB_FEATURE_AHEAD_5,          /* 1: ln(heat rate 5 passes after the next / the next's) */
    AB_FEATURE_AHEAD_6,          /* 1: ln(heat rate 6 passes after the next / the next's) */
    AB_FEATURE_LOG_PASSES_TO_BURN, /* 1: ln(passes that a burn made now must do for) */
    AB_FEATURE_AHEAD_WORST,        /* 1: ln(the highest heat rate of those passes / the next's) */
    AB_FEATURE_AHEAD_MEAN,         /* 1: ln(their mean heat rate / the next's) */
    AB_FEATURE_LOG_RISK_MARGIN,    /* 1: ln(heat rate / the most that the accepted risk allows) */
    AB_FEATURE_LOG_STEADY_MARGIN,  /* 1: ln(heat rate / the guard's limit, were the target far) */
    AB_FEATURE_LOG_FLOOR_MARGIN,   /* 1: ln(heat rate / the least that the guard passes) */
    AB_FEATURE_LOG_LEAST_BURN, /* 1: ln(scale heights of periapsis for the least raising burn) */
    AB_FEATURE_LOG_TRIM_PRICE, /* 1: ln(cost of the trim for one scale height / of a pass's time) */
    AB_FEATURE_LOG_BURN_PRICE, /* 1: ln(cost of a burn / of a pass's time) */
    AB_FEATURE_LOG_HOT_PRICE,  /* 1: ln(cost of a hot pass / of a pass's time) */
    AB_FEATURE_LOG_ERROR_PRICE,   /* 1: ln(cost of missing by 0.1 tolerances / of a pass's time) */
    AB_FEATURE_LOG_FAILURE_PRICE, /* 1: ln(cost of a 1% chance of failure / of a pass's time) */
    AB_FEATURES
} ab_feature;

typedef enum {
    AB_MODE_CAPTURE,
    AB_MODE_WALK_IN,
    AB_MODE_MAIN,
    AB_MODE_WALK_OUT,
    AB_MODE_EXIT,
    AB_MODE_SAFE
} ab_mode;

/* Who chose the burn. */
typedef enum {
    AB_SOURCE_POLICY,   /* the policy's first choice */
    AB_SOURCE_GUARD,    /* the guard changed the first choice */
    AB_SOURCE_CORRIDOR, /* the corridor law */
    AB_SOURCE_SEQUENCER /* capture, walk-in, safe mode, or a pass on which no burn may be made */
} ab_source;

/* Why the burn is not the policy's first choice. */
typedef enum {
    AB_REASON_NONE,
    AB_REASON_TOO_HOT,
    AB_REASON_TOO_LOW,
    AB_REASON_TOO_SHALLOW,
    AB_REASON_OVERSHOOT,
    AB_REASON_LIFETIME,
    AB_REASON_PROPELLANT,
    AB_REASON_BURN_SPACING,
    AB_REASON_INHIBITED,
    AB_REASON_NO_POLICY,
    AB_REASON_BAD_SCORES,
    AB_REASON_DISTRUSTED,
    AB_REASON_OUTSIDE_ENVELOPE,
    AB_REASON_BLIND,
    AB_REASON_COMMANDED,
    AB_REASON_AWAITING_EARTH, /* it cannot go on without a fix */
    AB_REASON_WORK_CAPPED,
    AB_REASON_EARLY, /* a hotter pass would finish before the date or the local time */
    AB_REASON_CONJUNCTION,
    AB_REASON_DENSITY_UNKNOWN, /* no recent pass has shown that a deeper one is safe */
    AB_REASON_UNTIMED,         /* even with fixes, periapsis cannot be timed within the limit */
    AB_REASON_NO_PROGRESS,
    AB_REASON_CLOCK,
    AB_REASON_TOO_CIRCULAR /* there is no room for a safe orbit below the apoapsis */
} ab_reason;

/* What was noticed at this apoapsis: bit numbers in `ab_decision.events`. */
typedef enum {
    AB_EVENT_NO_FIX,
    AB_EVENT_ACCELEROMETER_STUCK,
    AB_EVENT_MISSED_BURN,
    AB_EVENT_DENSITY_SURGE,
    AB_EVENT_SURROGATE_DISAGREES,
    AB_EVENT_HANDOVER,
    AB_EVENT_FIX_REJECTED,
    AB_EVENT_FIX_BELIEVED, /* over the filter, since several agree */
    AB_EVENT_BAD_BURN,
    AB_EVENT_ACCELEROMETER_DEAD,
    AB_EVENT_WORK_CAPPED,
    AB_EVENT_MEMORY_MENDED,
    AB_EVENT_MEMORY_LOST,
    AB_EVENT_MODEL_DAMAGED,
    AB_EVENT_RECORD_SHORT,
    AB_EVENT_BURN_UNVERIFIED,
    AB_EVENT_CLOCK_ERROR,
    AB_EVENT_PROPELLANT_LEAK
} ab_event;

/* What a call was taken for. With any but the first, it returns the schedule already in force. */
typedef enum {
    AB_CALL_DECIDED,
    AB_CALL_REPEATED,
    AB_CALL_EARLY,
    AB_CALL_CLOCK_SUSPECT, /* read the clock again, and call again at once */
    AB_CALL_QUERY          /* no decision was asked for */
} ab_call;

typedef enum {
    AB_COMMAND_SET_CORRIDOR,  /* floor and top, W/cm2 */
    AB_COMMAND_SET_TARGET,    /* apoapsis radius and tolerance, km */
    AB_COMMAND_INHIBIT_BURNS, /* 1 inhibits, 0 allows */
    AB_COMMAND_SAFE_MODE,     /* 1 forces, 0 leaves */
    AB_COMMAND_TRUST_POLICY,  /* a new model is loaded: forget the old one's record */
    AB_COMMAND_SKIP_BURN      /* the moment for this orbit's burn has gone */
} ab_command;

typedef enum {
    AB_VERDICT_ACCEPTED,
    AB_VERDICT_UNKNOWN_COMMAND,
    AB_VERDICT_OUT_OF_RANGE,
    AB_VERDICT_WRONG_MODE
} ab_verdict;

typedef struct {
    double area_m2, drag_coefficient, isp_s;
    ab_panel panel;
} ab_vehicle;

/* A limit of 0 on pressure, heat load, temperature, timing or lifetime is no limit. */
typedef struct {
    double heat_rate_w_cm2, dynamic_pressure_pa, heat_load_j_cm2, panel_temperature_c;
    double loss_chance, timing_s;
    double lowest_altitude_km, highest_altitude_km;
    double lifetime_s, lifetime_altitude_km;
    double seconds_between_burns;
    double safe_s; /* how long a safe orbit must last with no further burn */
    double pause_start_s[AB_CONJUNCTIONS],
        pause_end_s[AB_CONJUNCTIONS]; /* in order; equal if unused */
    int32_t passes_between_burns;
} ab_limits;

/* What the estimator assumes of ln(density); all are 1 sigma, and a pass where they accumulate. */
typedef struct {
    double initial_sigma, initial_white_sigma, white_sigma, level_sigma, trend_sigma;
    double slow_sigma, slow_correlation, wave_amplitude, wave_walk_rad;
    double measurement_sigma;
    double roughness_walk, scale_height_share, heating_share, burn_share;
    double gravity_per_km; /* what the unknown field does to 1 / semi-major axis in a pass */
} ab_estimator_config;

/* The specification of the engines and sensors. Each is 1 sigma, but for `thruster_share`. */
typedef struct {
    double burn_mps; /* a burn's error, beside the part that goes with its size */
    double noise_mps2, bias_mps2, scale_share; /* of the accelerometer */
    double thruster_share; /* of the drag: the mean that attitude control adds to the reading */
    double drag_share;     /* the reading's error from pass to pass */
    double gauge_kg;
    double fix_km; /* an error in either radius of every fix, beside what the fix states */
} ab_hardware;

/* The corridor law's tuning. Bands and slopes are in ln(heat rate). */
typedef struct {
    double set_point;              /* as a share of the corridor's top */
    double upper_band, lower_band; /* either side of the set point */
    double period_slope;           /* of the set point, against ln(period / 3 h) */
    double limit_share;            /* the set point is at most this share of the guard's limit */
    double final_drop, approach;   /* end-game drop: tolerances, plus a share of the distance */
    double end_upper_band, end_lower_band;
    double ahead_weight,
        ahead_fade; /* of the passes after the next, and of each against the last */
} ab_corridor_config;

/* What each thing costs the mission, in any one unit. Only a policy reads them. */
typedef struct {
    double day, delta_v_mps, burn, hot_pass, error_km, failure;
} ab_prices;

typedef enum { AB_FINISH_SOONEST, AB_FINISH_AT_TIME, AB_FINISH_AT_LOCAL_TIME } ab_finish;

typedef struct {
    ab_planet planet;
    ab_vehicle vehicle;
    ab_limits limits;
    ab_estimator_config estimator;
    ab_hardware hardware;
    ab_corridor_config corridor;
    ab_prices prices;
    double actions_mps[AB_MAX_ACTIONS]; /* ascending, with 0 among them */
    int32_t action_count;
    int32_t guard; /* 0: no screening, no check and no fallback; the policy flies as it likes */
    double guard_sigmas; /* a fixed margin; if negative, the guard spends `limits.loss_chance` */
    double lifetime_density_factor;
    double count_mps;      /* of the accelerometer; 0 if it gives sums and no record */
    double fix_interval_s; /* with `fix_interval_passes`, when a fix is due; 0 is never */
    double exit_altitude_km, safe_altitude_km;
    double max_burn_mps, max_capture_mps; /* of the trim engines, and of the main engine */
    double finish_time_s, finish_local_time_h, finish_tolerance; /* the last in s, or in h */
    int32_t finish;          /* an ab_finish: which of those two to keep */
    double capture_period_s; /* 0: the flight starts in the main phase */
    int32_t blind_passes, fix_interval_passes, lookahead_passes;
    int32_t most_followed; /* passes that a burn is ever chosen for */
    int32_t descent_steps; /* in which periapsis is predicted over `limits.safe_s` */
    int32_t work_cap;      /* on the integrator in one decision, in the units of orbit.h */
    int32_t policy_inputs[AB_FEATURES]; /* the ab_feature at each of the policy's inputs */
    int32_t policy_input_count;
    /* With no aims, a policy scores the burns themselves. Otherwise it scores no burn, and then
     * each aim: how many scale heights the worst pass before the next burn is to be above the
     * limit. */
    float policy_aims[AB_MAX_ACTIONS];
    int32_t policy_aim_count;
    float envelope_low[AB_FEATURES], envelope_high[AB_FEATURES]; /* unchecked where equal */
    const ab_network *surrogate; /* only for training on the surrogate; NULL in flight */
} ab_flight_config;

/* What the spacecraft is told before it starts. */
typedef struct {
    double mass_kg, propellant_kg;
    double target_radius_km, tolerance_km;
    double corridor_floor_w_cm2, corridor_top_w_cm2;
    double density_scale; /* the believed density over the on-board atmosphere's */
} ab_briefing;

/* The ground's solution for one apoapsis, and the accuracy that it claims. Before capture, `orbit`
 * is the hyperbola, with a negative apoapsis radius a(1 + e), and the time is its periapsis's. */
typedef struct {
    double apoapsis_time_s;
    ab_orbit orbit;
    double time_sigma_s, apoapsis_sigma_km, periapsis_sigma_km, angle_sigma_deg;
} ab_fix;

typedef enum {
    AB_FIX_KIND_NONE,
    AB_FIX_KIND_CURRENT, /* of the apoapsis that is to be decided on */
    AB_FIX_KIND_LATE,    /* of the one before, ahead of its burn */
    AB_FIX_KIND_IMPOSED  /* current, and taken unchecked in place of the believed orbit */
} ab_fix_kind;

typedef struct {
    double time_s; /* now */
    ab_fix fix;
    double propellant_kg; /* by the gauge */
    /* The last pass and burn, from an accelerometer that keeps no record. */
    double drag_delta_v_mps, peak_deceleration_mps2, delivered_delta_v_mps;
    double drag_sigma_mps, peak_sigma_mps2, highest_second_mps2; /* 0 if they are not known */
    double record_start_s;
    double counter_s; /* now, by a free-running counter that is never set; 0 if there is none */
    int32_t fix_kind;
    int32_t burn_alarm;  /* woken before the pass, by a burn that was not as commanded */
    int32_t burn_counts; /* over the last burn; forward is positive */
    int32_t record_seconds;
    const int16_t *counts; /* in each second of the last pass; drag is positive */
} ab_sensors;

typedef struct {
    double delta_v_mps, proposed_delta_v_mps;
    /* The schedule. If the burn is felt to be off by more than its tolerance, wake at once. */
    double burn_time_s, burn_tolerance_mps;
    double drag_start_s, periapsis_time_s, drag_end_s, wake_time_s;
    double predicted_heat_rate_w_cm2, heat_limit_w_cm2, predicted_apoapsis_km, loss_chance;
    double density_scale, density_sigma, roughness, scale_height_km;
    double believed_apoapsis_radius_km, believed_periapsis_radius_km; /* before the burn */
    double believed_inclination_deg, believed_raan_deg, believed_aop_deg;
    double timing_sigma_s, apoapsis_sigma_km, periapsis_sigma_km;
    /* What was felt of the burn and the pass before this apoapsis. */
    double felt_burn_mps, felt_drag_mps, felt_drag_sigma_mps;
    double felt_peak_mps2, felt_peak_sigma_mps2, felt_highest_mps2;
    int32_t mode, source, reason, events;
    int32_t status; /* an ab_call */
} ab_decision;

/* A running mean, and the variance about it. */
typedef struct {
    double mean, variance;
} ab_average;

/* How likely each of some values is for the sigma of the white noise in ln(density). */
typedef struct {
    double variance[AB_ROUGHNESSES], weight[AB_ROUGHNESSES];
    double log_step; /* of sigma, from one to the next */
} ab_roughness;

/* A Kalman filter on ln(peak density over the on-board atmosphere's). */
typedef struct {
    double mean[AB_DENSITY_STATES], covariance[AB_DENSITY_STATES * AB_DENSITY_STATES];
    double anchor_km; /* the altitude at which the level holds */
    ab_roughness roughness;
    double white_variance, surge;
    ab_average shape;    /* ln(the pulse's drag over its peak), against the on-board atmosphere's */
    ab_average spike;    /* ln(its highest second over that peak) */
    double proven_share; /* of the allowable heat rate: the most that recent passes vouch for */
    int32_t passes;      /* measured */
} ab_estimator;

/* A Kalman filter on the errors of the believed orbit. */
typedef struct {
    double mean[AB_ORBIT_STATES], covariance[AB_ORBIT_STATES * AB_ORBIT_STATES];
} ab_orbit_filter;

typedef struct {
    ab_orbit_filter filter;
    ab_orbit rival_orbit; /* with its time and filter: what the fixes that were set aside say */
    double rival_time_s;
    ab_orbit_filter rival;
    int32_t rival_fixes; /* that agree with each other */
    int32_t confirmed;   /* whether the believed orbit rests on more than one reading */
    int32_t passes_since_fix, passes_since_heard; /* since one was taken, and since one came */
    double heard_s;
    double scatter;           /* of the centroids, as a factor on the variance that was assumed */
    double measured_sigma_km; /* of periapsis, when density was last measured */
    double unverified_km; /* the most that an unverified burn moved periapsis, since it was known */
    int32_t passes_unseen; /* in a row, whose drag was predicted and not measured */
    int32_t outliers;      /* centroids running that were far too late, or if negative too early */
} ab_navigator;

/* What is remembered of the accelerometer. */
typedef struct {
    double bias_mps2, last_burn_mps;
    uint32_t last_checksum; /* of its reading of a pass */
} ab_calibration;

/* The propellant book, since the gauge last corrected it. */
typedef struct {
    double corrected_s, booked_kg; /* when that was, and what burns have used since */
    double leak_kg_s;
    double suspect_kg; /* a loss that only one reading has shown */
} ab_tank;

typedef struct {
    double offset_s;          /* the spacecraft's clock less ephemeris time: the sum of its steps */
    double time_s, counter_s; /* at the last decision: in ephemeris time, and by the counter */
    double refused_s;         /* by the counter: when a reading was last refused */
    int32_t suspect;          /* the last reading was refused */
    int32_t passes_on_trial;  /* still to be flown out of the atmosphere, after a step */
    int32_t lost; /* it is wrong by an unknown amount, until the ground ends safe mode */
} ab_clock;

/* What has been achieved since the campaign last made progress. */
typedef struct {
    double drop_km; /* of the apoapsis, by drag */
    int32_t passes, stalls;
    int32_t fixes_in_vain; /* taken in safe mode, after which periapsis still could not be timed */
} ab_progress_monitor;

/* How far the altitude of periapsis may fall within `limits.safe_s`, and when that was found. */
typedef struct {
    double fall_km, time_s;
} ab_descent;

/* The drag is 0 if the accelerometer failed, and the peak is 0 if it was lost in the noise. */
typedef struct {
    double burn_mps, drag_mps, drag_sigma_mps, peak_mps2, peak_sigma_mps2, highest_mps2;
} ab_felt;

/* The coming pass after a burn, and the room that there is to change it. */
typedef struct {
    double burn_mps;
    ab_orbit orbit;
    ab_pass pass;
    ab_site site;
    ab_drag drag;
    double density_scale, density_sigma; /* of its peak */
    double scale_height_km;
    double timing_sigma_s;
    double burn_sigma_km;  /* of periapsis: what the burn's error adds */
    double guess_sigma_km; /* and what the work cap adds; 0 if the integrator flew the pass */
    double drop_km, gravity_drop_km; /* of the apoapsis, by drag and by gravity */
    double drop_km_per_mps;          /* of the apoapsis, for drag */
    double km_per_mps;               /* of periapsis, for a burn */
    double corridor_top_w_cm2;       /* lowered by a tight limit on pressure or heat load */
    double allowable_w_cm2;          /* the heat rate at which the first fatal limit is met */
    double load_variance;            /* of ln(its load on that limit), but for the white noise */
    double even_risk;                /* this pass's share of the chance that is left */
    double risk_limit_w_cm2;         /* for a pass that a burn can be chosen for */
    double steady_limit_w_cm2;       /* by that and every other limit but the target */
    double heat_limit_w_cm2;
    int32_t limit_reason; /* the ab_reason behind that limit */
} ab_prediction;

/* The passes after the coming one. */
typedef struct {
    float log_ratios[AB_MOST_PASSES_AHEAD]; /* of heat rate to the coming pass's, with no burn */
    /* The course of each burn, over the passes that it must do for. */
    float drop_km[AB_MAX_ACTIONS], fall_km[AB_MAX_ACTIONS]; /* of apoapsis and periapsis, by drag */
    float first_heat_w_cm2[AB_MAX_ACTIONS], first_drop_km[AB_MAX_ACTIONS]; /* by the surrogate */
    float rise[AB_MAX_ACTIONS]; /* ln(the worst pass's heat rate, with a margin / the first's) */
    int32_t known;              /* of the ratios */
    int32_t horizon, followed; /* passes that a burn must do for, and that the courses have begun */
} ab_ahead;

typedef struct {
    ab_briefing briefing; /* mass and propellant are kept up to date */
    ab_estimator estimator;
    ab_prediction prediction; /* with no burn */
    ab_prediction flown;      /* with the burn that was commanded */
    ab_ahead ahead;
    ab_navigator navigator;
    ab_calibration calibration;
    ab_tank tank;
    ab_clock clock;
    ab_progress_monitor progress;
    ab_descent descent;
    ab_decision schedule;    /* the last decision, in ephemeris time */
    ab_felt felt;            /* of the last burn and pass */
    ab_orbit orbit;          /* as believed */
    double time_s, now_s;    /* of the apoapsis, as believed, and of the last packet */
    double last_burn_s;      /* the time of its apoapsis */
    double burn_anomaly_rad; /* the furthest from apoapsis that a burn made now may be */
    double fault_count;
    double pass_risk, risk_spent; /* the chance of a loss: in the coming pass, and in all before */
    double used_kg, expected_use_kg; /* of propellant: by the gauge, and by the rocket equation */
    float features[AB_FEATURES];
    int32_t mode, events, has_prediction, end_game, on_pace;
    int32_t passes_without_drag, passes_since_burn;
    int32_t work_left, events_to_report; /* the second were noticed between decisions */
    int32_t burn_alarms;                 /* at this apoapsis */
    int32_t call; /* the ab_call that was observed, and is still to be answered */
    int32_t inhibited, skip_burn, safe_commanded, distrusted;
} ab_flight_state;

void ab_flight_start(const ab_flight_config *config, const ab_briefing *briefing,
                     ab_flight_state *state);

/* Fills `policy_input_count` inputs. If no decision is due, it and the three calls after it
 * change nothing, and ab_flight_decide gives the schedule in force. */
void ab_flight_observe(const ab_flight_config *config, ab_flight_state *state,
                       const ab_sensors *sensors, float *policy_inputs);

/* Follows every burn one pass further, if burns are spaced. While it returns 1, run the surrogate
 * on `action_count` rows of `inputs` into `outputs`, and call it again. If it is never called,
 * theory's first guess stands in for the surrogate. */
int32_t ab_flight_follow(const ab_flight_config *config, ab_flight_state *state, float *inputs,
                         const float *outputs);

int32_t ab_policy_outputs(const ab_flight_config *config);

/* From that many `outputs`, fills `action_count` scores. */
void ab_flight_score(const ab_flight_config *config, ab_flight_state *state, const float *outputs,
                     float *scores);

/* With `scores` NULL the corridor law flies. */
void ab_flight_decide(const ab_flight_config *config, ab_flight_state *state, const float *scores,
                      ab_decision *decision);

/* The last decision again, with that `status`. */
void ab_flight_schedule(const ab_flight_state *state, ab_call status, ab_decision *decision);

/* Between decisions. A command that is not accepted changes nothing. */
ab_verdict ab_flight_command(const ab_flight_config *config, ab_flight_state *state,
                             int32_t command, double first, double second);

#endif
