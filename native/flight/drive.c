/* The panels' drive: its health, and the face-on drag that its record of angles implies.
 *
 * A "block" is the AB_ANGLE_STEP_S between two recorded angles. "Exposure" is the sine of the angle
 * to the flow. A constant with no source is our own choice. */
#include "flight/navigation.h"

enum { PEAK_BLOCKS = 5 }; /* of AB_ANGLE_STEP_S each: about AB_SMOOTHING_S together */

static const double DEG_PER_COUNT = 0.01;
static const double STEADY_EXPOSURE = 0.9; /* least / mean exposure, for an angle that was steady */
static const double CORE_WIDTHS = 2;       /* angles are averaged within this of the centroid */

/* Reads the drive's check. It fails unless the drive turned by half to twice the commanded angle.
 * The panels are then taken as fixed at the drive's angle, or as face-on if that cannot be read. A
 * later check that succeeds clears the fault. */
void ab_check_drive(const ab_flight_config *config, ab_flight_state *state,
                    const ab_sensors *sensors) {
    if (config->steering.panel_share == 0)
        return;
    const bool readable =
        ab_within(sensors->panel_angle_deg, -AB_OVERTRAVEL_DEG, AB_FACE_ON_DEG + AB_OVERTRAVEL_DEG);
    const bool turned =
        ab_within(sensors->drive_check_deg, AB_DRIVE_CHECK_DEG / 2.0, 2 * AB_DRIVE_CHECK_DEG);
    state->drive = (ab_drive){readable ? ab_clamp(sensors->panel_angle_deg, 0, AB_FACE_ON_DEG)
                                       : AB_FACE_ON_DEG,
                              !(readable && turned)};
    if (state->drive.stuck)
        ab_raise_event(state, AB_EVENT_PANEL_STUCK);
}

/* Whether the record has two or more angles, all between -1 and 91 degrees. */
static bool has_angles(const ab_sensors *sensors) {
    bool good =
        sensors->panel_angles != NULL && ab_within(sensors->angle_count, 2, AB_RECORD_ANGLES);
    for (int32_t at = 0; good && at < sensors->angle_count; at++) /* at most AB_RECORD_ANGLES */
        good = sensors->panel_angles[at] >= -100 && sensors->panel_angles[at] <= 9100;
    return good;
}

static float block_angle_deg(const ab_sensors *sensors, int32_t block) {
    const int16_t *angles = sensors->panel_angles + block;
    return (float)(angles[0] + angles[1]) * (float)(DEG_PER_COUNT / 2);
}

/* Returns the time from `centre_s` to the middle of a block, in pulse widths. */
static double block_widths(const ab_flight_state *state, const ab_sensors *sensors, double centre_s,
                           int32_t block) {
    const double time_s = sensors->record_start_s + (block + 0.5) * AB_ANGLE_STEP_S;
    return (time_s - centre_s) / fmax(state->flown.pass.width_s, 1);
}

/* Sets the pulse's drag share and exposure as means over the predicted pulse, which is weighted
 * by the parabola 1 - (t / 2.5 widths)^2. It needs no accelerometer. The exposure is set to 0 if
 * the angle was not steady, so that thermocouple.c does not use the pass. */
static void average_angles(const ab_flight_config *config, const ab_flight_state *state,
                           const ab_sensors *sensors, ab_pulse *pulse) {
    const double centre_s =
        pulse->seen ? pulse->centroid_s : state->time_s + state->flown.pass.centroid_s;
    double weights = 0, share = 0, exposure = 0, least = 1;
    for (int32_t block = 0; block + 1 < sensors->angle_count;
         block++) { /* at most AB_RECORD_ANGLES */
        const double widths = block_widths(state, sensors, centre_s, block);
        if (!(fabs(widths) < CORE_WIDTHS))
            continue;
        const double weight = 1 - ab_square(widths / 2.5);
        const float angle_deg = block_angle_deg(sensors, block);
        weights += weight;
        share += weight * (double)ab_drag_share((float)config->steering.panel_share, angle_deg);
        exposure += weight * (double)ab_exposure(angle_deg);
        least = ab_min((double)ab_exposure(angle_deg), least);
    }
    if (weights == 0)
        return;
    pulse->drag_share = share / weights;
    pulse->exposure = least > STEADY_EXPOSURE * exposure / weights ? exposure / weights : 0;
}

