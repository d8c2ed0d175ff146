/* Memory tests: upsets are corrected, and bad checkpoints and tables are refused. */
#include "test/selftest.h"

#include <string.h>

#include "flight/checks.h"

#define HAS(event) ((decision.events >> (event) & 1) != 0)
#define UPSETS 12

static const aerobrake_state *start;
static const log_entry *next;
static aerobrake_state state;
static ab_decision clean, decision; /* `clean` is the decision on `next` with no fault */
static aerobrake_model loaded;
static float image[AB_MODEL_TABLE_BYTES / 4 + AEROBRAKE_CHECKPOINT_BYTES];
static uint8_t *const bytes = (uint8_t *)image;

static void flip(void *object, size_t bit) {
    ((uint8_t *)object)[bit / 8] ^= (uint8_t)(1u << bit % 8);
}

static void decide(const aerobrake_model *model) {
    aerobrake_decide(&state, model, &next->sensors, &decision);
}

static bool is_clean(void) {
    return decision.delta_v_mps == clean.delta_v_mps && decision.wake_time_s == clean.wake_time_s;
}

static bool decides_as_clean(void) {
    decide(&aerobrake_policy);
    return is_clean();
}

static bool is_fault(const char *fault, const char *expected) {
    while (fault != NULL && *fault == *expected && *fault != 0)
        fault++, expected++;
    return fault != NULL && *fault == *expected;
}

static void test_upsets(void) {
    for (size_t upset = 0; upset < UPSETS; upset++) {
        state = *start;
        if (upset % 2 == 0)
            flip(state.state, 8 * sizeof state.state * upset / UPSETS + upset);
        else
            flip(state.config, 8 * sizeof state.config * upset / UPSETS + upset);
        CHECK(decides_as_clean() && HAS(AB_EVENT_MEMORY_MENDED));
    }
    state = *start;
    memset(state.config, 0, sizeof state.config);
    decide(&aerobrake_policy);
    CHECK(HAS(AB_EVENT_MEMORY_LOST) &&
          (decision.mode == AB_MODE_SAFE || !start->state->has_prediction));
    state = *start;
    memset(state.state, 0, sizeof state.state);
    decide(&aerobrake_policy);
    CHECK(HAS(AB_EVENT_MEMORY_LOST) && state.state->safe_commanded);
    CHECK(!start->state->has_prediction ||
          (decision.mode == AB_MODE_SAFE && decision.delta_v_mps >= 0));
    memset(&state, 0, sizeof state);
    decide(&aerobrake_policy);
    CHECK(HAS(AB_EVENT_MEMORY_LOST) && decision.mode == AB_MODE_SAFE && decision.delta_v_mps == 0);
}

/* If the state is lost before the first fix, a planned capture burn is still made. */
static void test_loss_at_the_start(double capture_period_s, ab_mode mode) {
    static ab_flight_config config;
    config = aerobrake_config;
    config.capture_period_s = capture_period_s;
    CHECK(ab_memory_start(&state, &config, &aerobrake_briefing) == NULL);
    CHECK(ab_memory_start(&state, state.config, &aerobrake_briefing) == NULL);
    memset(state.state, 0, sizeof state.state);
    ab_memory_check(&state, &config);
    CHECK(state.state->mode == (int32_t)mode && state.state->safe_commanded);
}

static void test_damaged_models(void) {
    for (int part = 0; part < 3; part++) {
        state = *start;
        memcpy(&loaded, &aerobrake_policy, sizeof loaded);
        flip(part == 0   ? (void *)&loaded.copies[0].policy.mean
             : part == 1 ? &loaded.checksum
                         : &loaded.interface,
             20);
        decide(&loaded);
        CHECK(HAS(AB_EVENT_MODEL_DAMAGED) && decision.source != AB_SOURCE_POLICY);
    }
}

