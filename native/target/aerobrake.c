/* Gives the executive the configuration and the layouts that are compiled into this program. */
#include "aerobrake.h"

static const ab_layouts LAYOUTS = {&ab_flight_config_layout, &ab_flight_state_layout};

const ab_flight_config *ab_built_in_config(const aerobrake_state *state) {
    (void)state;
    return &aerobrake_config;
}

const ab_layouts *ab_built_in_layouts(const aerobrake_state *state) {
    (void)state;
    return &LAYOUTS;
}

bool ab_built_in_is_intact(const aerobrake_state *state) {
    uint8_t table[AEROBRAKE_CONFIG_TABLE_BYTES];
    const uint8_t *checksum =
        ab_pack(LAYOUTS.config, ab_built_in_config(state), table + AB_IMAGE_HEAD_BYTES);
    ab_frame_image(AB_IMAGE_CONFIG, LAYOUTS.config->id, table, sizeof table);
    return ab_read_word(checksum) == aerobrake_built_from.config_checksum;
}