/* Divides each block of counts by the drag share at its angle, and replaces the pulse's peaks, its
 * centroid and its drag share by those of the face-on pulse that results. */
static void turn_face_on(const ab_flight_config *config, const ab_flight_state *state,
                         const ab_sensors *sensors, ab_pulse *pulse) {
    const double bias = state->calibration.bias_mps2 / config->count_mps;
    const int32_t blocks =
        (int32_t)fmin(sensors->angle_count - 1, sensors->record_seconds / AB_ANGLE_STEP_S);
    double recent[2][PEAK_BLOCKS] = {{0}}, window[2] = {0}, peak[2] = {0}, sum[2] = {0},
           moment[2] = {0}, highest[2] = {0};
    for (int32_t block = 0; block < blocks; block++) { /* at most AB_RECORD_ANGLES */
        const double widths = block_widths(state, sensors, pulse->centroid_s, block);
        if (!(fabs(widths) < AB_PULSE_WIDTHS))
            continue;
        int32_t counts = 0;
        for (int32_t second = 0; second < AB_ANGLE_STEP_S; second++)
            counts += sensors->counts[block * AB_ANGLE_STEP_S + second];
        const double flown = counts - bias * AB_ANGLE_STEP_S;
        const double share = (double)ab_drag_share((float)config->steering.panel_share,
                                                   block_angle_deg(sensors, block));
        const double values[2] = {flown, flown / share}; /* as flown, and face-on */
        for (int k = 0; k < 2; k++) {
            window[k] += values[k] - recent[k][block % PEAK_BLOCKS];
            recent[k][block % PEAK_BLOCKS] = values[k];
            peak[k] = ab_max(window[k], peak[k]);
            highest[k] = ab_max(values[k], highest[k]);
            sum[k] += values[k];
            moment[k] += values[k] * widths;
        }
    }
    if (!(fmin(fmin(sum[0], sum[1]), peak[0]) > 0))
        return;
    pulse->drag_share = ab_clamp(sum[0] / sum[1], 1 - config->steering.panel_share, 1);
    pulse->centroid_s += state->flown.pass.width_s * (moment[1] / sum[1] - moment[0] / sum[0]);
    pulse->highest_mps2 *= highest[1] / highest[0];
    pulse->peak_mps2 *= peak[1] / peak[0];
    pulse->peak_sigma_mps2 *= peak[1] / peak[0];
}

/* Corrects `pulse` for the panels' angles. Returns false if the record of them is unusable. */
bool ab_read_angles(const ab_flight_config *config, ab_flight_state *state,
                    const ab_sensors *sensors, ab_pulse *pulse) {
    pulse->drag_share = ab_planned_share(&state->flown);
    pulse->exposure = 1;
    if (config->steering.panel_share == 0)
        return true;
    if (!has_angles(sensors)) {
        ab_raise_event(state, AB_EVENT_RECORD_SHORT);
        return false;
    }
    average_angles(config, state, sensors, pulse);
    if (pulse->seen)
        turn_face_on(config, state, sensors, pulse);
    return true;
}

/* Returns the lower of the panel's allowable temperature and its survival limit, in degrees C. A
 * limit of 0 is not set, and the result is 0 if neither is. */
double ab_panel_limit_c(const ab_limits *limits) {
    const double survival = limits->panel_temperature_c,
                 allowable = limits->allowable.panel_temperature_c;
    return fmin(allowable != 0 ? allowable : survival, survival != 0 ? survival : allowable);
}

/* Whether the panels can be turned while the drag is measured. */
bool ab_steers_in_pass(const ab_flight_config *config, const ab_flight_state *state) {
    return config->steering.rate_deg_s > 0 && ab_can_steer(config, state) &&
           state->passes_without_drag == 0;
}
