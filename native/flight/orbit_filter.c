/* The orbit filter: a Kalman filter on the errors of the estimated orbit.
 *
 * The measured drag gives the change in period, and the centroid of its pulse gives the time of
 * periapsis, so the period is observable. Density is a coarse altimeter for the radius of
 * periapsis. The states are the errors in
 *
 *     TIME       of this apoapsis, in s
 *     AXIS       the semi-major axis, in km
 *     PERIAPSIS  its radius, in km
 *     LEAD       of the centroid over periapsis, in pulse widths, from a lasting density gradient
 *     GAIN       of the measured drag, as a share: scale factor and attitude thrusters
 *     DRIFT      of periapsis at each pass, in sigmas, from the unknown field of a slow rotator
 *     BIAS       of the altimeter, in scale heights: the constant error of the atmosphere model
 *     CLIMATE    the part of that which changes with latitude and season
 *
 * The first three are moved into the estimated orbit as they are found. */
#include "flight/kalman.h"
#include "flight/navigation.h"

#include "orbit/elements.h"

enum { TIME, AXIS, PERIAPSIS, LEAD, GAIN, DRIFT, BIAS, CLIMATE, STATES };

enum { AGREEING_FIXES = 3, OUTLIERS_RUNNING = 3 }; /* that are believed over the filter */

/* What a field of degree 4 misses of periapsis in a pass: on a round orbit, which is low all the
 * way, and on any. Against GMM-3 to degree 80 it is 0.03 to 0.12 km on Odyssey's orbits. */
static const double GRAVITY_PERIAPSIS_KM = 0.25, LEAST_GRAVITY_PERIAPSIS_KM = 0.06;

/* Where the ground under periapsis stays the same, so does the field's pull. That moves periapsis
 * by these many times `gravity_per_km` times its radius squared: as drawn fields do at Venus. */
static const double ROUND_DRIFT = 3.2, LEAST_DRIFT = 0.8, DRIFT_MEMORY = 0.998;
static const double FORGETTING_TURN_RAD = 0.2; /* of the planet in an orbit: a wave of degree 8 */

/* Our assumptions, one sigma. */
static const double LEAST_GAIN_SIGMA = 0.005, GAIN_MEMORY = 0.999, LEAST_DRAG_SHARE = 0.005;
static const double THRUSTER_UNCERTAINTY = 0.5; /* of their specified share */
static const double LEAD_SIGMA = 0.25, LEAD_MEMORY = 0.98;
static const double SAG_SHARE = 1.5; /* of what a wide pulse takes off periapsis; its errors last */
static const double BIAS_SIGMA = 4, CLIMATE_SIGMA = 0.8, CLIMATE_MEMORY = 0.995;

/* A gradient g along the track moves the centroid by g v w^2, but a pulse wider than the first of
 * these spans more than a lasting gradient does. Beyond the second, its centroid is ill defined. */
static const double WIDEST_LEAD_S = 120, ILL_DEFINED_S = 210;

/* The tails of a wider pulse reach the ends of the record, so its drag is measured less well. */
static const double WIDE_PULSE_S = 170;

/* An unverified burn may have been reversed or tripled: an error of twice its size, taken as 3
 * sigma. */
static const double UNVERIFIED_SIGMA = 2 / 3.0;

/* A centroid's scatter from pass to pass, in widths: a wider pulse meets more of the gradient. A
 * factor on its variance is learned in flight. */
static const double SCATTER_SHARE = 0.06, SCATTER_PER_S = 7e-4;
static const double SCATTER_GAIN = 0.05, LEAST_SCATTER = 0.5, MOST_SCATTER = 10;

/* Squares of a surprise in sigmas. The gate on a fix's three numbers is wide, since the errors of
 * gravity are not quite random; a gross error is far beyond it all the same. */
static const double FIX_GATE = 50, CENTROID_GATE = 9, MISTIMED_GATE = 36, ALTIMETER_GATE = 9;
/* A doubted correction counts as this many sigmas. Periapsis is doubted from two scale heights. */
static const double CORRECTION_SIGMAS = 3, DOUBTED_HEIGHTS = 2;
static const double ANGLE_GATE_DEG = 5, ANGLE_SIGMAS = 6;
static const double LEAST_VARIANCE = 1e-10; /* of a perfect fix, so that rounding stays harmless */

/* Kepler's third law: of half an orbit, for each km of semi-major axis. */
static double half_s_per_km(const ab_planet *planet, const ab_orbit *orbit) {
    return 0.75 * ab_period_s(planet, orbit) / ab_axis_km(orbit);
}

