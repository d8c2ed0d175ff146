/* Reduces the accelerometer's record of the last pass to a drag pulse, and detects faults. */
#include "flight/checksum.h"
#include "flight/navigation.h"

#include <string.h>

enum { LEAST_VACUUM_S = 30 }; /* drag-free seconds needed at each end of a record */

static const double LEAST_SIGMAS = 6;     /* signal-to-noise ratio needed to detect a pulse */
static const double LEAST_LENGTH = 0.9;   /* shortest record accepted / its scheduled length */
static const double CUT_OFF_SHARE = 0.15; /* allowed mismatch of the record's ends / peak */
/* For a pulse lost in noise, half-window = WINDOW_WIDTHS x width + WINDOW_SIGMAS x time sigma. */
static const double WINDOW_WIDTHS = 3, WINDOW_SIGMAS = 2;

typedef enum { WHOLE, FLAT, CUT_OFF } record_quality;

/* Returns the middle second of the highest AB_SMOOTHING_S running sum, and stores that sum. */
static int32_t find_peak(const int16_t *counts, int32_t seconds, int32_t *peak_sum) {
    int32_t sum = 0, end = AB_SMOOTHING_S;
    for (int32_t i = 0; i < AB_SMOOTHING_S; i++)
        sum += counts[i];
    int32_t best = sum;
    for (int32_t i = AB_SMOOTHING_S; i < seconds; i++) { /* at most AB_RECORD_SAMPLES */
        sum += counts[i] - counts[i - AB_SMOOTHING_S];
        end = sum > best ? i + 1 : end;
        best = sum > best ? sum : best;
    }
    *peak_sum = best;
    return end - 1 - AB_SMOOTHING_S / 2;
}

typedef struct {
    double count, sum, squares, moment; /* moment = sum of counts[i] (i - about) */
    int32_t highest;
} sums;

/* Converts in two 32-bit halves, to avoid the library's int64-to-double routine. */
static double as_double(int64_t whole) {
    const uint32_t low = (uint32_t)whole;
    return (double)(int32_t)((whole - low) / ((int64_t)1 << 32)) * 0x1p32 + low;
}

/* Sums counts[from..to) in integers, so that every processor gets the same result. */
static sums add_up(const int16_t *counts, int32_t from, int32_t to, int32_t about) {
    int64_t squares = 0, moment = 0;
    int32_t sum = 0;
    int16_t highest = INT16_MIN;
    for (int32_t i = from; i < to; i++) { /* in all, at most AB_RECORD_SAMPLES */
        sum += counts[i];
        squares += counts[i] * counts[i];
        moment += counts[i] * (int16_t)(i - about);
        highest = counts[i] > highest ? counts[i] : highest;
    }
    return (sums){to - from, sum, as_double(squares), as_double(moment), highest};
}

static double squared_deviations(const sums *part) {
    return part->squares - part->sum * part->sum / part->count;
}

/* Hashes a reading, without its time stamp, so that a stuck sensor gives the same hash twice. */
static uint32_t checksum(double first, double second) {
    uint64_t bits[2];
    memcpy(&bits[0], &first, sizeof first);
    memcpy(&bits[1], &second, sizeof second);
    uint32_t sum = AB_FIRST_SUM;
    for (int half = 0; half < 4; half++)
        sum = ab_add_word(sum, (uint32_t)(bits[half / 2] >> 32 * (half % 2)));
    return sum;
}

/* Whether the record was truncated: its end is constant padding, or its two ends differ by more
 * than noise, bias drift and CUT_OFF_SHARE of the peak together. Arguments are in counts. */
static bool is_cut_off(const sums *before, const sums *after, double noise, double drift,
                       double peak) {
    const double step = fabs(before->sum / before->count - after->sum / after->count);
    const double step_sigma = noise * sqrt(1 / before->count + 1 / after->count);
    const bool padded =
        squared_deviations(after) <= 0 && squared_deviations(before) > before->count / 4;
    return padded || step > LEAST_SIGMAS * step_sigma + drift + CUT_OFF_SHARE * fabs(peak);
}

/* Integrates the drag in a window around the peak, or around the predicted time if no peak stands
 * out of the noise. The bias and the noise are estimated from the samples outside that window. */
