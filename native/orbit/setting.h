#ifndef AB_SETTING_H
#define AB_SETTING_H

#include "orbit/segment.h"

/* `drag` is NULL in vacuum. */
void ab_set_up(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit, double time_s,
               ab_setting *setting);

/* How far above `height_km` the air still matters to a pass at that height. */
double ab_air_depth_km(const ab_planet *planet, double height_km);

#endif