static double sigma_of(const ab_orbit_filter *filter, const double row[STATES]) {
    return sqrt(fmax(ab_variance_of(STATES, filter->covariance, row), 0));
}

static const double TIME_ROW[STATES] = {[TIME] = 1}, PERIAPSIS_ROW[STATES] = {[PERIAPSIS] = 1};
static const double APOAPSIS_ROW[STATES] = {[AXIS] = 2, [PERIAPSIS] = -1};

double ab_apoapsis_sigma_km(const ab_flight_state *state) {
    return sigma_of(&state->navigator.filter, APOAPSIS_ROW);
}

double ab_apoapsis_time_sigma_s(const ab_flight_state *state) {
    return sigma_of(&state->navigator.filter, TIME_ROW);
}

double ab_periapsis_sigma_km(const ab_flight_state *state) {
    return sigma_of(&state->navigator.filter, PERIAPSIS_ROW);
}

/* Of the coming periapsis, if the burn before it may move the semi-major axis by `axis_sigma_km`.
 */
double ab_timing_sigma_s(const ab_planet *planet, const ab_flight_state *state,
                         double axis_sigma_km) {
    const double s_per_km = half_s_per_km(planet, &state->orbit);
    const double row[STATES] = {[TIME] = 1, [AXIS] = s_per_km};
    return sqrt(ab_square(sigma_of(&state->navigator.filter, row)) +
                ab_square(s_per_km * axis_sigma_km));
}

static double roundness(const ab_orbit *orbit) {
    return ab_square(orbit->periapsis_radius_km / ab_axis_km(orbit));
}

static double drift_scale_km(const ab_flight_config *config, const ab_orbit *orbit) {
    const double turn_rad = fabs(config->planet.spin_rad_s) * ab_period_s(&config->planet, orbit);
    return fmax(1 - turn_rad / FORGETTING_TURN_RAD, 0) *
           (LEAST_DRIFT + ROUND_DRIFT * roundness(orbit)) * config->estimator.gravity_per_km *
           ab_square(orbit->periapsis_radius_km);
}

/* What the unknown field adds to periapsis at each pass, as far as fixes have shown it. */
ab_average ab_drift_km(const ab_flight_config *config, const ab_flight_state *state) {
    const ab_orbit_filter *filter = &state->navigator.filter;
    const double scale_km = drift_scale_km(config, &state->orbit);
    return (ab_average){scale_km * filter->mean[DRIFT],
                        ab_square(scale_km) * filter->covariance[DRIFT * STATES + DRIFT]};
}

static double gravity_walk_km(const ab_orbit *orbit) {
    return fmax(GRAVITY_PERIAPSIS_KM * roundness(orbit), LEAST_GRAVITY_PERIAPSIS_KM);
}

/* Of periapsis after that many passes with no measurement. */
double ab_periapsis_sigma_after_km(const ab_flight_config *config, const ab_flight_state *state,
                                   double passes) {
    const double row[STATES] = {[PERIAPSIS] = 1,
                                [DRIFT] = passes * drift_scale_km(config, &state->orbit)};
    const double new_drift =
        (1 - ab_square(DRIFT_MEMORY)) * passes / 3; /* an integrated random walk */
    return sqrt(ab_square(sigma_of(&state->navigator.filter, row)) +
                ab_square(row[DRIFT]) * new_drift +
                passes * ab_square(gravity_walk_km(&state->orbit)));
}

/* Of ln(density), from how far periapsis may have moved since a pass last measured the density. */
double ab_unmeasured_variance(const ab_planet *planet, const ab_flight_state *state) {
    return fmax(ab_square(ab_periapsis_sigma_km(state)) -
                    ab_square(state->navigator.measured_sigma_km),
                0) /
           ab_square(planet->scale_height_km);
}

static double gain_variance(const ab_hardware *hardware) {
    return ab_square(LEAST_GAIN_SIGMA) + ab_square(hardware->scale_share) +
           ab_square(THRUSTER_UNCERTAINTY * hardware->thruster_share);
}

/* An orbit, the time of its apoapsis, and the filter on their errors. */
typedef struct {
    ab_orbit *orbit;
    double *time_s;
    ab_orbit_filter *filter;
} belief;

static belief own(ab_flight_state *state) {
    return (belief){&state->orbit, &state->time_s, &state->navigator.filter};
}

static belief rival(ab_navigator *navigator) {
    return (belief){&navigator->rival_orbit, &navigator->rival_time_s, &navigator->rival};
}

