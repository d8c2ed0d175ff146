#include "flight/image.h"

#include "flight/checksum.h"

/* Returns the XOR mask from a big-endian byte index to this processor's: size - 1, or 0. */
static size_t reversal(size_t size) {
    const uint16_t one = 1;
    return *(const uint8_t *)&one * (size - 1);
}

uint8_t *ab_pack(const ab_layout *layout, const void *object, uint8_t *bytes) {
    for (const ab_field *field = layout->fields; field < layout->fields + layout->count; field++) {
        const uint8_t *member = (const uint8_t *)object + field->offset;
        const size_t reverse = reversal(field->size);
        for (size_t at = 0; at < (size_t)field->count * field->size; at++)
            *bytes++ = member[at ^ reverse];
    }
    return bytes;
}

const uint8_t *ab_unpack(const ab_layout *layout, const uint8_t *bytes, void *object) {
    for (const ab_field *field = layout->fields; field < layout->fields + layout->count; field++) {
        uint8_t *member = (uint8_t *)object + field->offset;
        const size_t reverse = reversal(field->size);
        for (size_t at = 0; at < (size_t)field->count * field->size; at++)
            member[at ^ reverse] = *bytes++;
    }
    return bytes;
}

uint32_t ab_read_word(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static void write_word(uint32_t word, uint8_t *bytes) {
    for (int at = 0; at < 4; at++)
        bytes[at] = (uint8_t)(word >> (24 - 8 * at));
}

static uint32_t checksum(const uint8_t *image, size_t size) {
    uint32_t sum = AB_FIRST_SUM;
    for (size_t at = 0; at < size - 4; at += 4)
        sum = ab_add_word(sum, ab_read_word(image + at));
    return sum;
}

void ab_frame_image(ab_image kind, uint32_t layout_id, uint8_t *image, size_t size) {
    write_word((uint32_t)kind, image);
    write_word(AB_IMAGE_VERSION, image + 4);
    write_word(layout_id, image + 8);
    write_word((uint32_t)size, image + 12);
    write_word(checksum(image, size), image + size - 4);
}

const char *ab_image_fault(ab_image kind, uint32_t layout_id, const uint8_t *image, size_t size) {
    if (size < AB_IMAGE_FRAME_BYTES || size % 4 != 0)
        return "size";
    if (ab_read_word(image) != (uint32_t)kind)
        return "kind";
    if (ab_read_word(image + 4) != AB_IMAGE_VERSION || ab_read_word(image + 8) != layout_id)
        return "version";
    if (ab_read_word(image + 12) != size)
        return "size";
    return ab_read_word(image + size - 4) == checksum(image, size) ? NULL : "checksum";
}
