/* The steering law. It uses no network and no orbit integrator.
 *
 * Each second it asks: if the drive began to feather now, at its full rate, while the heating rose
 * as fast as it credibly could, would the panel stay within its limits? If not, it feathers. If it
 * would with room to spare, it turns toward face-on, unless that would give too much drag.
 *
 * A "width" is the standard deviation in time of the drag pulse. A constant with no source is our
 * own choice. */
#include "flight/steering.h"

#include "orbit/elementary.h"

#include <stdbool.h>

/* The points in a forecast; the consecutive samples that show a frozen count, and a stuck drive;
 * and the size from which a 16-bit count is taken as saturated. */
enum { FORECAST_STEPS = 8, FROZEN_STEPS = 30, LAGGING_STEPS = 5, SATURATED = INT16_MAX - 1 };

static const float HEAT_GAIN = 0.4f;  /* of the exponential filter on the heat rate, per sample */
static const float NOISE_SIGMAS = 2;  /* of a count's noise, added to the filtered heat rate */
static const float BIAS_SECONDS = 10; /* the weight of the plan's bias, in samples */
static const float VACUUM_WIDTHS = 4.5f; /* this long before periapsis, a count is all bias */

/* The forecast allows for a pulse that is NARROW x the predicted width and TIMING_SIGMAS late. It
 * takes the peak as at most FARTHEST_WIDTHS away, since noise hides the heating further out. */
static const float NARROW = 0.9f, TIMING_SIGMAS = 2, FARTHEST_WIDTHS = 3;
static const float REACTION_S = 3;      /* the filter's lag and the command's delay; assumed */
static const float ANGLE_ERROR_DEG = 2; /* added to the drive's angle, for the attitude error */

/* To turn toward face-on, the forecast must be this far under the limits, so as not to chatter. */
static const float SPARE_K = 8, SPARE_SHARE = 0.05f;
static const float OPENING_WIDTHS = 1.5f; /* this long after periapsis, little drag is left */
static const float SPARE_DRAG = 0.04f;    /* dead band on the drag share, when steering to a stop */

/* The pass's whole drag is estimated from the prediction and from the drag measured so far. The two
 * have equal weight once this fraction of the pulse is past. */
static const float PRIOR_SHARE = 0.02f;

/* The accelerometer is taken as failed if the measured temperature rise is over
 * SUSPECT_FACTOR x the modelled rise + SUSPECT_K + SUSPECT_SIGMAS x the thermocouple's error. */
static const float SUSPECT_FACTOR = 2, SUSPECT_K = 10, SUSPECT_SIGMAS = 5;
/* A repeated count shows a fault after FROZEN_STEPS, or after FROZEN_HOT_STEPS if the sensor is
 * noisy and the face-on drag is over HOT_COUNTS, when the panel could overheat in less time. */
static const float HOT_COUNTS = 30;
static const int32_t FROZEN_HOT_STEPS = 8;
static const float LAG_S = 3, LAG_DEG = 1; /* the drive may lag by LAG_S of travel + LAG_DEG */

static float smaller(float a, float b) { return a < b ? a : b; }
static float larger(float a, float b) { return a > b ? a : b; }
static float limited(float x, float low, float high) { return smaller(larger(x, low), high); }
static float squared(float x) { return x * x; }

/* Returns (1 + x / 256)^256, which is up to 2% under e^x for |x| < 3, and never subnormal. */
static float exponential(float x) {
    float power = 1 + limited(x, -20, 20) / 256;
    for (int doubling = 0; doubling < 8; doubling++)
        power *= power;
    return power;
}

/* The sine's Taylor series to x^7, whose error is at most 2e-4. */
float ab_exposure(float angle_deg) {
    const float x = limited(angle_deg, 0.01f, AB_FACE_ON_DEG) * (float)AB_RAD_PER_DEG, x2 = x * x;
    return x * (1 - x2 * (1.f / 6) + x2 * x2 * (1.f / 120 - x2 * (1.f / 5040)));
}

/* In free-molecular flow with accommodation 0.9, a flat plate's drag over its face-on drag is
 * 0.8 s + 0.2 s^3 to within 0.02, where s is the sine of its angle to the flow. */
float ab_drag_share(float panel_share, float angle_deg) {
    const float s = ab_exposure(angle_deg), face_on = ab_exposure(AB_FACE_ON_DEG);
    return 1 -
           panel_share * (face_on * (0.8f + 0.2f * face_on * face_on) - s * (0.8f + 0.2f * s * s));
}

/* Returns the fraction of a Gaussian pulse that is past at `time_s`, by a logistic approximation to
 * the normal distribution function. */
