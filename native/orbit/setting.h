/* Computes the values that are constant over one orbit. */
#ifndef AB_SETTING_H
#define AB_SETTING_H

#include "orbit/segment.h"

/* `drag` is NULL for a propagation that ignores the atmosphere. */
void ab_set_up(const ab_planet *planet, const ab_drag *drag, const ab_orbit *orbit, double time_s,
               ab_setting *setting);

#endif
