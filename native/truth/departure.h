/* How a steered pass departs from the path that was sampled, which has the planned drag and no
 * lift. The departure is small, so its equations are linear about the orbit at periapsis. */
#ifndef AB_DEPARTURE_H
#define AB_DEPARTURE_H

#include "orbit/orbit.h"

typedef struct {
    double speed_km_s, rad_s, climb_km_s2; /* at periapsis: v, v / r, and the radial acceleration */
    double per_scale_height;               /* 1 / km */
    double up_km, up_km_s, ahead_km_s;     /* the change in r, in its rate, and in h / r */
    double drag_mps, more_mps, lift_mps;   /* totals: the drag flown, that beyond the plan, lift */
    double drag_moment_m, lift_moment_m;   /* the sums of delta-v x the time from the centroid */
} ab_departure;

/* Factors on the sampled drag and heat rate, for the height and the speed that the departure adds.
 */
typedef struct {
    double drag, heating;
} ab_flow_change;

ab_departure ab_no_departure(const ab_planet *planet, const ab_orbit *orbit, double stretch);
ab_flow_change ab_changed_flow(const ab_departure *departure);

/* Adds one second, at `time_s` from the centroid of the planned drag. */
void ab_depart(ab_departure *departure, double time_s, double planned_mps, double drag_mps,
               double lift_mps);

/* Corrects the next orbit for the lift, and for drag that came earlier or later than planned. */
void ab_add_departure(const ab_planet *planet, const ab_departure *departure, ab_pass *pass);

#endif