/* Move the errors that have been found into the orbit. */
static void correct(belief it) {
    double *found = it.filter->mean;
    *it.time_s += found[TIME];
    it.orbit->apoapsis_radius_km += ab_inner(STATES, APOAPSIS_ROW, found);
    it.orbit->periapsis_radius_km += found[PERIAPSIS];
    found[TIME] = found[AXIS] = found[PERIAPSIS] = 0;
}

/* Noise that moves periapsis by so much, and the axis by so much with it. */
static void add_noise(ab_orbit_filter *filter, double periapsis_km, double axis_km) {
    double *covariance = filter->covariance;
    covariance[AXIS * STATES + AXIS] += axis_km * axis_km;
    covariance[AXIS * STATES + PERIAPSIS] += axis_km * periapsis_km;
    covariance[PERIAPSIS * STATES + AXIS] += axis_km * periapsis_km;
    covariance[PERIAPSIS * STATES + PERIAPSIS] += periapsis_km * periapsis_km;
}

/* With the error that it does not state. */
static ab_fix widened(const ab_flight_config *config, ab_fix fix) {
    fix.apoapsis_sigma_km = ab_rss(fix.apoapsis_sigma_km, config->hardware.fix_km);
    fix.periapsis_sigma_km = ab_rss(fix.periapsis_sigma_km, config->hardware.fix_km);
    return fix;
}

/* From this fix alone. */
static void start(const ab_flight_config *config, belief it, const ab_fix *fix) {
    *it.orbit = fix->orbit;
    *it.time_s = fix->apoapsis_time_s;
    *it.filter = (ab_orbit_filter){0};
    it.filter->covariance[TIME] = ab_square(fix->time_sigma_s);
    it.filter->covariance[LEAD * STATES + LEAD] = ab_square(LEAD_SIGMA);
    it.filter->covariance[GAIN * STATES + GAIN] = gain_variance(&config->hardware);
    it.filter->covariance[BIAS * STATES + BIAS] = ab_square(BIAS_SIGMA);
    it.filter->covariance[CLIMATE * STATES + CLIMATE] = ab_square(CLIMATE_SIGMA);
    it.filter->covariance[DRIFT * STATES + DRIFT] = 1;
    add_noise(it.filter, 0, fix->apoapsis_sigma_km / 2);
    add_noise(it.filter, fix->periapsis_sigma_km, fix->periapsis_sigma_km / 2);
}

/* The turn that takes one orbit's axes to the other's, from their quaternions. */
static bool angles_agree(const ab_orbit *believed, const ab_fix *fix) {
    double one[AB_ELEMENTS], other[AB_ELEMENTS];
    ab_elements_of(believed, one);
    ab_elements_of(&fix->orbit, other);
    const double gate_deg = fmin(ANGLE_GATE_DEG + ANGLE_SIGMAS * fix->angle_sigma_deg, 180);
    return fabs(ab_inner(4, one + AB_QW, other + AB_QW)) >= cos(gate_deg * AB_RAD_PER_DEG / 2);
}

/* Takes the fix if it agrees. Drag says little of the angles, so they are the fix's own. */
static bool takes(belief it, const ab_fix *fix) {
    const struct {
        const double *row;
        double error, sigma;
    } parts[] = {{PERIAPSIS_ROW, fix->orbit.periapsis_radius_km - it.orbit->periapsis_radius_km,
                  fix->periapsis_sigma_km},
                 {APOAPSIS_ROW, fix->orbit.apoapsis_radius_km - it.orbit->apoapsis_radius_km,
                  fix->apoapsis_sigma_km},
                 {TIME_ROW, fix->apoapsis_time_s - *it.time_s, fix->time_sigma_s}};
    ab_orbit_filter updated = *it.filter;
    double surprise = 0;
    for (int part = 0; part < 3; part++)
        surprise += ab_update(STATES, updated.mean, updated.covariance, parts[part].row,
                              parts[part].error, ab_square(parts[part].sigma) + LEAST_VARIANCE);
    if (!ab_within(surprise, 0, FIX_GATE) || !angles_agree(it.orbit, fix))
        return false;
    *it.filter = updated;
    correct(it);
    it.orbit->inclination_deg = fix->orbit.inclination_deg;
    it.orbit->raan_deg = fix->orbit.raan_deg;
    it.orbit->aop_deg = fix->orbit.aop_deg;
    return true;
}