static void test_refused_starts(void) {
    static ab_flight_config config;
    ab_briefing briefing = aerobrake_briefing;
    briefing.mass_kg = 0;
    state = *start;
    CHECK(is_fault(aerobrake_start(&state, &briefing), "mass_kg"));
    CHECK(
        is_fault(ab_start(&state, &aerobrake_config, 0, &aerobrake_briefing), "aerobrake_config"));
    config = aerobrake_config;
    config.action_count = AB_MAX_ACTIONS + 1;
    CHECK(is_fault(ab_memory_start(&state, &config, &aerobrake_briefing), "action_count"));
    config = aerobrake_config;
    config.safe_altitude_km = 0;
    CHECK(is_fault(ab_config_fault(&config), "safe_altitude_km"));
    CHECK(decides_as_clean());
}

static void test_checkpoints(void) {
    static const struct {
        size_t byte;
        const char *fault;
    } DAMAGE[] = {{0, "kind"}, {7, "version"}, {8, "version"}, {15, "size"}, {3000, "checksum"}};
    const size_t size = AEROBRAKE_CHECKPOINT_BYTES;
    state = *start;
    aerobrake_save(&state, bytes);
    memset(&state, 0, sizeof state);
    CHECK(aerobrake_restore(&state, bytes, size) == NULL);
    for (size_t at = 0; at < sizeof DAMAGE / sizeof *DAMAGE; at++) {
        bytes[DAMAGE[at].byte] ^= 1;
        CHECK(is_fault(aerobrake_restore(&state, bytes, size), DAMAGE[at].fault));
        bytes[DAMAGE[at].byte] ^= 1;
    }
    CHECK(is_fault(aerobrake_restore(&state, bytes, 0), "size"));
    CHECK(is_fault(aerobrake_restore(&state, bytes, size - 1), "size"));
    const uint32_t id = ab_read_word(bytes + 8);
    memset(bytes + AB_IMAGE_HEAD_BYTES + ab_flight_config_layout.packed_bytes, 0,
           ab_flight_state_layout.packed_bytes);
    ab_frame_image(AB_IMAGE_CHECKPOINT, id, bytes, size);
    CHECK(is_fault(aerobrake_restore(&state, bytes, size), "mass_kg"));
    ab_frame_image(AB_IMAGE_CHECKPOINT, id, bytes, size - 4);
    CHECK(is_fault(aerobrake_restore(&state, bytes, size - 4), "size"));
    CHECK(decides_as_clean());
}

static const char *load_config(const ab_flight_config *config) {
    (void)ab_pack(&ab_flight_config_layout, config, bytes + AB_IMAGE_HEAD_BYTES);
    ab_frame_image(AB_IMAGE_CONFIG, ab_flight_config_layout.id, bytes, config_table.size);
    return aerobrake_load_config(&state, bytes, config_table.size);
}

static void test_config_tables(void) {
    static ab_flight_config config;
    CHECK(aerobrake_start(&state, &aerobrake_briefing) == NULL);
    CHECK(aerobrake_load_config(&state, config_table.bytes, config_table.size) == NULL);
    state = *start;
    config = aerobrake_config;
    config.limits.loss_chance = 2;
    CHECK(is_fault(load_config(&config), "limits.loss_chance"));
    CHECK(is_fault(aerobrake_configure(&state, &config), "limits.loss_chance"));
    config = aerobrake_config;
    config.actions_mps[0] = (config.actions_mps[0] + config.actions_mps[1]) / 2;
    CHECK(is_fault(load_config(&config), "policy_inputs, policy_aims or actions_mps"));
    config = aerobrake_config;
    config.limits.heat_rate_w_cm2 = aerobrake_briefing.corridor_floor_w_cm2;
    CHECK(is_fault(load_config(&config), "corridor_top_w_cm2"));
    CHECK(decides_as_clean());
    state = *start;
    config = aerobrake_config;
    config.work_cap = 1;
    CHECK(load_config(&config) == NULL);
    decide(&aerobrake_policy);
    CHECK(HAS(AB_EVENT_WORK_CAPPED) || !state.state->has_prediction);
}

