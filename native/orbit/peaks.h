/* The extremes of a pass, which fall between the nodes. */
#ifndef AB_PEAKS_H
#define AB_PEAKS_H

#include "orbit/segment.h"

/* Folds a solved segment into the lowest altitude, and in the air into the peaks and totals. */
void ab_tally(const ab_segment *segment, ab_pass *pass);

/* Until this, `centroid_s` and `width_s` hold the drag's first two moments in time. */
void ab_finish_tally(ab_pass *pass);

#endif
