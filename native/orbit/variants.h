/* Stamps out one copy of a kernel for each instruction set, so that one binary is fast everywhere.
 *
 *     AB_INLINE void kernel(const float *x, float *y) { ...plain loops... }
 *     AB_VARIANTS(run, kernel, (const float *x, float *y), (x, y))
 *
 * defines `static void run(int isa, const float *x, float *y)`. Whatever the kernel calls must be
 * AB_INLINE too, or it stays at the baseline instruction set. The vector copies of
 * AB_FUSED_VARIANTS fuse multiplies with adds: faster, but no longer the same to the last bit. */
#ifndef AB_VARIANTS_H
#define AB_VARIANTS_H

#include "orbit/isa.h"

#if defined(__x86_64__) && defined(__GNUC__)

#define AB_INLINE static inline __attribute__((always_inline))

#ifdef __clang__
#define AB_FUSE min_vector_width(512)
#else
#define AB_FUSE optimize("fp-contract=fast")
#endif

#define AB_UNWRAP(...) __VA_ARGS__
#define AB_STAMP(name, kernel, parameters, arguments, options)                                     \
    __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,fma"),                               \
                   options)) static void name##_avx512 parameters {                                \
        kernel arguments;                                                                          \
    }                                                                                              \
    __attribute__((target("avx2,fma"), options)) static void name##_avx2 parameters {              \
        kernel arguments;                                                                          \
    }                                                                                              \
    __attribute__((noinline)) static void name##_portable parameters { kernel arguments; }         \
    static void name(int isa, AB_UNWRAP parameters) {                                              \
        const int best = (int)ab_isa_best();                                                       \
        if (isa >= AB_ISA_AVX512 && best >= AB_ISA_AVX512)                                         \
            name##_avx512 arguments;                                                               \
        else if (isa >= AB_ISA_AVX2 && best >= AB_ISA_AVX2)                                        \
            name##_avx2 arguments;                                                                 \
        else                                                                                       \
            name##_portable arguments;                                                             \
    }

#else

#define AB_INLINE static inline
#define AB_UNWRAP(...) __VA_ARGS__
#define AB_STAMP(name, kernel, parameters, arguments, options)                                     \
    static void name(int isa, AB_UNWRAP parameters) {                                              \
        (void)isa;                                                                                 \
        kernel arguments;                                                                          \
    }

#endif

#define AB_VARIANTS(name, kernel, parameters, arguments)                                           \
    AB_STAMP(name, kernel, parameters, arguments, noinline)
#define AB_FUSED_VARIANTS(name, kernel, parameters, arguments)                                     \
    AB_STAMP(name, kernel, parameters, arguments, AB_FUSE)

/* Put before a short loop over independent lanes: unrolled first, it would no longer be vectorised.
 */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed" /* as under the sanitizers */
#define AB_LANES _Pragma("clang loop unroll(disable) vectorize(assume_safety)")
#elif defined(__GNUC__) && (defined(__x86_64__) || defined(__aarch64__))
#define AB_LANES _Pragma("GCC unroll 4")
#else
#define AB_LANES
#endif

#endif