static record_quality reduce_record(const ab_flight_config *config, ab_flight_state *state,
                                    const ab_sensors *sensors, ab_pulse *pulse) {
    const int16_t *counts = sensors->counts;
    const int32_t seconds = sensors->record_seconds;
    const double width_s = fmax(state->flown.pass.width_s, 1), count_mps = config->count_mps;
    const sums head = add_up(counts, 0, LEAST_VACUUM_S, 0);
    const sums tail = add_up(counts, seconds - LEAST_VACUUM_S, seconds, 0);
    int32_t peak_sum;
    const int32_t highest = find_peak(counts, seconds, &peak_sum);
    const bool stands_out =
        (double)peak_sum / AB_SMOOTHING_S - (head.sum + tail.sum) / (2 * LEAST_VACUUM_S) >
        (LEAST_SIGMAS - 1) * sqrt((squared_deviations(&head) + squared_deviations(&tail)) /
                                  (2 * LEAST_VACUUM_S * AB_SMOOTHING_S));
    const double due_s = state->time_s + state->flown.pass.centroid_s - sensors->record_start_s;
    const int32_t middle = stands_out ? highest : (int32_t)ab_clamp(due_s, 0, seconds);
    const double reach_s =
        stands_out ? AB_PULSE_WIDTHS * width_s
                   : WINDOW_WIDTHS * width_s + WINDOW_SIGMAS * state->flown.timing_sigma_s;
    const int32_t from =
        (int32_t)ab_clamp(middle - reach_s, LEAST_VACUUM_S, seconds - LEAST_VACUUM_S - 1);
    const int32_t to = (int32_t)ab_clamp(middle + reach_s, from + 1, seconds - LEAST_VACUUM_S);
    const sums before = add_up(counts, 0, from, 0), after = add_up(counts, to, seconds, 0);
    const sums within = add_up(counts, from, to, middle);
    const double vacuum_s = before.count + after.count;
    state->calibration.last_checksum =
        checksum(before.sum + within.sum + after.sum + ab_square(seconds) * highest,
                 before.squares + within.squares + after.squares);
    if (squared_deviations(&before) + squared_deviations(&within) + squared_deviations(&after) <= 0)
        return FLAT;

    const double bias = (before.sum + after.sum) / vacuum_s;
    const double noise =
        sqrt(fmax(squared_deviations(&before) + squared_deviations(&after), 1) / vacuum_s);
    const double drag = within.sum - bias * within.count;
    const double moment = within.moment - bias * within.count * ((from + to - 1) / 2.0 - middle);
    /* A running mean over T seconds scales a Gaussian's peak by 1 / (1 + T^2 / (24 width^2)). */
    const double flattening = 1 / (1 + AB_SMOOTHING_S * AB_SMOOTHING_S / (24 * width_s * width_s));
    const double peak = ((double)peak_sum / AB_SMOOTHING_S - bias) / flattening;
    const double scheduled_s = state->schedule.drag_end_s - state->schedule.drag_start_s;
    if (seconds < LEAST_LENGTH * scheduled_s ||
        is_cut_off(&before, &after, noise, config->hardware.bias_mps2 / count_mps / 2, peak))
        return CUT_OFF;
    state->calibration.bias_mps2 = count_mps * bias;
    /* The sum of t^2 over n seconds, n^3 / 12, scales the centroid's noise and ramp errors. */
    const double cube = within.count * within.count * within.count / 12;
    const double ramp = AB_BIAS_DRIFT * config->hardware.bias_mps2 / count_mps /
                        fmax(state->flown.pass.duration_s, 1);
    /* The bias drifts between the mean time of the drag-free samples and that of the window. */
    const double vacuum_at_s =
        (before.count * from + after.count * (to + seconds)) / (2 * vacuum_s);
    const double drift = ramp * ((from + to) / 2.0 - vacuum_at_s);
    const double drag_mps = count_mps / (1 + config->hardware.thruster_share); /* per count */
    *pulse =
        (ab_pulse){.drag_mps = drag_mps * drag,
                   .drag_sigma_mps =
                       drag_mps * ab_rss(noise * sqrt(within.count * (1 + within.count / vacuum_s)),
                                         drift * within.count),
                   .peak_mps2 = stands_out ? drag_mps * peak : 0,
                   .peak_sigma_mps2 = drag_mps * ab_rss(noise / sqrt(AB_SMOOTHING_S), drift),
                   .highest_mps2 = drag_mps * (within.highest - bias),
                   .centroid_s = sensors->record_start_s + middle + 0.5 + moment / fmax(drag, 1),
                   .centroid_sigma_s = ab_rss(noise * sqrt(cube), ramp * cube) / fmax(drag, 1),
                   .bounded = 2 * reach_s < seconds,
                   .timed = true};
    return WHOLE;
}

