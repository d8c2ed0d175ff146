/* Plans a steered pass: the starting angle, the heating to hold, and the drag at which to stop.
 *
 * A "drop" is one pass's fall in apoapsis radius. A constant with no source is our own choice. */
#include "flight/constraints.h"

enum { BELL_POINTS = 8 }; /* for a mean over a Gaussian pulse, from its peak to 3 widths away */

/* The panels must survive a pass whose heat rate is this factor x the body's survival limit. */
static const double BODY_MARGIN = 1.1;
/* The time that the drive has for feathering = LEAD_WIDTHS x the pulse's width - LEAD_SIGMAS x the
 * uncertainty of the time of periapsis. */
static const double LEAD_WIDTHS = 2, LEAD_SIGMAS = 3;
static const double HELD_SIGMAS = 1.5; /* of the angle's error, taken off the starting angle */

/* The step holds the panel HOLD_K + SENSOR_SIGMAS x the thermocouple's error under its limit, and
 * allows for HEATING_SIGMAS of error in the heat rate that it infers from drag. */
static const double HOLD_K = 2, SENSOR_SIGMAS = 3, HEATING_SIGMAS = 3;
/* LEAST_MARGIN is a fixed factor on the measured heat rate. The others stand in for a limit that is
 * not set, and are too high to be reached. */
static const double LEAST_MARGIN = 1.05, NO_LIMIT_K = 2000, NO_LIMIT_W_CM2 = 1000;
/* The temperature is forecast with this factor on the heating, so that the panel also survives an
 * undeclared step in density. Our choice: it adds about 1% to `odyssey-steered`'s days. */
static const double UNDECLARED_STEP = 1.3;
/* The panels' share of the drag may be SHARE_SIGMAS above its nominal value, up to this cap. */
static const double SHARE_SIGMAS = 2, MOST_PANEL_SHARE = 0.96;
static const double HOLD_SHARE = AB_HOLD_PERCENT / 100.0;

/* This fraction of a full pass's drop is left for the last pass, which can then make up for either
 * too much or too little drag. */
static const double LAST_SHARE = 0.72;
/* The drag can be steered to a stop only if the drive turns this far in a pulse width. */
static const double LEAST_TURN_DEG = 15;

static double heating_sigma(const ab_flight_config *config, const ab_flight_state *state) {
    return sqrt(ab_heating_variance(config, state));
}

/* Returns the peak face-on heat rate at which a face-on panel would reach its nearest limit. */
static double face_on_limit_w_cm2(const ab_flight_config *config, const ab_flight_state *state,
                                  const ab_prediction *prediction) {
    const ab_limits *limits = &config->limits;
    const double by_rate =
        limits->panel_heat_rate_w_cm2 > 0 ? limits->panel_heat_rate_w_cm2 : NO_LIMIT_W_CM2;
    if (ab_panel_limit_c(limits) == 0 || !(prediction->pass.width_s > 0))
        return by_rate;
    ab_heating heating;
    ab_bell_heating(&prediction->pass, ab_resting_k(config, state), &heating);
    return fmin(by_rate,
                prediction->pass.peak_heat_rate_w_cm2 /
                    ab_panel_load(&config->vehicle.panel, &heating, ab_panel_limit_c(limits)));
}

static double angle_deg(double sine) {
    const double held = ab_clamp(sine, 0, 1);
    return ab_atan2(held, sqrt(1 - held * held)) / AB_RAD_PER_DEG;
}

/* Returns the angle at which the panels stand `worst_w_cm2`, plus what the drive can turn in time:
 * asin(face-on limit / worst) - the angle's error + rate x lead. */
static double start_deg(const ab_flight_config *config, const ab_flight_state *state,
                        const ab_prediction *prediction, double limit_w_cm2) {
    const double sine = limit_w_cm2 / prediction->steering.worst_w_cm2;
    const double lead_s =
        fmax(LEAD_WIDTHS * prediction->pass.width_s - LEAD_SIGMAS * prediction->timing_sigma_s, 0);
    const double turn_deg = ab_steers_in_pass(config, state) * config->steering.rate_deg_s * lead_s;
    const double error_deg = sine < 1 ? HELD_SIGMAS * config->steering.angle_sigma_deg : 0;
    return ab_clamp(angle_deg(sine) - error_deg + turn_deg, 0, AB_FACE_ON_DEG);
}

static double share_at(const ab_flight_config *config, double angle_deg) {
    return (double)ab_drag_share((float)config->steering.panel_share, (float)angle_deg);
}

/* Returns the mean drag share over a Gaussian pulse, if the angle is the starting one or that
 * which holds the panel's heating at HOLD_SHARE of its limit, whichever is smaller. */
static double steered_share(const ab_flight_config *config, const ab_prediction *prediction,
                            double limit_w_cm2) {
    double sum = 0, weights = 0;
    for (int point = 0; point < BELL_POINTS; point++) {
        const double weight = ab_exp(-ab_square((point + 0.5) * 3 / BELL_POINTS) / 2);
        const double heat = weight * prediction->pass.peak_heat_rate_w_cm2;
        sum += weight * share_at(config, fmin(angle_deg(HOLD_SHARE * limit_w_cm2 / heat),
                                              prediction->steering.start_deg));
        weights += weight;
    }
    return sum / weights;
}

