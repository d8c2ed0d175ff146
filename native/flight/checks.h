/* Validation of the configuration, the initial conditions (`ab_briefing`) and a network. Each
 * function returns the name of the first invalid member, or NULL if all are valid. */
#ifndef AB_CHECKS_H
#define AB_CHECKS_H

#include "flight/flight.h"

typedef enum { AB_DOUBLES, AB_FLOATS, AB_INTEGERS } ab_number_type;

/* The allowed values of one member of `ab_flight_config`, or of each element of an array member. */
typedef struct {
    const char *name;
    uint16_t offset, count; /* the member's offset in bytes, and its number of elements */
    ab_number_type type;
    double low, high; /* inclusive */
} ab_member_range;

/* The ground's scenario schema reads its bounds from this table. */
extern const ab_member_range *const ab_config_ranges;
extern const int32_t ab_config_range_count;

const char *ab_config_fault(const ab_flight_config *config);
const char *ab_briefing_fault(const ab_flight_config *config, const ab_briefing *briefing);
const char *ab_network_fault(const ab_network *network, int32_t inputs, int32_t outputs);

#endif