void ab_take_first_fix(const ab_flight_config *config, ab_flight_state *state, const ab_fix *fix) {
    state->navigator = (ab_navigator){.heard_s = state->now_s, .scatter = 1};
    const ab_fix first = widened(config, *fix);
    start(config, own(state), &first);
}

/* After a long outage, even a grossly wrong fix passes the gate. So a correction that would be
 * fatal if it were wrong stays in doubt until the next fix agrees. */
static void doubt_correction(const ab_flight_config *config, ab_orbit_filter *filter, double late_s,
                             double higher_km) {
    if (config->limits.timing_s > 0 && fabs(late_s) > config->limits.timing_s)
        filter->covariance[TIME] += ab_square(late_s / CORRECTION_SIGMAS);
    if (higher_km > DOUBTED_HEIGHTS * config->planet.scale_height_km)
        add_noise(filter, higher_km / CORRECTION_SIGMAS, 0);
}

/* A fix is one more measurement. Returns whether it was taken. */
bool ab_take_fix(const ab_flight_config *config, ab_flight_state *state, const ab_fix *stated) {
    const ab_fix whole = widened(config, *stated), *fix = &whole;
    ab_navigator *navigator = &state->navigator;
    const bool knew = ab_apoapsis_sigma_km(state) <
                      fmax(state->briefing.tolerance_km / 2, 2 * fix->apoapsis_sigma_km);
    const double time_s = state->time_s, periapsis_km = state->orbit.periapsis_radius_km;
    if (takes(own(state), fix)) {
        navigator->confirmed = knew;
        doubt_correction(config, &navigator->filter, state->time_s - time_s,
                         state->orbit.periapsis_radius_km - periapsis_km);
    } else {
        if (navigator->rival_fixes == 0 || !takes(rival(navigator), fix)) {
            start(config, rival(navigator), fix);
            navigator->rival_fixes = 0;
        }
        if (++navigator->rival_fixes < AGREEING_FIXES) {
            navigator->confirmed &= navigator->rival_fixes == 1;
            ab_note(state, AB_EVENT_FIX_REJECTED);
            return false;
        }
        state->orbit = navigator->rival_orbit;
        state->time_s = navigator->rival_time_s;
        navigator->filter = navigator->rival;
        navigator->confirmed = 1;
        ab_note(state, AB_EVENT_FIX_BELIEVED);
    }
    navigator->rival_fixes = navigator->passes_since_fix = 0;
    navigator->unverified_km = 0;
    return true;
}

static void add_burn_noise(ab_orbit_filter *filter, double size_km, double axis_km, double time_s) {
    add_noise(filter, size_km, size_km / 2);
    add_noise(filter, 0, axis_km);
    filter->covariance[TIME] += ab_square(time_s);
}

/* The estimated orbit gets its burn as the pass is predicted; the rival gets it here. Only one burn
 * is taken to fail, so of those that are unverified only the largest counts. Made away from
 * apoapsis, a burn also turns the line of apsides, by about its anomaly times its share of 2 a e.
 */
void ab_filter_burn(const ab_planet *planet, ab_flight_state *state, const ab_measured_burn *burn) {
    ab_navigator *navigator = &state->navigator;
    const ab_orbit *orbit = &state->orbit;
    const ab_burn_phase phase = ab_phase_of_burn(state);
    const double km_per_mps = state->flown.km_per_mps / phase.efficiency;
    const double moved_km = km_per_mps * fabs(burn->delta_v_mps);
    const double unverified_km = fmax(navigator->unverified_km, burn->verified ? 0 : moved_km);
    const double size_km =
        sqrt(ab_square(km_per_mps * burn->sigma_mps) + ab_square(phase.periapsis_sigma * moved_km) +
             ab_square(UNVERIFIED_SIGMA) *
                 (ab_square(unverified_km) - ab_square(navigator->unverified_km)));
    const double turn_rad =
        fmin(state->burn_anomaly_rad, 1) / 2 * moved_km /
        fmax(orbit->apoapsis_radius_km - orbit->periapsis_radius_km, moved_km + 1);
    const double time_s = turn_rad / AB_TURN_RAD * ab_period_s(planet, orbit);
    navigator->unverified_km = unverified_km;
    add_burn_noise(&navigator->filter, size_km, phase.axis_sigma * moved_km, time_s);
    if (navigator->rival_fixes > 0) {
        add_burn_noise(&navigator->rival, size_km, phase.axis_sigma * moved_km, time_s);
        navigator->rival_orbit =
            ab_burn(planet, &navigator->rival_orbit, phase.efficiency * burn->delta_v_mps);
    }
}

