/* What the accelerometer says of the last burn and the last pass, and whether to believe it. */
#include "flight/navigation.h"

#include <string.h>

enum { LEAST_VACUUM_S = 30 }; /* at each end of a record */

static const double LEAST_SIGMAS = 6;        /* for a pulse to stand out of the noise */
static const double LEAST_BURN_SHARE = 0.25; /* of the commanded: with less, there was no burn */

/* Our assumptions, for a burn that is felt and for one that is not. */
static const double FELT_BURN_SHARE = 0.003, FELT_BURN_MPS = 0.003, UNFELT_BURN_SHARE = 0.05;

static const double BURN_TOLERANCE_SHARE = 0.25, BURN_TOLERANCE_MPS = 0.025;

double ab_burn_tolerance_mps(double burn_mps) {
    return BURN_TOLERANCE_MPS + BURN_TOLERANCE_SHARE * fabs(burn_mps);
}

/* FNV-1a, a word at a time. No two records begin together, and no two sums are alike unless both
 * are of nothing. */
static uint32_t checksum(const ab_flight_config *config, const ab_sensors *sensors) {
    uint64_t words[2];
    memcpy(&words[0], config->count_mps > 0 ? &sensors->record_start_s : &sensors->drag_delta_v_mps,
           8);
    memcpy(&words[1], &sensors->peak_deceleration_mps2, 8);
    uint32_t sum = 2166136261u;
    for (int half = 0; half < 4; half++)
        sum = (sum ^ (uint32_t)(words[half / 2] >> 32 * (half % 2))) * 16777619u;
    return sum;
}

/* The second at the middle of the highest running sum, and that sum. */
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
    double count, sum, squares, moment; /* the last about some second */
    int32_t highest;
} sums;

/* In halves, which a 32-bit processor converts with no library. */
static double as_double(int64_t whole) {
    const uint32_t low = (uint32_t)whole;
    return (double)(int32_t)((whole - low) / ((int64_t)1 << 32)) * 0x1p32 + low;
}

/* In whole numbers, so that every processor gets the same. */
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

static double scatter(const sums *part) {
    return part->squares - part->sum * part->sum / part->count;
}

/* The bias and the noise come from the vacuum on either side of the pulse. Returns false
 * if the record is the same in every second, as no live one is. */
