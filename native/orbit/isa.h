/* The instruction sets that the vectorised kernels are built for. */
#ifndef AB_ISA_H
#define AB_ISA_H

typedef enum { AB_ISA_PORTABLE, AB_ISA_AVX2, AB_ISA_AVX512 } ab_isa;

/* The widest one that this processor runs. */
ab_isa ab_isa_best(void);

#endif
