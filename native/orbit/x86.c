/* Detects the processor's vector instruction sets. Not in the exported flight code. */
#include "orbit/isa.h"

ab_isa ab_isa_best(void) {
#if defined(__x86_64__) && defined(__GNUC__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return AB_ISA_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return AB_ISA_AVX2;
#endif
    return AB_ISA_PORTABLE;
}