static void test_recovered_orbit_survives_configuring(void) {
    state = *start;
    decide(&aerobrake_policy);
    memset(state.state, 0, sizeof state.state);
    CHECK(aerobrake_configure(&state, &aerobrake_config) == NULL);
    CHECK(state.state->orbit.apoapsis_radius_km > 0 || clean.drag_end_s == 0);
}

static void test_schedule_survives_restore_and_repeats(void) {
    state = *start;
    decide(&aerobrake_policy);
    aerobrake_save(&state, bytes);
    memset(&state, 0, sizeof state);
    CHECK(aerobrake_restore(&state, bytes, AEROBRAKE_CHECKPOINT_BYTES) == NULL);
    aerobrake_schedule(&state, &decision);
    CHECK(is_clean() && decision.status == AB_CALL_QUERY);
    CHECK(decides_as_clean() && decision.status == AB_CALL_REPEATED);
}

static void test_conclude_without_observe_scrubs(void) {
    state = *start;
    flip(&state.state->briefing.mass_kg, 20);
    aerobrake_conclude(&state, NULL, &decision);
    CHECK(decision.status == AB_CALL_QUERY);
    CHECK(decides_as_clean() && HAS(AB_EVENT_MEMORY_MENDED));
}

/* Loads the first `size` bytes of `model_table` with a valid checksum, after XORing `first_byte`
 * and `last_byte` into the two ends of the 32-bit word at index `word` of the network data. */
static const char *load_model(size_t size, size_t word, uint8_t first_byte, uint8_t last_byte) {
    uint8_t *changed =
        bytes + AB_IMAGE_HEAD_BYTES + ab_flight_config_layout.packed_bytes + 4 * word;
    memcpy(bytes, model_table.bytes, size);
    changed[0] ^= first_byte;
    changed[3] ^= last_byte;
    ab_frame_image(AB_IMAGE_MODEL, ab_flight_config_layout.id, bytes, size);
    return aerobrake_load_model(&state, image, size, &loaded);
}

static void test_model_tables(void) {
    enum { INPUTS, OUTPUTS, LAYER_COUNT, CLIP, MEAN };
    const size_t size = model_table.size;
    const size_t first_layer = MEAN + 2 * (size_t)aerobrake_config.policy_input_count;
    state = *start;
    CHECK(is_fault(aerobrake_load_model(&state, image, 0, &loaded), "size"));
    CHECK(is_fault(load_model(size, INPUTS, 0x80, 0), "inputs"));
    CHECK(is_fault(load_model(size, LAYER_COUNT, 0, 0x40), "layer_count"));
    CHECK(is_fault(load_model(size, first_layer, 0, 1), "layer.inputs"));
    CHECK(is_fault(load_model(size, first_layer + 2, 0, 0x40), "layer.activation"));
    CHECK(is_fault(load_model(size, MEAN, 0x40, 0), "check vectors"));
    CHECK(is_fault(load_model(size - 4, 0, 0, 0), "size"));
    CHECK(load_model(config_table.size + 4 * first_layer, 0, 0, 0) != NULL);
    CHECK(decides_as_clean());
    state = *start;
    CHECK(load_model(size, 0, 0, 0) == NULL && aerobrake_intact(&loaded));
    decide(&loaded);
    CHECK(!HAS(AB_EVENT_MODEL_DAMAGED));
    flip(image, 8 * (config_table.size + 4 * MEAN));
    CHECK(!aerobrake_intact(&loaded));
}

void test_memory(const aerobrake_state *before, const log_entry *entry) {
    start = before;
    next = entry;
    state = *start;
    decide(&aerobrake_policy);
    clean = decision;
    test_upsets();
    test_loss_at_the_start(0, AB_MODE_SAFE);
    test_loss_at_the_start(1e5, AB_MODE_CAPTURE);
    test_damaged_models();
    test_refused_starts();
    test_checkpoints();
    test_config_tables();
    test_recovered_orbit_survives_configuring();
    test_schedule_survives_restore_and_repeats();
    test_conclude_without_observe_scrubs();
    test_model_tables();
}