/* Returns the drop by drag at which to stop: the target, or `last_share` of a full pass's drop
 * short of it. Returns 0 if even a pass twice as dense as predicted would leave a usual last pass.
 */
static double stop_km(const ab_flight_state *state, const ab_prediction *prediction, double factor,
                      double last_share) {
    const double left_km = ab_distance_km(state) - prediction->gravity_drop_km;
    const double full_km = factor * prediction->drop_km;
    if (left_km > (2 + LAST_SHARE) * prediction->drop_km)
        return 0;
    return fmax(left_km < full_km ? left_km : left_km - last_share * full_km, 1e-3);
}

/* Plans to stop at the target, or short of it by a last pass's drop. The starting angle is lowered
 * to the one that gives that drag: plate = 0.8 s + 0.2 s^3, as in ab_drag_share, is solved for the
 * sine s by one iteration from s = plate. `factor` is the surrogate's correction to the drag. */
static void plan_stop(const ab_flight_config *config, const ab_flight_state *state,
                      ab_prediction *prediction, double factor, double last_share) {
    ab_steering_plan *plan = &prediction->steering;
    const double face_on_mps = plan->face_on_mps;
    const double most_share = fmin(factor * plan->drag_share, 1);
    const double drop_km = stop_km(state, prediction, most_share / plan->drag_share, last_share);
    if (drop_km == 0)
        return;
    const double goal_km =
        prediction->orbit.apoapsis_radius_km - prediction->gravity_drop_km - drop_km;
    ab_pass trial = prediction->pass;
    for (int iteration = 0; iteration < 2; iteration++) /* the drop is not quite linear in drag */
        ab_add_drag(&config->planet,
                    (trial.next.apoapsis_radius_km - goal_km) / prediction->drop_km_per_mps,
                    &trial);
    plan->stop_mps = fmax(trial.drag_delta_v_mps, AB_NO_DRAG_MPS);
    const double share = ab_clamp(plan->stop_mps / face_on_mps, share_at(config, 0), most_share);
    const double plate = 1 - (1 - share) / config->steering.panel_share;
    const double sine = plate / (0.8 + 0.2 * plate * plate);
    plan->start_deg =
        fmin(plan->safe_start_deg, share < most_share ? angle_deg(sine) : AB_FACE_ON_DEG);
    ab_add_drag(&config->planet, share * face_on_mps - prediction->pass.drag_delta_v_mps,
                &prediction->pass);
}

/* Fills `prediction->steering`, and scales the predicted face-on drag by the drag share. */
void ab_plan_steering(const ab_flight_config *config, const ab_flight_state *state,
                      ab_prediction *prediction) {
    ab_steering_plan *plan = &prediction->steering;
    ab_pass *pass = &prediction->pass;
    if (config->steering.panel_share == 0)
        return;
    const bool turns = ab_can_steer(config, state);
    const double limit_w_cm2 = face_on_limit_w_cm2(config, state, prediction);
    const bool stops = ab_steers_in_pass(config, state) &&
                       config->steering.rate_deg_s * pass->width_s > LEAST_TURN_DEG;
    plan->worst_w_cm2 = BODY_MARGIN * config->limits.heat_rate_w_cm2;
    plan->start_deg = plan->safe_start_deg =
        turns ? start_deg(config, state, prediction, limit_w_cm2) : state->drive.angle_deg;
    plan->limit_w_cm2 = limit_w_cm2;
    plan->drag_share = ab_steers_in_pass(config, state)
                           ? steered_share(config, prediction, limit_w_cm2)
                           : share_at(config, plan->start_deg);
    if (pass->status != AB_STATUS_OK || pass->peak_heat_rate_w_cm2 > config->limits.heat_rate_w_cm2)
        plan->drag_share = 1; /* not fit to fly, and its next orbit may have no drag to scale */
    plan->least_share = stops ? share_at(config, 0) : plan->drag_share;
    ab_add_drag(&config->planet, (plan->drag_share - 1) * plan->face_on_mps, pass);
    prediction->drop_km *= plan->drag_share;
    if (stops && pass->status == AB_STATUS_OK && plan->face_on_mps > AB_LEAST_DRAG_MPS)
        plan_stop(config, state, prediction, 1, LAST_SHARE);
}

/* Revises the chosen burn's pass with the surrogate's drag and the policy's plan. Every limit has
 * been checked by now, and the starting angle stays within the safe one, so no network can affect
 * a limit. */
static void revise(const ab_flight_config *config, ab_flight_state *state, ab_decision *decision) {
    ab_prediction *flown = &state->flown;
    const ab_steering_plan *plan = &flown->steering;
    const double factor = ab_drag_correction(config, state, flown->burn_mps);
    const bool planned = decision->source == AB_SOURCE_POLICY && state->ahead.last_share > 0;
    if ((factor == 1 && !planned) || flown->pass.status != AB_STATUS_OK)
        return;
    if (plan->stop_mps > 0)
        plan_stop(config, state, flown, factor,
                  planned ? (double)state->ahead.last_share : LAST_SHARE);
    else
        ab_add_drag(&config->planet,
                    fmin(factor * plan->drag_share, 1) * plan->face_on_mps -
                        flown->pass.drag_delta_v_mps,
                    &flown->pass);
    decision->predicted_apoapsis_km = flown->pass.next.apoapsis_radius_km;
}

