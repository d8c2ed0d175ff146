/* Finds the peak values of a pass, by interpolating between the nodes. */
#ifndef AB_PEAKS_H
#define AB_PEAKS_H

#include "orbit/segment.h"

/* Updates the pass's lowest altitude, peaks and totals with one solved segment. */
void ab_tally(const ab_segment *segment, ab_pass *pass);

/* Turns `centroid_s` and `width_s` from sums of the drag's moments into their final values. */
void ab_finish_tally(ab_pass *pass);

#endif
