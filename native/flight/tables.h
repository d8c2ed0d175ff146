/* Checkpoints and uploaded tables. Each loader returns NULL, or names the fault and leaves `memory`
 * unchanged. Call ab_memory_check before any of these but ab_start and ab_restore. */
#ifndef AB_TABLES_H
#define AB_TABLES_H

#include "flight/image.h"
#include "flight/memory.h"
#include "flight/model.h"

typedef struct {
    const ab_layout *config, *state;
} ab_layouts;

/* Calls ab_memory_start, unless the built-in configuration is damaged (`intact` is 0). */
const char *ab_start(ab_memory *memory, const ab_flight_config *built_in, int32_t intact,
                     const ab_briefing *briefing);

size_t ab_checkpoint_bytes(const ab_layouts *layouts);
void ab_save(const ab_layouts *layouts, const ab_memory *memory, uint8_t *image);
const char *ab_restore(const ab_layouts *layouts, ab_memory *memory, const uint8_t *image,
                       size_t size);

const char *ab_change_config(ab_memory *memory, const ab_flight_config *config);

/* Loads a configuration. Rejects a change of the policy's inputs, aims or burns: load a model. */
const char *ab_load_config(const ab_layouts *layouts, ab_memory *memory, const uint8_t *image,
                           size_t size);

/* Loads a configuration and its networks. The image is converted in place and becomes the weights
 * of `model`. Even a rejected image may have been altered, so never load it twice. */
const char *ab_load_model(const ab_layouts *layouts, ab_memory *memory, float *image, size_t size,
                          ab_model *model);

#endif
