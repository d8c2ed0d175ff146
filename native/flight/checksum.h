/* The checksum for memory and tables: the mixing step of Appleby's MurmurHash3, on 32-bit words.
 *
 * Each step is one-to-one, so damage within one word is always detected. Wider damage is missed
 * about once in 2^32. The sum uses the words' values, so byte order does not affect it. */
#ifndef AB_CHECKSUM_H
#define AB_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

#define AB_FIRST_SUM 0x4145524Fu /* "AERO" */

static inline uint32_t ab_add_word(uint32_t sum, uint32_t word) {
    const uint32_t scaled = word * 0xCC9E2D51u;
    const uint32_t mixed = sum ^ ((scaled << 15) | (scaled >> 17)) * 0x1B873593u;
    return ((mixed << 13) | (mixed >> 19)) * 5u + 0xE6546B64u;
}

/* `words` is aligned to 4 bytes, and `bytes` is a multiple of 4. */
uint32_t ab_add_words(uint32_t sum, const void *words, size_t bytes);

#endif