static float share_past(const ab_pass_plan *plan, float time_s) {
    const float z = limited(time_s / plan->width_s, -4, 4);
    return 1 / (1 + exponential(-z * (1.5976f + 0.0706f * z * z))); /* Page 1977 */
}

/* Returns the factor by which the heat rate may exceed its estimate, if the panels have more of the
 * drag than is assumed: the assumed drag share / the least credible one. */
static float share_margin(const ab_pass_plan *plan, float angle_deg) {
    const float lost = 1 - ab_drag_share(plan->panel_share, angle_deg);
    return (1 - lost) / (1 - lost * plan->most_panel_share / plan->panel_share);
}

static float cooling_k_s(const ab_pass_plan *plan, float kelvin) {
    return plan->radiance * (squared(kelvin * kelvin) - squared(plan->rest_k * plan->rest_k));
}

static bool within(float x, float low, float high) { return x >= low && x <= high; }

static bool is_valid(const ab_pass_plan *plan, const ab_panel_sample *sample) {
    const bool has_thermocouple = plan->thermocouple_k > 0;
    const int32_t needed =
        AB_VALID_COUNT | AB_VALID_ANGLE | (has_thermocouple ? AB_VALID_TEMPERATURE : 0);
    return (sample->valid & needed) == needed && sample->count > -SATURATED &&
           sample->count < SATURATED &&
           within(sample->angle_deg, -AB_OVERTRAVEL_DEG, AB_FACE_ON_DEG + AB_OVERTRAVEL_DEG) &&
           (!has_thermocouple || within(sample->panel_k, 10, 4000));
}

/* Starts again after a gap or a reset. If the pulse may have begun, the thermal node is set to the
 * highest allowed temperature. The drag so far is raised to what the plan expects by this time. */
static void resume(const ab_pass_plan *plan, ab_steering_state *state, float time_s) {
    const float past = share_past(plan, time_s);
    state->model_k =
        time_s > -VACUUM_WIDTHS * plan->width_s ? smaller(plan->hold_k, 1000) : plan->rest_k;
    state->drag_mps = larger(state->drag_mps, past * plan->stop_mps);
    state->face_on_mps = larger(state->face_on_mps, past * plan->face_on_mps);
}

/* Updates the bias, the heat rate, the drag and the thermal node with a valid sample. The count is
 * divided by the drag share, so that feathering does not read as a thinner atmosphere. */
static void measure(const ab_pass_plan *plan, ab_steering_state *state,
                    const ab_panel_sample *sample, float time_s, float seconds) {
    const float counts = (float)sample->count - state->bias_counts;
    const float face_on = counts / ab_drag_share(plan->panel_share, sample->angle_deg);
    if (time_s < -VACUUM_WIDTHS * plan->width_s - TIMING_SIGMAS * plan->timing_sigma_s) {
        state->bias_seconds += 1;
        state->bias_counts += counts / state->bias_seconds;
    } else {
        state->drag_mps += seconds * plan->mps_per_count * counts;
        state->face_on_mps += seconds * plan->mps_per_count * face_on;
    }
    const float heat = plan->w_cm2_per_count * face_on;
    /* A repeated count never lowers the estimate, since the sensor may just have died. */
    const bool repeated = sample->count == state->last_count;
    state->heat_rate_w_cm2 =
        larger(state->heat_rate_w_cm2 + HEAT_GAIN * (heat - state->heat_rate_w_cm2),
               larger(repeated ? state->heat_rate_w_cm2 : 0, 1e-9f));
    const float absorbed = plan->k_per_j_cm2 * heat * share_margin(plan, sample->angle_deg) *
                           ab_exposure(sample->angle_deg);
    /* The damping makes this the linearly implicit trapezoidal rule, as in orbit/panel.c. */
    const float damping = 4 * plan->radiance * state->model_k * squared(state->model_k);
    state->model_k +=
        (absorbed - cooling_k_s(plan, state->model_k)) * seconds / (1 + damping * seconds / 2);
    state->same_counts = repeated ? state->same_counts + 1 : 0;
    state->last_count = sample->count;
    const float lag_deg =
        larger(sample->angle_deg - state->command_deg, state->command_deg - sample->angle_deg);
    state->lagging = lag_deg > LAG_S * plan->rate_deg_s + LAG_DEG ? state->lagging + 1 : 0;
}

/* Whether the accelerometer looks dead or stuck. One with under half a count of noise may give a
 * constant count in vacuum, so its count must vary only while a strong pulse is rising. */
