/* The true panels of a steered vehicle: the drive, and the loads at its angle, second by second.
 *
 * The pass is first sampled as for fixed panels. Each tick then scales one second of its drag and
 * heating for the angle, and for the departure from the sampled path. At the end, the next orbit is
 * corrected for the difference. */
#include "truth/parts.h"

static const double LEAST_PLANNED_SHARE = 0.01; /* our floor on a share that is used as a divisor */
/* With more unplanned drag than this, the orbit is propagated again. ab_add_drag leaves out J2's
 * effect on the osculating periapsis, which is up to 30 m for each m/s. Our choice. */
static const double MOST_ADDED_MPS = 0.5;

static void turn_to(ab_case *truth, double angle_deg) {
    if (truth->faults.stuck_panel)
        return;
    truth->score.panel_travel_deg += fabs(angle_deg - truth->panel_angle_deg);
    truth->panel_angle_deg = angle_deg;
}

/* Sets the readings of the drive's check, which turns it a little and back before each decision. */
void ab_sense_drive(const ab_world *world, ab_case *truth) {
    if (!ab_is_steered(world))
        return;
    truth->sensors.panel_angle_deg = truth->panel_angle_deg;
    truth->sensors.drive_check_deg = truth->faults.stuck_panel ? 0 : AB_DRIVE_CHECK_DEG;
    truth->score.panel_travel_deg += 2 * truth->sensors.drive_check_deg;
}

void ab_stick_panel(ab_case *truth, double angle_deg) {
    truth->panel_angle_deg = truth->sensors.panel_angle_deg = angle_deg;
    truth->sensors.drive_check_deg = 0;
    truth->faults.stuck_panel = 1;
}

double ab_planned_drag_share(const ab_world *world, const ab_decision *decision) {
    return ab_is_steered(world) ? ab_clamp(decision->predicted_drag_share, LEAST_PLANNED_SHARE, 1)
                                : 1;
}

/* Returns the panels' true share of the face-on drag, with the error drawn for this case. */
double ab_case_panel_share(const ab_world *world, const ab_case *truth) {
    const double error = ab_normal(truth->key, 0, AB_CHANNEL_PANEL_SHARE, world->drive.share_sigma);
    return ab_clamp(world->drive.panel_share * (1 + error), 0, 1);
}

/* Sets the loads at the true angle to the flow, which is the drive's angle + the attitude error. */
static void find_loads(ab_steered_pass *steered, double drive_deg) {
    steered->loads_deg = drive_deg;
    steered->loads = ab_turned_loads(&steered->face_on, steered->speed_ratio, steered->panel_share,
                                     steered->loads_deg + steered->angle_error_deg);
    steered->least_heating = ab_min(steered->loads.heating, steered->least_heating);
}

/* Changes sample `at` from the planned drag to that at the panels' angle, on the true path. */
static void turn_drag(ab_steered_pass *steered, ab_samples *samples, int32_t at) {
    const ab_flow_change change = ab_changed_flow(&steered->departure);
    const double planned_mps = (double)samples->drag_mps2[at], time_s = at - steered->centroid_at;
    const double face_on_mps = planned_mps * steered->per_planned_share * change.drag;
    const double drag_mps = face_on_mps * steered->loads.drag;
    ab_depart(&steered->departure, time_s, planned_mps, drag_mps,
              face_on_mps * steered->loads.lift);
    if (time_s < 0)
        steered->at_centroid = change;
    steered->more_j_cm2 += (change.heating - 1) * (double)samples->heat_rate_w_cm2[at];
    samples->drag_mps2[at] = (float)drag_mps;
    samples->heat_rate_w_cm2[at] *= (float)change.heating;
}

/* Flies the seconds from `first` up to `last`, which are counted from the drag window's start. */
static void apply_loads(const ab_case *truth, ab_flyby *flyby, int32_t first, int32_t last) {
    ab_steered_pass *steered = &flyby->steered;
    ab_samples *samples = &flyby->samples;
    const int32_t from = (int32_t)ab_clamp(first - steered->late_s, 0, samples->count);
    const int32_t to = (int32_t)ab_clamp(last - steered->late_s, 0, samples->count);
    if (truth->outside && to > from)
        truth->outside->fly(flyby, to, steered->loads_deg + steered->angle_error_deg);
    for (int32_t at = from; at < to; at++) {
        if (!truth->outside)
            turn_drag(steered, samples, at);
        steered->face_on_w_cm2 = (double)samples->heat_rate_w_cm2[at];
        samples->heat_rate_w_cm2[at] *= (float)steered->loads.heating;
        steered->panel_k = ab_warmed_k(steered->panel, steered->rest_k, steered->panel_k,
                                       (double)samples->heat_rate_w_cm2[at], 1);
    }
    if (ab_has_own_panel(truth))
        steered->panel_k = truth->outside->panel_now_c + AB_ZERO_C_K;
}

