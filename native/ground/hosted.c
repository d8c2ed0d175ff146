#include "ground/hosted.h"

const ab_flight_config *ab_built_in_config(const aerobrake_state *state) {
    return &((const ab_hosted *)state)->config;
}

const ab_layouts *ab_built_in_layouts(const aerobrake_state *state) {
    return ((const ab_hosted *)state)->layouts;
}

/* It came up the link in a file whose hash was checked. */
bool ab_built_in_is_intact(const aerobrake_state *state) {
    (void)state;
    return true;
}
