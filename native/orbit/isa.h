/* The instruction sets that the vectorised kernels are built for. */
#ifndef AB_ISA_H
#define AB_ISA_H

typedef enum { AB_ISA_PORTABLE, AB_ISA_AVX2, AB_ISA_AVX512 } ab_isa;

/* Returns the widest instruction set that this processor supports. */
ab_isa ab_isa_best(void);

#endif
