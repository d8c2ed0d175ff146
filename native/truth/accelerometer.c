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
    truth->bias_mps2 =
        ab_pass_error(truth, AB_CHANNEL_BIAS, 1e-3 * world->accelerometer.bias_mm_s2);
}

/* Returns another simulator's own readings of the pass, errors included, or else NULL. */
static const float *own_readings(const ab_case *truth) {
    return truth->outside ? truth->outside->readings_mps2 : NULL;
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

/* The inputs to one accelerometer record. `gain` converts m/s2 to counts; the errors are counts. */
typedef struct {
    const float *drag; /* in m/s2, for seconds `from` to `to` - 1 of the record */
    int32_t from, to, seconds;
    float gain, bias, drift, noise;
    uint32_t key;
} reading;

/* Returns nearly normal noise of unit variance: the sum of the bytes of MurmurHash3's finaliser. */
AB_INLINE float noise_at(uint32_t key, int32_t second) {
    uint32_t bits = key + (uint32_t)second * 0x9e3779b9u;
    bits = (bits ^ bits >> 16) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    bits ^= bits >> 16;
    const uint32_t pairs = (bits & 0xff00ffu) + (bits >> 8 & 0xff00ffu);
    return (float)((int32_t)((pairs & 0xffffu) + (pairs >> 16)) - 510) * (1 / 147.8f);
}

/* Quantises the signal. The sensor integrates, so each second's remainder carries into the next. */
AB_INLINE void count(const reading *restrict r, int16_t *restrict counts) {
    float exact[AB_RECORD_SAMPLES];
    int32_t fine[AB_RECORD_SAMPLES], left = 1 << (FRACTION_BITS - 1);
    for (int32_t i = 0; i < r->seconds; i++)
        exact[i] = r->bias + r->drift * (float)i + r->noise * noise_at(r->key, i);
    for (int32_t i = 0; i < r->to - r->from; i++)
        exact[r->from + i] += r->gain * r->drag[i];
    for (int32_t i = 0; i < r->seconds; i++) {
        const float full = INT16_MAX - 1;
        const float held = exact[i] > -full ? (exact[i] < full ? exact[i] : full) : -full;
        fine[i] = (int32_t)(held * (1 << FRACTION_BITS));
    }
    for (int32_t i = 0; i < r->seconds; i++) {
        left += fine[i];
        counts[i] = (int16_t)(left >> FRACTION_BITS);
        left &= (1 << FRACTION_BITS) - 1;
    }
}

AB_FUSED_VARIANTS(count_on, count, (const reading *restrict r, int16_t *restrict counts),
                  (r, counts))

/* Writes the counts for the scheduled drag window, even if the true pass fell outside it. */
static void write_record(const ab_world *world, ab_case *truth, const ab_record *record,
                         const ab_samples *samples, double gain, double drift_mps3) {
    const ab_accelerometer *device = &world->accelerometer;
    const ab_decision *decision = &record->decision;
    const double per_count = 1e3 / device->count_mm_s;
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
    reading r = {.drag = samples->drag_mps2 + skipped,
                 .from = from,
                 .to = (int32_t)ab_clamp(late_s + samples->count, from, seconds),
                 .seconds = seconds,
                 .gain = (float)(gain * per_count),
                 .bias = (float)(truth->bias_mps2 * per_count),
                 .drift = (float)(drift_mps3 * per_count),
                 .noise = (float)(device->noise_mm_s2 / device->count_mm_s),
                 .key = (uint32_t)ab_bits(truth->key, truth->score.passes, AB_CHANNEL_NOISE)};
    if (own_readings(truth)) {
        r.drag = own_readings(truth) + skipped;
        r.gain = (float)per_count;
        r.bias = r.drift = r.noise = 0;
    }
    if (truth->faults.dead_accelerometer)
        memset(truth->counts, 0, (size_t)seconds * sizeof *truth->counts);
    else
        count_on(world->planet->isa, &r, truth->counts);
}

void ab_sense_drag(const ab_world *world, ab_case *truth, const ab_record *record,
                   const ab_samples *samples) {
    const ab_accelerometer *device = &world->accelerometer;
    const double share = world->errors.drag_share,
                 gain = 1 + ab_pass_error(truth, AB_CHANNEL_DRAG, share);
    const double fresh = 1e-3 * device->bias_mm_s2 * sqrt(1 - BIAS_CORRELATION * BIAS_CORRELATION);
    const double drift_mps2 =
        (BIAS_CORRELATION - 1) * truth->bias_mps2 + ab_pass_error(truth, AB_CHANNEL_BIAS, fresh);
    truth->bias_mps2 += drift_mps2;
    if (device->count_mm_s > 0) /* the timestamp advances even if the sensor is stuck */
        truth->sensors.record_start_s =
            floor(record->decision.drag_start_s) + truth->clock_offset_s;
    if (is_stuck(truth, truth->score.passes - 1))
        return;
    if (device->count_mm_s > 0) {
        const double thrusters = device->thruster_share +
                                 ab_pass_error(truth, AB_CHANNEL_THRUSTERS, device->thruster_sigma);
        write_record(world, truth, record, samples,
                     gain * scale_factor(world, truth) * (1 + thrusters),
                     drift_mps2 / fmax(record->pass.duration_s, 1));
        return;
    }
    const bool works = !truth->faults.dead_accelerometer;
    truth->sensors.drag_delta_v_mps = works * record->pass.drag_delta_v_mps * gain;
    truth->sensors.peak_deceleration_mps2 =
        works * record->pass.peak_deceleration_mps2 *
        (1 + ab_pass_error(truth, AB_CHANNEL_DECELERATION, share));
}