static bool reduce_record(const ab_flight_config *config, const ab_sensors *sensors, double width_s,
                          ab_calibration *calibration, ab_pulse *pulse) {
    const int16_t *counts = sensors->counts;
    const int32_t seconds = sensors->record_seconds;
    int32_t peak_sum;
    const int32_t peak = find_peak(counts, seconds, &peak_sum);
    const double reach_s = AB_PULSE_WIDTHS * width_s;
    const int32_t from =
        (int32_t)ab_clamp(peak - reach_s, LEAST_VACUUM_S, seconds - LEAST_VACUUM_S - 1);
    const int32_t to = (int32_t)ab_clamp(peak + reach_s, from + 1, seconds - LEAST_VACUUM_S);
    const sums before = add_up(counts, 0, from, 0), after = add_up(counts, to, seconds, 0);
    const sums within = add_up(counts, from, to, peak);
    if (scatter(&before) + scatter(&within) + scatter(&after) <= 0)
        return false;

    const double vacuum_s = before.count + after.count, count_mps = config->count_mps;
    const double bias = (before.sum + after.sum) / vacuum_s;
    const double noise_mps2 =
        count_mps * sqrt(fmax(scatter(&before) + scatter(&after), 1) / vacuum_s);
    const double drag = within.sum - bias * within.count;
    const double moment = within.moment - bias * within.count * ((from + to - 1) / 2.0 - peak);
    /* A bell curve's running mean falls short of its peak by this share. */
    const double flattening = 1 / (1 + AB_SMOOTHING_S * AB_SMOOTHING_S / (24 * width_s * width_s));
    const double peak_counts = ((double)peak_sum / AB_SMOOTHING_S - bias) / flattening;
    calibration->bias_mps2 = count_mps * bias;
    *pulse = (ab_pulse){.drag_mps = count_mps * drag,
                        .drag_sigma_mps =
                            noise_mps2 * sqrt(within.count * (1 + within.count / vacuum_s)),
                        .peak_mps2 = count_mps * peak_counts,
                        .peak_sigma_mps2 = noise_mps2 / sqrt(AB_SMOOTHING_S),
                        .highest_mps2 = count_mps * (within.highest - bias),
                        .centroid_s = sensors->record_start_s + peak + 0.5 + moment / fmax(drag, 1),
                        .centroid_sigma_s = noise_mps2 / count_mps * within.count *
                                            sqrt(within.count / 12) / fmax(drag, 1),
                        .timed = true};
    return true;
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

/* Returns whether the accelerometer works. The pulse is `seen` if it also stood out of the noise.
 */
bool ab_read_pass(const ab_flight_config *config, ab_flight_state *state, const ab_sensors *sensors,
                  ab_pulse *pulse) {
    const ab_pass *expected = &state->flown.pass;
    const uint32_t sum = checksum(config, sensors), last = state->calibration.last_checksum;
    const double share = config->estimator.measurement_sigma;
    state->calibration.last_checksum = sum;
    *pulse = (ab_pulse){.drag_mps = sensors->drag_delta_v_mps,
                        .drag_sigma_mps = sensors->drag_sigma_mps > 0
                                              ? fmin(sensors->drag_sigma_mps, 1e4)
                                              : share * sensors->drag_delta_v_mps,
                        .peak_mps2 = sensors->peak_deceleration_mps2,
                        .peak_sigma_mps2 = ab_clamp(sensors->peak_sigma_mps2, 0, 1e3),
                        .highest_mps2 = ab_clamp(sensors->highest_second_mps2, 0, 1e3)};
    const bool has_record = config->count_mps > 0;
    if (!is_well_formed(config, sensors) || (sum == last && (has_record || pulse->drag_mps > 0))) {
        ab_note(state, AB_EVENT_ACCELEROMETER_STUCK);
        return false;
    }
    const bool alive = has_record ? reduce_record(config, sensors, fmax(expected->width_s, 1),
                                                  &state->calibration, pulse)
                                  : pulse->drag_mps > 0;
    /* Silence is no fault in vacuum, unless there was noise to hear before. */
    if (!alive &&
        (expected->drag_delta_v_mps > AB_LEAST_DRAG_MPS || state->passes_without_drag > 0)) {
        ab_note(state, AB_EVENT_ACCELEROMETER_DEAD);
        return false;
    }
    pulse->seen = alive && pulse->peak_mps2 > LEAST_SIGMAS * pulse->peak_sigma_mps2 &&
                  pulse->drag_mps > fmax(AB_LEAST_DRAG_MPS, 2 * has_record * pulse->drag_sigma_mps);
    return true;
}

/* The gauge says whether the engines fired at all, which tells a missed burn from a dead sensor. */
ab_felt_burn ab_read_burn(const ab_flight_config *config, ab_flight_state *state,
                          const ab_sensors *sensors, bool works) {
    const double commanded_mps = state->flown.burn_mps;
    if (commanded_mps == 0)
        return (ab_felt_burn){0, 0};
    const double raw_mps = config->count_mps > 0 ? config->count_mps * sensors->burn_counts
                                                 : sensors->delivered_delta_v_mps;
    const double felt_mps = raw_mps - AB_BURN_WINDOW_S * state->calibration.bias_mps2;
    const double expected_kg =
        ab_propellant_kg(state->briefing.mass_kg, commanded_mps, config->vehicle.isp_s);
    const bool fired =
        !(state->briefing.propellant_kg - sensors->propellant_kg < LEAST_BURN_SHARE * expected_kg);
    const bool repeats = raw_mps == state->calibration.last_burn_mps;
    const bool believable =
        works && !repeats && raw_mps != 0 &&
        ab_within(fabs(felt_mps / commanded_mps), LEAST_BURN_SHARE, AB_WORST_BURN);
    state->calibration.last_burn_mps = raw_mps;
    ab_felt_burn burn = {commanded_mps, UNFELT_BURN_SHARE * fabs(commanded_mps)};
    if (!fired && !believable) {
        ab_note(state, AB_EVENT_MISSED_BURN);
        burn = (ab_felt_burn){0, FELT_BURN_MPS};
    } else if (believable) {
        burn = (ab_felt_burn){felt_mps, FELT_BURN_SHARE * fabs(felt_mps) + FELT_BURN_MPS};
        if (fabs(felt_mps - commanded_mps) > ab_burn_tolerance_mps(commanded_mps))
            ab_note(state, AB_EVENT_BAD_BURN);
    }
    ab_read_gauge(config, state, sensors->propellant_kg, burn.delta_v_mps);
    return burn;
}