/* Writes the step function's plan for the pass in `state->flown`, and reports it in `decision`. */
void ab_write_plan(const ab_flight_config *config, ab_flight_state *state, ab_decision *decision) {
    decision->panel_start_deg = AB_FACE_ON_DEG;
    decision->predicted_drag_share = 1;
    if (config->steering.panel_share == 0)
        return;
    revise(config, state, decision);
    const ab_prediction *flown = &state->flown;
    const ab_steering_plan *steering = &flown->steering;
    const ab_panel *panel = &config->vehicle.panel;
    const ab_limits *limits = &config->limits;
    const ab_hardware *hardware = &config->hardware;
    const double count_mps = config->count_mps, sigma = heating_sigma(config, state);
    const double mps_per_count = count_mps / (1 + hardware->thruster_share);
    const double w_cm2_per_mps2 =
        flown->pass.peak_heat_rate_w_cm2 / fmax(flown->pass.peak_deceleration_mps2, 1e-15);
    const double step =
        config->estimator.step_chance > 0 ? fmax(config->estimator.step_factor, 1) : 1;
    const double hold_k =
        ab_panel_limit_c(limits) + AB_ZERO_C_K - HOLD_K - SENSOR_SIGMAS * hardware->thermocouple_k;
    const bool measured = hardware->thermocouple_k > 0;
    const bool steers = ab_steers_in_pass(config, state) && flown->pass.status == AB_STATUS_OK &&
                        steering->face_on_mps > AB_NO_DRAG_MPS;
    state->plan = (ab_pass_plan){
        .periapsis_time_s = decision->periapsis_time_s + state->clock.offset_s,
        .first_s = (float)(decision->drag_start_s - decision->periapsis_time_s),
        .last_s = (float)(decision->drag_end_s - decision->periapsis_time_s),
        .width_s = (float)fmax(flown->pass.width_s, 1),
        .timing_sigma_s = (float)flown->timing_sigma_s,
        /* A multiple of 1/16 degree is exact in single precision. */
        .start_deg = (float)(round(steering->start_deg * 16) / 16),
        .rate_deg_s = steers ? (float)config->steering.rate_deg_s : 0,
        .panel_share = (float)config->steering.panel_share,
        .most_panel_share = (float)fmin(config->steering.panel_share *
                                            (1 + SHARE_SIGMAS * config->steering.share_sigma),
                                        MOST_PANEL_SHARE),
        .w_cm2_per_count = (float)(steers * w_cm2_per_mps2 * mps_per_count),
        .mps_per_count = (float)mps_per_count,
        .bias_counts = (float)(steers ? state->calibration.bias_mps2 / count_mps : 0),
        /* Rounding to whole counts adds noise of 1 / sqrt(12), or about 0.3. */
        .noise_counts = (float)(steers ? ab_rss(hardware->noise_mps2 / count_mps, 0.3) : 0),
        /* `spike` is ln(highest second / peak). With no thermocouple, add 1 sigma of heating. */
        .margin = (float)(LEAST_MARGIN * exp(state->estimator.spike.mean + !measured * sigma)),
        .step_margin = (float)fmax(step, UNDECLARED_STEP),
        .worst_w_cm2 = (float)fmax(steering->worst_w_cm2, 1e-6),
        .hold_w_cm2 =
            (float)(limits->panel_heat_rate_w_cm2 > 0
                        ? limits->panel_heat_rate_w_cm2 / step * exp(-HEATING_SIGMAS * sigma)
                        : NO_LIMIT_W_CM2),
        .hold_k = (float)(ab_panel_limit_c(limits) != 0 ? hold_k : NO_LIMIT_K),
        .k_per_j_cm2 = (float)(1e4 * panel->accommodation / panel->heat_capacity_j_m2_k),
        .radiance = (float)(2 * fmax(panel->emissivity, 1e-6) * AB_STEFAN_BOLTZMANN_W_M2_K4 /
                            panel->heat_capacity_j_m2_k),
        .rest_k = (float)ab_resting_k(config, state),
        /* With a thermocouple the model is only a backup, so it is set 2 sigma low, not high. */
        .rise_factor = (float)exp((measured ? -2 : HEATING_SIGMAS) * sigma),
        .thermocouple_k = (float)hardware->thermocouple_k,
        .face_on_mps = (float)(steers * steering->face_on_mps),
        .stop_mps = (float)steering->stop_mps};
    decision->panel_start_deg = (double)state->plan.start_deg;
    decision->panel_limit_w_cm2 = steering->limit_w_cm2;
    decision->stop_delta_v_mps = steering->stop_mps;
    decision->predicted_drag_share = ab_planned_share(flown);
}
