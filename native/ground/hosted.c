#include "ground/hosted.h"

const ab_flight_config *ab_built_in_config(const aerobrake_state *state) {
    return &((const ab_hosted *)state)->config;
}

const ab_layouts *ab_built_in_layouts(const aerobrake_state *state) {
    return ((const ab_hosted *)state)->layouts;
}

/* Always true: a hosted configuration was uplinked as a file, and its hash was checked then. */
bool ab_built_in_is_intact(const aerobrake_state *state) {
    (void)state;
    return true;
}
