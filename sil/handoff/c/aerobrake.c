#include "aerobrake.h"

#include <stddef.h>

/* zlib's CRC-32, of each item's bytes from the least significant up, whatever their order here. */
static uint32_t crc32(uint32_t crc, const void *items, int32_t count, int32_t item_size) {
    const uint16_t one = 1;
    const int32_t reverse = *(const uint8_t *)&one ? 0 : item_size - 1;
    const volatile uint8_t *bytes = items; /* so that memory is read, not the compiler's copy */
    crc = ~crc;
    for (int32_t at = 0; items != NULL && at < count * item_size; at++) {
        crc ^= bytes[at ^ reverse];
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return ~crc;
}

bool aerobrake_intact(const aerobrake_model *model) {
    const ab_network *network = &model->network;
    uint32_t crc = crc32(0, network->mean, network->inputs, 4);
    crc = crc32(crc, network->gain, network->inputs, 4);
    for (int32_t k = 0; k < network->layer_count; k++) {
        const ab_layer *layer = &network->layers[k];
        crc = crc32(crc, layer->weights, layer->inputs * layer->outputs, 4);
        crc = crc32(crc, layer->biases, layer->outputs, 4);
        crc = crc32(crc, layer->int8_weights, layer->inputs * layer->outputs, 1);
        crc = crc32(crc, layer->int32_biases, layer->outputs, 4);
        crc = crc32(crc, layer->output_steps, layer->outputs, 4);
    }
    return crc == model->crc32;
}

void aerobrake_start(ab_flight_state *state, const ab_briefing *briefing) {
    ab_flight_start(&aerobrake_config, briefing, state);
}

void aerobrake_decide(ab_flight_state *state, const aerobrake_model *policy,
                      const ab_sensors *sensors, ab_decision *decision) {
    const ab_flight_config *config = &aerobrake_config;
    float features[AB_FEATURES], scores[AB_MAX_ACTIONS];
    float burns[AB_MAX_ACTIONS * AB_SURROGATE_INPUTS] = {0}; /* not written before capture */
    float passes[AB_MAX_ACTIONS * AB_SURROGATE_OUTPUTS];
    if (policy == NULL) {
        ab_flight_observe(config, state, sensors, features, NULL);
        ab_flight_decide(config, state, NULL, NULL, NULL, decision);
        return;
    }
    ab_flight_observe(config, state, sensors, features, burns);
    ab_network_run(&policy->network, features, 1, scores);
    ab_network_run(&aerobrake_surrogate.network, burns, config->action_count, passes);
    ab_flight_decide(config, state, scores, burns, passes, decision);
}

ab_verdict aerobrake_command(ab_flight_state *state, ab_command command, double first,
                             double second) {
    return ab_flight_command(&aerobrake_config, state, (int32_t)command, first, second);
}
