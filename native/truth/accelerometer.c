/* The accelerometer model: its readings of a burn and of a drag pass. */
#include "truth/parts.h"

#include <string.h>

static const double BIAS_CORRELATION = 0.99; /* of the bias on successive passes; assumed */

enum { FRACTION_BITS = 12 }; /* fractional bits of a count, carried from one second to the next */

static double scale_factor(const ab_world *world, const ab_case *truth) {
    return 1 + ab_normal(truth->key, 0, AB_CHANNEL_SCALE_FACTOR, world->accelerometer.scale_share);
}

void ab_accelerometer_start(const ab_world *world, ab_case *truth) {
    truth->sensors.counts = truth->counts;
    truth->sensors.panel_angles = truth->angles;
    truth->bias_mps2 =
        ab_pass_error(truth, AB_CHANNEL_BIAS, 1e-3 * world->accelerometer.bias_mm_s2);
}

/* Returns another simulator's own readings of the pass, errors included, or else NULL. */
static const float *own_readings(const ab_case *truth) {
    return truth->outside ? truth->outside->readings_mps2 : NULL;
}

static const float *sensed_drag(const ab_case *truth, const ab_samples *samples) {
    return own_readings(truth) ? own_readings(truth) : samples->drag_mps2;
}

/* A stuck accelerometer repeats its last reading, so it cannot stick before the first pass. */
static bool is_stuck(const ab_case *truth, int32_t passes_flown) {
    return truth->faults.stuck_accelerometer && passes_flown > 0;
}

/* Sets the accelerometer's reading of a burn. Returns it in m/s, errors included, for the alarm. */
double ab_sense_burn(const ab_world *world, ab_case *truth, double delivered_mps) {
    ab_sensors *sensors = &truth->sensors;
    const double count_mps = 1e-3 * world->accelerometer.count_mm_s;
    const bool works = !truth->faults.dead_accelerometer,
               stuck = is_stuck(truth, truth->score.passes);
    if (count_mps == 0) {
        if (!stuck)
            sensors->delivered_delta_v_mps = works * delivered_mps;
        return sensors->delivered_delta_v_mps;
    }
    const double noise_mps = 1e-3 * world->accelerometer.noise_mm_s2 * sqrt(AB_BURN_WINDOW_S);
    const double modelled_mps =
        scale_factor(world, truth) * delivered_mps + truth->bias_mps2 * AB_BURN_WINDOW_S +
        ab_normal(ab_burn_key(truth), truth->score.passes, AB_CHANNEL_BURN_NOISE, noise_mps);
    const double measured_mps =
        own_readings(truth) ? truth->outside->burn_reading_mps : modelled_mps;
    if (!stuck)
        sensors->burn_counts =
            (int32_t)ab_clamp(round(works * measured_mps / count_mps), -2e9, 2e9);
    return sensors->burn_counts * count_mps;
}

/* The inputs to one accelerometer record. */
typedef struct {
    const float *drag; /* in m/s2, for seconds `from` to `to` - 1 of the record */
    int32_t from, to, seconds;
    ab_readout errors;
} reading;

AB_INLINE float error_at(const ab_readout *errors, int32_t second) {
    return errors->bias + errors->drift * (float)second +
           errors->noise * ab_quick_noise(errors->key, second);
}

/* Limits a reading to the sensor's range, and converts it to fixed point. */
AB_INLINE int32_t fixed_point(float counts) {
    const float full = INT16_MAX - 1;
    return (int32_t)((counts > -full ? (counts < full ? counts : full) : -full) *
                     (1 << FRACTION_BITS));
}

/* The sensor integrates, so each second's remainder carries into the next. */
AB_INLINE int16_t quantised(int32_t fine, int32_t *remainder) {
    const int32_t sum = *remainder + fine;
    *remainder = sum & ((1 << FRACTION_BITS) - 1);
    return (int16_t)(sum >> FRACTION_BITS);
}

AB_INLINE void count(const reading *restrict r, int16_t *restrict counts) {
    float exact[AB_RECORD_SAMPLES];
    int32_t fine[AB_RECORD_SAMPLES], remainder = r->errors.remainder;
    for (int32_t i = 0; i < r->seconds; i++)
        exact[i] = error_at(&r->errors, i);
    for (int32_t i = 0; i < r->to - r->from; i++)
        exact[r->from + i] += r->errors.gain * r->drag[i];
    for (int32_t i = 0; i < r->seconds; i++)
        fine[i] = fixed_point(exact[i]);
    for (int32_t i = 0; i < r->seconds; i++)
        counts[i] = quantised(fine[i], &remainder);
}

AB_FUSED_VARIANTS(count_on, count, (const reading *restrict r, int16_t *restrict counts),
                  (r, counts))

/* Returns the count of one second of the drag window, which is sample `at`, or -1 if it is not
 * sampled. A stuck sensor gives a constant count. */
