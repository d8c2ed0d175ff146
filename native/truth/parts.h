/* The parts of the world, as they call each other. */
#ifndef AB_TRUTH_PARTS_H
#define AB_TRUTH_PARTS_H

#include "truth/random.h"
#include "truth/world.h"

/* weather.c: the true density over the mean atmosphere's, for one pass. */
typedef struct {
    double density_scale;
    double white, white_sigma; /* the part of its logarithm that nothing could have foretold */
} ab_air;

void ab_weather_start(const ab_world *world, ab_case *truth);
ab_air ab_weather_next(const ab_world *world, ab_case *truth, int32_t pass);

/* sensors.c */
void ab_sense_orbit(const ab_world *world, ab_case *truth);
void ab_sense_drag(const ab_world *world, ab_case *truth, const ab_record *record);

/* score.c */
void ab_score_pass(const ab_world *world, ab_case *truth, const ab_air *air,
                   const ab_record *record);
void ab_score_end(const ab_world *world, ab_case *truth);
double ab_lift_to_go_mps(const ab_world *world, const ab_case *truth);

#endif