static bool disagrees(const ab_pass_plan *plan, const ab_steering_state *state,
                      const ab_panel_sample *sample, float time_s) {
    const bool noisy = plan->noise_counts > 0.5f;
    const bool hot = noisy && state->heat_rate_w_cm2 > HOT_COUNTS * plan->w_cm2_per_count;
    const bool should_vary =
        noisy || (time_s > -FARTHEST_WIDTHS * plan->width_s && time_s < 0 &&
                  plan->face_on_mps > plan->width_s * plan->mps_per_count * 100);
    const float suspect_k = SUSPECT_FACTOR * (state->model_k - plan->rest_k) + SUSPECT_K +
                            SUSPECT_SIGMAS * plan->thermocouple_k;
    return (should_vary && state->same_counts >= (hot ? FROZEN_HOT_STEPS : FROZEN_STEPS)) ||
           (plan->thermocouple_k > 0 &&
            sample->panel_k - plan->rest_k > larger(suspect_k, SUSPECT_K));
}

/* Checks a sample from inside the drag window, updates the state with it, and returns the step's
 * status. `seconds` is the time since the last valid sample. */
static ab_step take(const ab_pass_plan *plan, ab_steering_state *state,
                    const ab_panel_sample *sample, float time_s, float seconds) {
    state->repeats = within(seconds, -0.5f, 0.5f) ? state->repeats + 1 : 0;
    if (within((float)state->repeats, 1, AB_LONGEST_GAP_S))
        return AB_STEP_REPEATED;
    if (!is_valid(plan, sample))
        return AB_STEP_INVALID;
    state->last_s = time_s;
    if (!within(seconds, 0.5f, AB_LONGEST_GAP_S + 0.5f)) {
        resume(plan, state, time_s);
        return AB_STEP_GAP;
    }
    measure(plan, state, sample, time_s, seconds);
    if (disagrees(plan, state, sample, time_s))
        return AB_STEP_DISAGREE;
    if (state->lagging >= LAGGING_STEPS)
        return AB_STEP_STUCK;
    return state->settling > 0 ? AB_STEP_SETTLING : AB_STEP_STEERING;
}

/* Returns the turn that the panel's limits allow: -1 to feather, 0 to hold, or 1 toward face-on.
 *
 * A Gaussian pulse that peaks in d seconds grows by exp(t (d - t / 2) / width^2) in t seconds. The
 * forecast applies that to the measured heat rate, up to `worst_w_cm2`. Its cooling is the tangent
 * to the radiation at `hold_k`, which is never more than the true cooling. */
static float allowed_turn(const ab_pass_plan *plan, const ab_steering_state *state, float angle_deg,
                          float kelvin, float time_s) {
    const float width_s = NARROW * plan->width_s, per_s2 = 1 / (width_s * width_s);
    const float to_peak_s =
        limited(TIMING_SIGMAS * plan->timing_sigma_s - time_s, 0, FARTHEST_WIDTHS * width_s);
    const float span_s =
        smaller(angle_deg / plan->rate_deg_s + REACTION_S, to_peak_s + 1.5f * width_s);
    const float now =
        plan->margin * share_margin(plan, angle_deg) *
        (state->heat_rate_w_cm2 + NOISE_SIGMAS * plan->noise_counts * plan->w_cm2_per_count);
    const float cooling = cooling_k_s(plan, plan->hold_k), rising_s = smaller(span_s, to_peak_s);
    const float worst = larger(plan->worst_w_cm2, now);
    float over_k = kelvin - plan->hold_k, hottest_k = over_k, highest = 0;
    const float most = now * exponential(rising_s * (to_peak_s - rising_s / 2) * per_s2);
    if (plan->k_per_j_cm2 * plan->step_margin * most < cooling / 2 && most < plan->hold_w_cm2 / 2 &&
        over_k < -SPARE_K)
        return 1; /* even face-on, this heating is harmless */
    const float step_s = span_s / FORECAST_STEPS;
    /* exp(-a) is taken as 1 / (1 + a + a^2 / 2), which does not overshoot however large a is. */
    const float a = 4 * step_s * plan->radiance * plan->hold_k * squared(plan->hold_k);
    const float kept = 1 / (1 + a * (1 + a / 2)), gain_s = kept * step_s * (1 + a / 2);
    float heat[FORECAST_STEPS], stepped[FORECAST_STEPS];
    for (int step = 0; step < FORECAST_STEPS; step++) {
        const float t = step_s * ((float)step + 0.5f);
        const float face_on = now * exponential(t * (to_peak_s - t / 2) * per_s2);
        const float turned_deg = plan->rate_deg_s * larger(t - REACTION_S, 0);
        const float exposure = ab_exposure(angle_deg + ANGLE_ERROR_DEG - turned_deg);
        heat[step] = exposure * smaller(face_on, worst);
        stepped[step] = exposure * smaller(plan->step_margin * face_on, worst);
    }
    for (int step = 0; step < FORECAST_STEPS; step++) {
        over_k = kept * over_k + gain_s * (plan->k_per_j_cm2 * stepped[step] - cooling);
        hottest_k = larger(over_k, hottest_k);
        highest = larger(heat[step], highest);
    }
    if (!(hottest_k <= 0 && highest <= plan->hold_w_cm2))
        return -1;
    return hottest_k < -SPARE_K && highest < (1 - SPARE_SHARE) * plan->hold_w_cm2 ? 1 : 0;
}