/* Density as an altimeter. With H the scale height, a pass that measured ln(density / model) = s
 * gives
 *
 *     -H s = PERIAPSIS + H (BIAS + CLIMATE)
 *
 * Returns how much higher periapsis is now estimated to have been. */
double ab_filter_density(const ab_planet *planet, ab_flight_state *state, double log_scale,
                         double sigma) {
    ab_orbit_filter *filter = &state->navigator.filter;
    const double height_km = planet->scale_height_km, before_km = filter->mean[PERIAPSIS];
    const double row[STATES] = {[PERIAPSIS] = 1, [BIAS] = height_km, [CLIMATE] = height_km};
    const double innovation_km = -height_km * log_scale - ab_inner(STATES, row, filter->mean);
    const double noise =
        fmax(ab_square(height_km * sigma),
             ab_square(innovation_km) / ALTIMETER_GATE - ab_square(sigma_of(filter, row)));
    ab_update(STATES, filter->mean, filter->covariance, row, -height_km * log_scale, noise);
    return filter->mean[PERIAPSIS] - before_km;
}

/* The clock is wrong by about that much, in an unknown direction. */
void ab_filter_clock(ab_flight_state *state, double error_s) {
    state->navigator.filter.covariance[TIME] += ab_square(error_s);
}

static double lead_scale_s(double width_s) {
    return fmin(width_s, WIDEST_LEAD_S) * fmax(ab_square(width_s / ILL_DEFINED_S), 1);
}

/* One centroid a few sigmas from its prediction is the atmosphere's doing, and counts for little. A
 * run of them on one side means that the filter is wrong, and its covariance is opened up. Returns
 * false for one so far off that the time itself must be wrong. */
static bool measure_centroid(ab_navigator *navigator, double late_s, double width_s, double sigma_s,
                             double s_per_km) {
    ab_orbit_filter *filter = &navigator->filter;
    const double row[STATES] = {[TIME] = 1, [LEAD] = lead_scale_s(width_s)};
    const double scatter_s = width_s * (SCATTER_SHARE + width_s * SCATTER_PER_S);
    const double surprise_s = late_s - ab_inner(STATES, row, filter->mean);
    double noise = ab_square(sigma_s) + navigator->scatter * ab_square(scatter_s);
    const double surprise = ab_square(surprise_s) / (ab_square(sigma_of(filter, row)) + noise);
    if (surprise > MISTIMED_GATE && fabs(surprise_s) > AB_PULSE_WIDTHS / 2 * width_s) {
        filter->covariance[TIME] += ab_square(surprise_s);
        navigator->confirmed = 0;
        return false;
    }
    const int32_t side = surprise < CENTROID_GATE ? 0 : surprise_s > 0 ? 1 : -1;
    navigator->outliers = side + (side * navigator->outliers > 0 ? navigator->outliers : 0);
    navigator->scatter =
        ab_clamp(navigator->scatter * (1 + SCATTER_GAIN * (fmin(surprise, CENTROID_GATE) - 1)),
                 LEAST_SCATTER, MOST_SCATTER);
    const bool running = side * navigator->outliers >= OUTLIERS_RUNNING;
    if (running) {
        filter->covariance[TIME] += ab_square(surprise_s);
        add_noise(filter, 0, surprise_s / (2 * OUTLIERS_RUNNING * s_per_km));
    } else if (side != 0)
        noise *= surprise / CENTROID_GATE;
    ab_update(STATES, filter->mean, filter->covariance, row, late_s, noise);
    navigator->confirmed =
        !running && navigator->rival_fixes < 2 && (side == 0 || navigator->confirmed);
    return true;
}

/* From periapsis on to the next apoapsis. `km_per_mps` is what drag takes off the axis. Drag that
 * acts off periapsis turns the line of apsides away from it, by its lead times the share of the
 * eccentricity that it removes. */
