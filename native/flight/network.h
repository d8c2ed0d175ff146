/* Dense networks, run without onnxruntime. */
#ifndef AB_NETWORK_H
#define AB_NETWORK_H

#include <stdint.h>

typedef struct {
    int32_t isa; /* an ab_isa */
} ab_network;

#endif
