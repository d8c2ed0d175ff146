/* The parts of network.c that are specific to x86-64. The exported flight code omits them. */
#ifndef AB_FLIGHT_X86_H
#define AB_FLIGHT_X86_H

#include <immintrin.h>
#include <stddef.h>
#include <string.h>

#include "flight/network.h"

#define PREFETCH(address) __builtin_prefetch(address)

/* network.c's add_products in AVX2: several times faster than what compilers generate. */
__attribute__((target("avx2"))) static void add_products_avx2(const ab_layer *layer,
                                                              const uint8_t *bytes, int32_t *sums) {
    const __m256i ones = _mm256_set1_epi16(1), *w = (const __m256i *)layer->int8_weights;
    for (int32_t *block = sums; block < sums + layer->outputs; block += 16) {
        __m256i *stored = (__m256i *)block, halves[2] = {stored[0], stored[1]};
        for (ptrdiff_t i = 0; i < layer->inputs; i += 4) {
            int32_t four;
            memcpy(&four, bytes + i, sizeof four);
            for (int half = 0; half < 2; half++, w++) {
                const __m256i pairs =
                    _mm256_maddubs_epi16(_mm256_set1_epi32(four), _mm256_loadu_si256(w));
                halves[half] = _mm256_add_epi32(halves[half], _mm256_madd_epi16(pairs, ones));
            }
        }
        stored[0] = halves[0];
        stored[1] = halves[1];
    }
}

#endif