int32_t ab_count_second(const ab_case *truth, ab_readout *errors, int32_t second,
                        const ab_samples *samples, int32_t at) {
    const float drag_mps2 = at < 0 ? 0 : sensed_drag(truth, samples)[at];
    if (truth->faults.dead_accelerometer)
        return 0;
    if (is_stuck(truth, truth->score.passes))
        return truth->counts[0];
    return quantised(fixed_point(error_at(errors, second) + errors->gain * drag_mps2),
                     &errors->remainder);
}

/* Returns the change in the bias over that pass's orbit: a first-order Gauss-Markov step. */
static double bias_step_mps2(const ab_world *world, const ab_case *truth, int32_t pass) {
    const double fresh =
        1e-3 * world->accelerometer.bias_mm_s2 * sqrt(1 - BIAS_CORRELATION * BIAS_CORRELATION);
    return (BIAS_CORRELATION - 1) * truth->bias_mps2 +
           ab_normal(truth->key, pass, AB_CHANNEL_BIAS, fresh);
}

/* Draws the errors of pass number `pass`. Call it before the bias is stepped for that pass. */
ab_readout ab_readout_of(const ab_world *world, const ab_case *truth, const ab_record *record,
                         int32_t pass) {
    const ab_accelerometer *device = &world->accelerometer;
    const double per_count = 1e3 / device->count_mm_s,
                 step_mps2 = bias_step_mps2(world, truth, pass);
    const double thrusters =
        device->thruster_share +
        ab_normal(truth->key, pass, AB_CHANNEL_THRUSTERS, device->thruster_sigma);
    const double gain =
        (1 + ab_normal(truth->key, pass, AB_CHANNEL_DRAG, world->errors.drag_share)) *
        scale_factor(world, truth) * (1 + thrusters);
    const ab_readout exact = {.gain = (float)per_count, .remainder = 1 << (FRACTION_BITS - 1)};
    if (own_readings(truth))
        return exact;
    return (ab_readout){.gain = (float)(gain * per_count),
                        .bias = (float)((truth->bias_mps2 + step_mps2) * per_count),
                        .drift = (float)(step_mps2 / fmax(record->pass.duration_s, 1) * per_count),
                        .noise = (float)(device->noise_mm_s2 / device->count_mm_s),
                        .key = (uint32_t)ab_bits(truth->key, pass, AB_CHANNEL_NOISE),
                        .remainder = exact.remainder};
}

/* Writes the counts for the scheduled drag window, even if the true pass fell outside it. */
static void write_record(const ab_world *world, ab_case *truth, const ab_record *record,
                         const ab_samples *samples) {
    const ab_decision *decision = &record->decision;
    ab_sensors *sensors = &truth->sensors;
    const double start_s = floor(decision->drag_start_s);
    const double kept =
        truth->faults.short_record
            ? 0.2 + 0.6 * ab_uniform(truth->key, truth->score.passes, AB_CHANNEL_SHORT_RECORD)
            : 1;
    const int32_t seconds = sensors->record_seconds =
        (int32_t)(kept * ab_clamp(decision->drag_end_s - start_s, 0, AB_RECORD_SAMPLES));
    const double late_s = samples->start_s - start_s;
    truth->faults.short_record = 0;
    const int32_t from = (int32_t)ab_clamp(late_s, 0, seconds);
    const int32_t skipped = (int32_t)ab_clamp(-late_s, 0, samples->count);
    const reading r = {.drag = sensed_drag(truth, samples) + skipped,
                       .from = from,
                       .to = (int32_t)ab_clamp(late_s + samples->count, from, seconds),
                       .seconds = seconds,
                       .errors = ab_readout_of(world, truth, record, truth->score.passes)};
    if (truth->faults.dead_accelerometer)
        memset(truth->counts, 0, (size_t)seconds * sizeof *truth->counts);
    else
        count_on(world->planet->isa, &r, truth->counts);
}

/* Sets the totals that an accelerometer with no record gives. */
static void write_totals(const ab_world *world, ab_case *truth, const ab_pass *pass) {
    const double share = world->errors.drag_share;
    const bool works = !truth->faults.dead_accelerometer;
    truth->sensors.drag_delta_v_mps =
        works * pass->drag_delta_v_mps * (1 + ab_pass_error(truth, AB_CHANNEL_DRAG, share));
    truth->sensors.peak_deceleration_mps2 =
        works * pass->peak_deceleration_mps2 *
        (1 + ab_pass_error(truth, AB_CHANNEL_DECELERATION, share));
}

void ab_sense_drag(const ab_world *world, ab_case *truth, const ab_record *record,
                   const ab_samples *samples) {
    const bool has_record = ab_keeps_own_schedule(world),
               stuck = is_stuck(truth, truth->score.passes - 1);
    if (has_record) /* the timestamp advances even if the sensor is stuck */
        truth->sensors.record_start_s =
            floor(record->decision.drag_start_s) + truth->clock_offset_s;
    if (has_record && !stuck)
        write_record(world, truth, record, samples);
    else if (!stuck)
        write_totals(world, truth, &record->pass);
    truth->bias_mps2 += bias_step_mps2(world, truth, truth->score.passes);
}
