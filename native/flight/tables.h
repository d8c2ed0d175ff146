/* The images that are saved and loaded. Each function that reads one gives what is wrong with it,
 * and then changes nothing in `memory`; or NULL. Call ab_memory_check first, but before a restore.
 */
#ifndef AB_TABLES_H
#define AB_TABLES_H

#include "flight/image.h"
#include "flight/memory.h"
#include "flight/model.h"

typedef struct {
    const ab_layout *config, *state;
} ab_layouts;

/* A checkpoint holds the configuration and then the state. */
/* ab_memory_start, unless the built-in configuration is damaged. */
const char *ab_start(ab_memory *memory, const ab_flight_config *built_in, int32_t intact,
                     const ab_briefing *briefing);

size_t ab_checkpoint_bytes(const ab_layouts *layouts);
void ab_save(const ab_layouts *layouts, const ab_memory *memory, uint8_t *image);
const char *ab_restore(const ab_layouts *layouts, ab_memory *memory, const uint8_t *image,
                       size_t size);

const char *ab_change_config(ab_memory *memory, const ab_flight_config *config);

/* It must keep the policy's inputs and the burns, which come with a model. */
const char *ab_load_config(const ab_layouts *layouts, ab_memory *memory, const uint8_t *image,
                           size_t size);

/* A model's image holds a configuration and then the networks. It is read where it lies, and is
 * spent even if it is refused. If it is not, it has become the weights of `model`. */
const char *ab_load_model(const ab_layouts *layouts, ab_memory *memory, float *image, size_t size,
                          ab_model *model);

#endif
