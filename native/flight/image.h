/* Portable serialisation of structs: big-endian numbers in order, with no padding.
 *
 * An image is such bytes in a frame of 32-bit words:
 *
 *     kind, AB_IMAGE_VERSION, layout id, total size in bytes, contents..., checksum of all those */
#ifndef AB_IMAGE_H
#define AB_IMAGE_H

#include <stddef.h>
#include <stdint.h>

#define AB_IMAGE_VERSION 2
#define AB_IMAGE_HEAD_BYTES 16
#define AB_IMAGE_FRAME_BYTES 20

typedef enum {
    AB_IMAGE_CONFIG = 0x41424346,    /* "ABCF" */
    AB_IMAGE_MODEL = 0x41424D44,     /* "ABMD" */
    AB_IMAGE_CHECKPOINT = 0x4142434B /* "ABCK" */
} ab_image;

/* One struct member: `count` numbers of `size` bytes (1, 2, 4 or 8), starting at `offset`. */
typedef struct {
    uint16_t offset, count, size;
} ab_field;

/* A struct's members, generated from the headers. The id changes if any member does. */
typedef struct {
    uint32_t id, packed_bytes;
    int32_t count;
    const ab_field *fields;
} ab_layout;

/* Each returns the end of the packed bytes. Members that the layout omits are not touched. */
uint8_t *ab_pack(const ab_layout *layout, const void *object, uint8_t *bytes);
const uint8_t *ab_unpack(const ab_layout *layout, const uint8_t *bytes, void *object);

uint32_t ab_read_word(const uint8_t *bytes);

/* Writes the frame around contents that start at AB_IMAGE_HEAD_BYTES. `size` includes the frame. */
void ab_frame_image(ab_image kind, uint32_t layout_id, uint8_t *image, size_t size);

/* Returns the name of the frame's first bad field, or NULL. */
const char *ab_image_fault(ab_image kind, uint32_t layout_id, const uint8_t *image, size_t size);

#endif
