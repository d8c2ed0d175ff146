#include "aerobrake.h"

static const ab_layouts LAYOUTS = {&ab_flight_config_layout, &ab_flight_state_layout};

static bool is_as_exported(const ab_flight_config *config) {
    uint8_t table[AEROBRAKE_CONFIG_TABLE_BYTES];
    const uint8_t *checksum = ab_pack(LAYOUTS.config, config, table + AB_IMAGE_HEAD_BYTES);
    ab_frame_image(AB_IMAGE_CONFIG, LAYOUTS.config->id, table, sizeof table);
    return ab_read_word(checksum) == aerobrake_built_from.config_checksum;
}

const char *aerobrake_start(aerobrake_state *state, const ab_briefing *briefing) {
    return is_as_exported(&aerobrake_config) ? ab_memory_start(state, &aerobrake_config, briefing)
                                             : "aerobrake_config";
}

bool aerobrake_intact(const aerobrake_model *model) { return ab_model_intact(model) != 0; }

void aerobrake_decide(aerobrake_state *state, const aerobrake_model *model,
                      const ab_sensors *sensors, ab_decision *decision) {
    ab_memory_check(state, &aerobrake_config);
    const ab_networks *networks = NULL;
    if (model != NULL) {
        if (model->interface == ab_model_interface(state->config) && aerobrake_intact(model))
            networks = model->copies;
        else
            state->state->events_to_report |= 1 << AB_EVENT_MODEL_DAMAGED;
    }
    ab_model_decide(state->config, state->state, networks, sensors, decision);
    ab_memory_seal(state);
}

ab_verdict aerobrake_command(aerobrake_state *state, ab_command command, double first,
                             double second) {
    ab_memory_check(state, &aerobrake_config);
    const ab_verdict verdict =
        ab_flight_command(state->config, state->state, (int32_t)command, first, second);
    ab_memory_seal(state);
    return verdict;
}

void aerobrake_save(aerobrake_state *state, uint8_t image[AEROBRAKE_CHECKPOINT_BYTES]) {
    ab_memory_check(state, &aerobrake_config);
    ab_save(&LAYOUTS, state, image);
}

const char *aerobrake_restore(aerobrake_state *state, const uint8_t *image, size_t size) {
    return ab_restore(&LAYOUTS, state, image, size);
}

const char *aerobrake_load_config(aerobrake_state *state, const uint8_t *table, size_t size) {
    ab_memory_check(state, &aerobrake_config);
    return ab_load_config(&LAYOUTS, state, table, size);
}

const char *aerobrake_load_model(aerobrake_state *state, float *table, size_t size,
                                 aerobrake_model *model) {
    ab_memory_check(state, &aerobrake_config);
    return ab_load_model(&LAYOUTS, state, table, size, model);
}