/* Turns the drive to the planned angle, and flies up to the start of the drag window. */
void ab_begin_steering(const ab_world *world, ab_case *truth, ab_flyby *flyby) {
    const ab_true_drive *drive = &world->drive;
    const ab_decision *decision = &flyby->record.decision;
    const int32_t pass = truth->score.passes + 1;
    const double start_s = floor(decision->drag_start_s);
    const ab_planet planet = ab_case_planet(world, truth);
    const ab_departure departure =
        ab_no_departure(&planet, &truth->orbit, flyby->density.structure.stretch);
    ab_steered_pass *steered = &flyby->steered;
    turn_to(truth, ab_clamp(decision->panel_start_deg, 0, AB_FACE_ON_DEG));
    *steered = (ab_steered_pass){
        .seconds = (int32_t)ab_clamp(decision->drag_end_s - start_s, 0, AB_RECORD_SAMPLES),
        .late_s = flyby->samples.start_s - start_s,
        .departure = departure,
        .centroid_at = truth->time_s + flyby->record.pass.centroid_s - flyby->samples.start_s - 0.5,
        .at_centroid = {1, 1},
        .speed_ratio = departure.speed_km_s / world->planet->thermal_speed_km_s,
        .angle_error_deg =
            ab_normal(truth->key, 0, AB_CHANNEL_PANEL_ANGLE, drive->case_sigma_deg) +
            ab_normal(truth->key, pass, AB_CHANNEL_PANEL_ANGLE, drive->pass_sigma_deg),
        .panel_share = ab_case_panel_share(world, truth),
        .least_heating = 1,
        .per_planned_share = 1 / ab_planned_drag_share(world, decision),
        .panel = &world->vehicle.panel,
        .rest_k = ab_true_rest_k(world, truth->time_s),
        .thermocouple_bias_k = ab_thermocouple_bias_k(world, truth),
        .accelerometer = ab_readout_of(world, truth, &flyby->record, pass),
        .sample = {.time_s = start_s + truth->clock_offset_s}};
    steered->panel_k = steered->rest_k;
    steered->face_on = ab_plate_at(steered->speed_ratio, AB_FACE_ON_DEG);
    for (int delay = 0; delay < AB_MOST_DELAY_S + 1; delay++)
        steered->commands_deg[delay] = truth->panel_angle_deg;
    find_loads(steered, truth->panel_angle_deg);
    apply_loads(truth, flyby, -AB_LONGEST_PASS_S, 0);
    flyby->record.least_panel_angle_deg = truth->panel_angle_deg;
    truth->angles[0] = (int16_t)round(100 * truth->panel_angle_deg);
}

/* Moves the drive for one second toward the command that is `delay_s` old. The loads are those of
 * its mean angle in that second. */
static void move_drive(const ab_true_drive *drive, ab_case *truth, ab_steered_pass *steered,
                       double command_deg) {
    double *commands = steered->commands_deg;
    for (int32_t age = drive->delay_s; age > 0; age--)
        commands[age] = commands[age - 1];
    commands[0] = ab_clamp(command_deg, 0, AB_FACE_ON_DEG);
    const double now_deg = truth->panel_angle_deg;
    turn_to(truth, ab_clamp(commands[drive->delay_s], now_deg - drive->rate_deg_s,
                            now_deg + drive->rate_deg_s));
    const double turn_deg = truth->panel_angle_deg - now_deg;
    const double turning_s = turn_deg == 0 ? 0 : fabs(turn_deg) / drive->rate_deg_s;
    const double mean_deg = truth->panel_angle_deg - turn_deg * turning_s / 2;
    if (mean_deg != steered->loads_deg)
        find_loads(steered, mean_deg);
}

/* Flies one second of the drag window, and sets the step's next sample. Returns 0, and does
 * nothing, if no steered second is left. */