static void climb(const ab_flight_config *config, belief it, const ab_prediction *flown,
                  const ab_pass *pass, bool felt, double km_per_mps, double drag_sigma_mps) {
    double *mean = it.filter->mean, *covariance = it.filter->covariance;
    const double axis = ab_axis_km(&pass->next), lost_km = km_per_mps * pass->drag_delta_v_mps;
    const double e = ab_eccentricity(&pass->next), rounding = lost_km * (1 - e) / (e * axis);
    /* A pulse with an RMS of s rad lowers periapsis by s^2 / 2 of the axis that it takes. */
    const double speed_km_s =
        sqrt(config->planet.mu_km3_s2 * (1 + e) / pass->next.periapsis_radius_km);
    const double sag_km = lost_km * ab_square(pass->width_s * speed_km_s / axis) / 2;
    const double drag_share = ab_rss(LEAST_DRAG_SHARE, config->hardware.drag_share);
    if (felt)
        ab_shear(STATES, mean, covariance, AXIS, GAIN,
                 lost_km * fmax(ab_square(pass->width_s / WIDE_PULSE_S), 1));
    ab_shear(STATES, mean, covariance, TIME, LEAD, -rounding * lead_scale_s(pass->width_s));
    add_noise(it.filter, 0,
              sqrt(ab_square(km_per_mps * drag_sigma_mps) + ab_square(drag_share * lost_km) +
                   ab_square(config->estimator.gravity_per_km * axis * axis)));
    add_noise(it.filter, ab_rss(gravity_walk_km(&pass->next), SAG_SHARE * sag_km), 0);
    add_noise(it.filter, flown->guess_sigma_km, 0);
    add_noise(it.filter, 0, flown->guess_sigma_km);
    ab_shear(STATES, mean, covariance, PERIAPSIS, DRIFT, drift_scale_km(config, &pass->next));
    ab_fade(STATES, mean, covariance, DRIFT, DRIFT_MEMORY, 1);
    ab_shear(STATES, mean, covariance, TIME, AXIS, half_s_per_km(&config->planet, &pass->next));
    ab_fade(STATES, mean, covariance, LEAD, LEAD_MEMORY, ab_square(LEAD_SIGMA));
    ab_fade(STATES, mean, covariance, GAIN, GAIN_MEMORY, gain_variance(&config->hardware));
    ab_fade(STATES, mean, covariance, CLIMATE, CLIMATE_MEMORY, ab_square(CLIMATE_SIGMA));
    *it.orbit = pass->next;
    *it.time_s += pass->duration_s;
    correct(it);
}

/* It is given the same drag as the believed orbit. One that could not have survived is dropped. */
static void carry_rival(const ab_flight_config *config, ab_flight_state *state, bool felt,
                        double drag_sigma_mps) {
    const belief it = rival(&state->navigator);
    const ab_prediction *flown = &state->flown;
    const ab_drag vacuum = {0};
    ab_pass pass;
    ab_propagate_within(&config->planet, &vacuum, it.orbit, *it.time_s, &state->work_left, &pass);
    pass.width_s = flown->pass.width_s;
    if (pass.status == AB_STATUS_OK)
        ab_add_drag(&config->planet, flown->pass.drag_delta_v_mps, &pass);
    if (pass.status != AB_STATUS_OK) {
        state->navigator.rival_fixes = 0;
        return;
    }
    const double size = ab_axis_km(it.orbit) / ab_axis_km(&flown->orbit);
    ab_shear(STATES, it.filter->mean, it.filter->covariance, TIME, AXIS,
             half_s_per_km(&config->planet, it.orbit));
    climb(config, it, flown, &pass, felt, size * size * flown->drop_km_per_mps / 2, drag_sigma_mps);
}

/* Carry the believed orbit over the pass that `state->flown` holds, to the next apoapsis. The
 * pulse's drag has gone into that pass, and is good to `drag_sigma_mps`. */
void ab_filter_pass(const ab_flight_config *config, ab_flight_state *state, const ab_pulse *pulse,
                    double drag_sigma_mps) {
    const ab_prediction *flown = &state->flown;
    const ab_pass *pass = &flown->pass;
    const double s_per_km = half_s_per_km(&config->planet, &flown->orbit);
    ab_navigator *navigator = &state->navigator;
    if (navigator->rival_fixes > 0)
        carry_rival(config, state, pulse->seen, drag_sigma_mps);
    ab_shear(STATES, navigator->filter.mean, navigator->filter.covariance, TIME, AXIS, s_per_km);
    if (pulse->seen && pulse->timed &&
        !measure_centroid(navigator, pulse->centroid_s - state->time_s - pass->centroid_s,
                          pass->width_s, pulse->centroid_sigma_s, s_per_km)) {
        ab_note(state, AB_EVENT_CLOCK_ERROR);
        state->clock.lost |= state->clock.counter_s == 0; /* only a counter can clear the clock */
    }
    climb(config, own(state), flown, pass, pulse->seen, flown->drop_km_per_mps / 2, drag_sigma_mps);
    navigator->passes_since_fix++;
}
