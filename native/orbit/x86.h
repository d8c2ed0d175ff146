/* The x86-64 part of variants.h: AVX-512, AVX2 and portable kernels. Not in flight builds. */
#ifndef AB_X86_H
#define AB_X86_H

#define AB_INLINE static inline __attribute__((always_inline))
#define AB_OUTLINED AB_INLINE
#define AB_ALIGNED __attribute__((aligned(64)))

#ifdef __clang__
#define AB_FUSE min_vector_width(512)
#else
#define AB_FUSE optimize("fp-contract=fast")
#endif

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

#endif