int32_t ab_world_tick(const ab_world *world, ab_case *truth, ab_flyby *flyby, double command_deg) {
    ab_steered_pass *steered = &flyby->steered;
    if (!flyby->flying || !ab_is_steered(world) || steered->second >= steered->seconds)
        return 0;
    const int32_t second = steered->second++;
    const double at = second - steered->late_s;
    const bool sampled = at >= 0 && at < flyby->samples.count;
    move_drive(&world->drive, truth, steered, command_deg);
    flyby->record.least_panel_angle_deg =
        ab_min(truth->panel_angle_deg, flyby->record.least_panel_angle_deg);
    steered->face_on_w_cm2 = 0;
    if (sampled)
        apply_loads(truth, flyby, second, second + 1);
    else if (at > 0)
        steered->panel_k = ab_warmed_k(steered->panel, steered->rest_k, steered->panel_k, 0, 1);
    if (steered->second % AB_ANGLE_STEP_S == 0)
        truth->angles[steered->second / AB_ANGLE_STEP_S] =
            (int16_t)round(100 * truth->panel_angle_deg);

    const ab_readout *readout = &steered->accelerometer;
    const double noise_k = world->thermocouple.noise_k;
    const double measured_k = steered->panel_k + steered->thermocouple_bias_k +
                              noise_k * (double)ab_quick_noise(~readout->key, second);
    steered->sample = (ab_panel_sample){
        .time_s = steered->sample.time_s + 1,
        .angle_deg = (float)truth->panel_angle_deg,
        .panel_k = noise_k > 0 ? (float)measured_k : 0,
        .count = ab_count_second(truth, &steered->accelerometer, second, &flyby->samples,
                                 sampled ? (int32_t)at : -1),
        .valid = AB_VALID_COUNT | AB_VALID_ANGLE | (noise_k > 0 ? AB_VALID_TEMPERATURE : 0)};
    return 1;
}

/* Corrects the next orbit for the drag and the lift that were flown. */
static void correct_orbit(const ab_world *world, const ab_case *truth,
                          const ab_departure *departure, ab_record *record) {
    ab_pass *pass = &record->pass;
    const double flown_mps = pass->drag_delta_v_mps + departure->more_mps;
    record->drag.area_over_mass_m2_kg *= flown_mps / pass->drag_delta_v_mps;
    if (fabs(departure->more_mps) > MOST_ADDED_MPS) {
        const ab_planet planet = ab_case_planet(world, truth);
        ab_pass again;
        ab_propagate(&planet, &record->drag, &truth->orbit, truth->time_s, &again);
        pass->status = again.status;
        pass->next = again.next;
        pass->duration_s = again.duration_s;
        pass->drag_delta_v_mps = again.drag_delta_v_mps;
    }
    if (pass->status == AB_STATUS_OK)
        ab_add_drag(world->planet, flown_mps - pass->drag_delta_v_mps, pass);
    if (pass->status == AB_STATUS_OK)
        ab_add_departure(world->planet, departure, pass);
}

/* Returns the largest running mean of the values over AB_SMOOTHING_S. */
static double smoothed_peak(const float *values, int32_t count) {
    double sum = 0, peak = 0;
    for (int32_t at = 0; at < count; at++) {
        sum += (double)values[at] - (at < AB_SMOOTHING_S ? 0 : (double)values[at - AB_SMOOTHING_S]);
        peak = ab_max(sum, peak);
    }
    return peak / AB_SMOOTHING_S;
}

/* Flies the rest of the pass at the drive's last angle, and corrects the pass for steering. */
void ab_end_steering(const ab_world *world, ab_case *truth, ab_flyby *flyby) {
    ab_steered_pass *steered = &flyby->steered;
    ab_record *record = &flyby->record;
    ab_pass *pass = &record->pass;
    find_loads(steered, truth->panel_angle_deg);
    apply_loads(truth, flyby, steered->second, AB_LONGEST_PASS_S);
    truth->sensors.angle_count = steered->seconds / AB_ANGLE_STEP_S + 1;
    for (int32_t at = steered->second / AB_ANGLE_STEP_S + 1; at < truth->sensors.angle_count; at++)
        truth->angles[at] = (int16_t)round(100 * truth->panel_angle_deg);
    if (flyby->samples.count == 0)
        return;
    pass->peak_heat_rate_w_cm2 *= steered->at_centroid.heating;
    pass->peak_dynamic_pressure_pa *= steered->at_centroid.drag;
    pass->heat_load_j_cm2 += steered->more_j_cm2;
    /* The running mean lowers the top of the pulse, but the face-on peak is not lowered in that
     * way. The lower bound, least heating share x face-on peak, is exact for a panel that is held
     * still. */
    record->peak_panel_heat_rate_w_cm2 =
        ab_max(smoothed_peak(flyby->samples.heat_rate_w_cm2, flyby->samples.count),
               steered->least_heating * pass->peak_heat_rate_w_cm2);
    if (truth->outside)
        return;
    pass->peak_deceleration_mps2 = smoothed_peak(flyby->samples.drag_mps2, flyby->samples.count);
    correct_orbit(world, truth, &steered->departure, record);
}