static bool is_well_formed(const ab_flight_config *config, const ab_sensors *sensors) {
    if (config->count_mps > 0)
        return sensors->counts != NULL &&
               ab_within(sensors->record_seconds, 2 * LEAST_VACUUM_S + AB_SMOOTHING_S,
                         AB_RECORD_SAMPLES) &&
               ab_within(sensors->record_start_s, -1e11, 1e11);
    return ab_within(sensors->drag_delta_v_mps, 0, 1e4) &&
           ab_within(sensors->peak_deceleration_mps2, 0, 1e3);
}

static record_quality read_sums(const ab_flight_config *config, ab_flight_state *state,
                                const ab_sensors *sensors, ab_pulse *pulse) {
    const double sigma_mps = config->estimator.measurement_sigma * sensors->drag_delta_v_mps;
    state->calibration.last_checksum =
        checksum(sensors->drag_delta_v_mps, sensors->peak_deceleration_mps2);
    *pulse =
        (ab_pulse){.drag_mps = sensors->drag_delta_v_mps,
                   .drag_sigma_mps =
                       sensors->drag_sigma_mps > 0 ? fmin(sensors->drag_sigma_mps, 1e4) : sigma_mps,
                   .peak_mps2 = sensors->peak_deceleration_mps2,
                   .peak_sigma_mps2 = ab_clamp(sensors->peak_sigma_mps2, 0, 1e3),
                   .highest_mps2 = ab_clamp(sensors->highest_second_mps2, 0, 1e3),
                   .bounded = sensors->drag_delta_v_mps > 0};
    return pulse->bounded ? WHOLE : FLAT;
}

static bool report_fault(ab_flight_state *state, ab_pulse *pulse, ab_event event) {
    ab_raise_event(state, event);
    *pulse = (ab_pulse){0};
    return false;
}

/* Fills `pulse` from the last pass's readings. Returns whether the accelerometer worked. */
bool ab_read_pass(const ab_flight_config *config, ab_flight_state *state, const ab_sensors *sensors,
                  ab_pulse *pulse) {
    const uint32_t last_checksum = state->calibration.last_checksum;
    const bool has_record = ab_has_record(config);
    *pulse = (ab_pulse){0};
    if (!is_well_formed(config, sensors))
        return report_fault(state, pulse, AB_EVENT_ACCELEROMETER_STUCK);
    const record_quality quality = has_record ? reduce_record(config, state, sensors, pulse)
                                              : read_sums(config, state, sensors, pulse);
    /* A constant reading is a fault, unless a quiet, healthy sensor had no drag to measure. */
    if (quality == FLAT)
        return (state->flown.pass.drag_delta_v_mps <= AB_LEAST_DRAG_MPS &&
                config->hardware.noise_mps2 <= config->count_mps / 4 &&
                state->passes_without_drag == 0) ||
               report_fault(state, pulse, AB_EVENT_ACCELEROMETER_DEAD);
    if (state->calibration.last_checksum == last_checksum)
        return report_fault(state, pulse, AB_EVENT_ACCELEROMETER_STUCK);
    if (quality == CUT_OFF)
        return report_fault(state, pulse, AB_EVENT_RECORD_SHORT);
    pulse->seen = pulse->peak_mps2 > LEAST_SIGMAS * pulse->peak_sigma_mps2 &&
                  pulse->drag_mps > fmax(AB_LEAST_DRAG_MPS, 2 * has_record * pulse->drag_sigma_mps);
    return true;
}