/* Returns the turn toward the drag share that ends the pass at `stop_mps`: the drag still wanted
 * over the face-on drag still to come. Without a stop, it returns a turn toward face-on. */
static float wanted_turn(const ab_pass_plan *plan, const ab_steering_state *state, float time_s) {
    if (time_s < -FARTHEST_WIDTHS * plan->width_s) /* the drag so far is mostly noise */
        return state->command_deg < plan->start_deg ? 1 : 0;
    if (plan->stop_mps == 0)
        return state->command_deg < plan->start_deg || time_s < OPENING_WIDTHS * plan->width_s ? 1
                                                                                               : 0;
    const float past = share_past(plan, time_s);
    const float whole_mps =
        (state->face_on_mps + PRIOR_SHARE * plan->face_on_mps) / (past + PRIOR_SHARE);
    const float to_come_mps = larger(whole_mps * (1 - past), 1e-6f);
    const float excess = ab_drag_share(plan->panel_share, state->command_deg) -
                         (plan->stop_mps - state->drag_mps) / to_come_mps;
    return time_s > FARTHEST_WIDTHS * plan->width_s ? 0
           : excess > SPARE_DRAG / 2                ? -1
           : excess < -SPARE_DRAG / 2               ? 1
                                                    : 0;
}

/* Returns the next command, from the more feathered of the wanted and the allowed turn. The panel's
 * temperature is the higher of the measured and the modelled one. The command rises by one second
 * of the drive's travel, but falls by the travel in all the `seconds` since the last sample. */
static float steered_deg(const ab_pass_plan *plan, const ab_steering_state *state,
                         const ab_panel_sample *sample, float time_s, float seconds) {
    const float modelled_k = plan->rest_k + plan->rise_factor * (state->model_k - plan->rest_k);
    const float kelvin =
        plan->thermocouple_k > 0 ? larger(sample->panel_k, modelled_k) : modelled_k;
    const float turn = smaller(wanted_turn(plan, state, time_s),
                               allowed_turn(plan, state, state->command_deg, kelvin, time_s));
    const float turn_s = turn < 0 ? -larger(seconds, 1) : turn;
    return limited(state->command_deg + turn_s * plan->rate_deg_s, 0, AB_FACE_ON_DEG);
}

void ab_steer(const ab_pass_plan *plan, ab_steering_state *state, const ab_panel_sample *sample,
              ab_panel_command *command) {
    const double since_s = sample->time_s - plan->periapsis_time_s;
    /* Limit the time for single precision. A NaN becomes 1e6, which is after the drag window. */
    const float time_s = since_s > -1e6 ? (since_s < 1e6 ? (float)since_s : 1e6f)
                         : since_s < 0  ? -1e6f
                                        : 1e6f;
    if (state->periapsis_time_s != plan->periapsis_time_s)
        *state = (ab_steering_state){.periapsis_time_s = plan->periapsis_time_s,
                                     .last_s = plan->first_s,
                                     .command_deg = plan->start_deg,
                                     .bias_counts = plan->bias_counts,
                                     .bias_seconds = BIAS_SECONDS,
                                     .model_k = plan->rest_k};
    const float seconds = time_s - state->last_s;
    ab_step status = AB_STEP_OUTSIDE;
    if (plan->periapsis_time_s == 0)
        status = AB_STEP_NO_PLAN;
    else if (plan->rate_deg_s == 0 || (time_s <= plan->first_s && state->last_s == plan->first_s))
        status = AB_STEP_HOLDING;
    else if (time_s <= plan->last_s + AB_LONGEST_GAP_S)
        status = take(plan, state, sample, time_s, seconds);

    if (status == AB_STEP_STEERING)
        state->command_deg = steered_deg(plan, state, sample, time_s, seconds);
    else if (status >= AB_STEP_OUTSIDE) {
        state->settling = status == AB_STEP_SETTLING ? state->settling - 1 : AB_SETTLING_STEPS;
        const bool follows =
            status != AB_STEP_STUCK && within(sample->angle_deg, 0, AB_FACE_ON_DEG);
        state->command_deg = follows ? sample->angle_deg : 0; /* to resume from where it is */
    }
    const bool feathers = status >= AB_STEP_OUTSIDE || state->settling > 0;
    *command = (ab_panel_command){feathers ? 0 : state->command_deg, state->heat_rate_w_cm2,
                                  (int32_t)status};
}
