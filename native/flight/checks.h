/* What is checked before it is flown. Each gives the name of the first thing that is wrong, or
 * NULL.
 */
#ifndef AB_CHECKS_H
#define AB_CHECKS_H

#include "flight/flight.h"

const char *ab_config_fault(const ab_flight_config *config);
const char *ab_briefing_fault(const ab_flight_config *config, const ab_briefing *briefing);
const char *ab_network_fault(const ab_network *network, int32_t inputs, int32_t outputs);

#endif
