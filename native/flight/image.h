/* Structs as bytes that any processor reads alike: big-endian numbers in order, with no padding.
 *
 * An image is such bytes in a frame of 32-bit words:
 *
 *     kind, AB_IMAGE_VERSION, the layout's id, the whole size in bytes, ..., the checksum of those
 */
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

/* A run of numbers, each of 1, 2, 4 or 8 bytes. */
typedef struct {
    uint16_t offset, count, size;
} ab_field;

/* Layouts are made from the headers, and never by hand. The id changes with any member. */
typedef struct {
    uint32_t id, packed_bytes;
    int32_t count;
    const ab_field *fields;
} ab_layout;

/* Each gives the end of the packed bytes. Members that the layout leaves out are not touched. */
uint8_t *ab_pack(const ab_layout *layout, const void *object, uint8_t *bytes);
const uint8_t *ab_unpack(const ab_layout *layout, const uint8_t *bytes, void *object);

uint32_t ab_read_word(const uint8_t *bytes);

/* Writes the frame round contents that start at AB_IMAGE_HEAD_BYTES. `size` counts the frame. */
void ab_frame_image(ab_image kind, uint32_t layout_id, uint8_t *image, size_t size);

/* What is wrong with the frame, or NULL. */
const char *ab_image_fault(ab_image kind, uint32_t layout_id, const uint8_t *image, size_t size);

#endif
