/* The parts of the world, as they call each other. */
#ifndef AB_TRUTH_PARTS_H
#define AB_TRUTH_PARTS_H

#include "truth/random.h"
#include "truth/world.h"

/* weather.c: the true density over the mean atmosphere's, for one pass. */
typedef struct {
    double density_scale;
    double white, white_sigma; /* the part of its logarithm that nothing could have foretold */
    ab_structure structure;
} ab_air;

void ab_weather_start(const ab_world *world, ab_case *truth);
void ab_weather_next(const ab_world *world, const ab_case *truth, const ab_orbit *orbit,
                     double time_s, int32_t pass, ab_weather *weather, ab_air *air);

/* gravity.c */
void ab_draw_gravity(const ab_world *world, ab_case *truth);

/* engine.c */
void ab_capture(const ab_world *world, ab_case *truth, double commanded_mps);
double ab_fire(const ab_world *world, ab_case *truth, const ab_decision *decision);

/* fixes.c: of `orbit`, at whose apoapsis the spacecraft is at `time_s` */
void ab_send_fix(const ab_world *world, ab_case *truth, const ab_orbit *orbit, double time_s,
                 ab_fix_kind kind);
bool ab_fix_is_due(const ab_world *world, const ab_case *truth);

/* accelerometer.c */
static inline bool ab_keeps_own_schedule(const ab_world *world) {
    return world->accelerometer.count_mm_s > 0;
}

void ab_accelerometer_start(const ab_world *world, ab_case *truth);
double ab_sense_burn(const ab_world *world, ab_case *truth, double delivered_mps);
void ab_sense_drag(const ab_world *world, ab_case *truth, const ab_record *record,
                   const ab_samples *samples);

/* score.c */
void ab_score_pass(const ab_world *world, ab_case *truth, const ab_air *air,
                   const ab_samples *samples, ab_record *record);
bool ab_is_on_time(const ab_world *world, const ab_case *truth);
void ab_score_end(const ab_world *world, ab_case *truth);
double ab_lift_to_go_mps(const ab_world *world, const ab_case *truth);

#endif
