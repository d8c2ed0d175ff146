#include "flight/checksum.h"

#include <string.h>

uint32_t ab_add_words(uint32_t sum, const void *words, size_t bytes) {
#ifdef __GNUC__
    const char *first = __builtin_assume_aligned(words, 4);
#else
    const char *first = words;
#endif
    for (size_t at = 0; at < bytes; at += 4) { /* in all, at most checked_words */
        uint32_t word;
        memcpy(&word, first + at, 4);
        sum = ab_add_word(sum, word);
    }
    return sum;
}
