#include "flight/network.h"

#include <stddef.h>
#include <string.h>

#include "orbit/variants.h"

#ifdef AB_X86_H
#include "flight/x86.h"
#else
#define PREFETCH(address) (void)(address)
#endif

#ifdef __clang__
#pragma STDC FP_CONTRACT OFF /* GCC has it off in ISO C, and does not know the pragma */
#endif

/* Layers of 16, 32 or NARROW outputs keep their sums in registers. The rest use `wide_layer`, which
 * saves memory bandwidth by skipping the weights of zero inputs. */
#define NARROW 64

/* Unlike fmaxf and fminf, these propagate NaN. */
AB_INLINE float at_least(float x, float low) { return low > x ? low : x; }
AB_INLINE float at_most(float x, float high) { return high < x ? high : x; }

/* tanh, by a minimax rational function on [-9, 9]. The error is 2e-8 before rounding. */
AB_INLINE float hyperbolic_tangent(float value) {
    const float x = at_most(at_least(value, -9.0f), 9.0f), u = x * x, v = u * u;
    const float p = (1.0f + 1.338031438e-1f * u) +
                    v * ((3.494754502e-3f + 2.059601714e-5f * u) + 1.333795899e-8f * v);
    const float q = (1.0f + 4.671363180e-1f * u) +
                    v * ((2.587377747e-2f + 3.284298106e-4f * u) + 7.769419173e-7f * v);
    return x * p / q;
}

AB_INLINE void activate(int32_t activation, const float *sums, ptrdiff_t width, float *values) {
    if (activation == AB_ACTIVATION_TANH)
        for (ptrdiff_t j = 0; j < width; j++) /* at most widest */
            values[j] = hyperbolic_tangent(sums[j]);
    else if (activation == AB_ACTIVATION_RELU)
        for (ptrdiff_t j = 0; j < width; j++) /* at most widest */
            values[j] = at_least(sums[j], 0.0f);
    else
        for (ptrdiff_t j = 0; j < width; j++) /* at most widest */
            values[j] = sums[j];
}

/* `width` is a constant at each call, so that the loops over it unroll into vectors. */
AB_INLINE void narrow_layer(const ab_layer *layer, ptrdiff_t width, float *restrict values) {
    float sums[NARROW];
    for (ptrdiff_t j = 0; j < width; j++) /* at most widest */
        sums[j] = layer->biases[j];
    const float *w = layer->weights;
    /* at most widest / 4 */
    for (const float *x = values; x < values + layer->inputs; x += 4, w += 4 * width)
        for (ptrdiff_t j = 0; j < width; j++) /* at most widest */
            sums[j] += (x[0] * w[j] + x[1] * w[width + j]) +
                       (x[2] * w[2 * width + j] + x[3] * w[3 * width + j]);
    activate(layer->activation, sums, width, values);
}

/* Packs the non-zero values to the front, with their indices in `rows`, and appends 8 zeros. */
AB_INLINE void drop_zeros(float *restrict values, ptrdiff_t count, uint16_t *restrict rows) {
    ptrdiff_t kept = 0;
    for (ptrdiff_t i = 0; i < count; i++) { /* at most widest */
        const float value = values[i];
        values[kept] = value;
        rows[kept] = (uint16_t)i;
        kept += value != 0.0f;
    }
    for (ptrdiff_t i = kept; i < kept + 8; i++) { /* at most 8 */
        values[i] = 0.0f;
        rows[i] = 0;
    }
}

AB_INLINE void wide_layer(const ab_layer *layer, float *restrict values) {
    AB_ALIGNED float sums[AB_MAX_WIDTH];
    uint16_t rows[AB_MAX_WIDTH + 8];
    const ptrdiff_t width = layer->outputs & -AB_WIDTH_MULTIPLE;
    drop_zeros(values, layer->inputs, rows);
    for (ptrdiff_t j = 0; j < width; j++) /* at most widest */
        sums[j] = layer->biases[j];
    for (ptrdiff_t i = 0; i < layer->inputs && values[i] != 0.0f; i += 4) { /* at most widest / 4 */
        const float x0 = values[i], x1 = values[i + 1], x2 = values[i + 2], x3 = values[i + 3];
        const float *w = layer->weights;
        const float *a = w + rows[i] * width, *b = w + rows[i + 1] * width;
        const float *c = w + rows[i + 2] * width, *d = w + rows[i + 3] * width;
        const float *next[4];
        for (int k = 0; k < 4; k++)
            next[k] = w + rows[i + 4 + k] * width;
        for (ptrdiff_t line = 0; line < width; line += 16) { /* at most widest / 16 */
            for (int k = 0; k < 4; k++)
                PREFETCH(next[k] + line);
            float *s = sums + line;
            AB_LANES
            for (ptrdiff_t j = 0; j < 16; j++)
                s[j] +=
                    (x0 * a[line + j] + x1 * b[line + j]) + (x2 * c[line + j] + x3 * d[line + j]);
        }
    }
    activate(layer->activation, sums, width, values);
}

/* ONNX's QuantizeLinear. NaN becomes the lowest byte. */
AB_INLINE void quantise(const ab_layer *layer, const float *restrict values,
                        uint8_t *restrict bytes) {
    const int32_t zero = layer->input_zero;
    const float low = (float)-zero, high = low + 255.0f, step = layer->input_step;
    const float no_fraction = 12582912.0f;          /* 1.5 * 2^23: adding it rounds half to even */
    for (ptrdiff_t i = 0; i < layer->inputs; i++) { /* at most widest */
        const float steps = values[i] / step;
        const float shifted = at_most(steps > low ? steps : low, high) + no_fraction;
        bytes[i] = (uint8_t)((int32_t)(shifted - no_fraction) + zero);
    }
}

static void add_products(const ab_layer *layer, const uint8_t *restrict bytes,
                         int32_t *restrict sums) {
    const int8_t *w = layer->int8_weights;
    /* at most widest / 16 */
    for (int32_t *block = sums; block < sums + layer->outputs; block += 16)
        /* at most widest / 4 */
        for (const uint8_t *x = bytes; x < bytes + layer->inputs; x += 4)
            for (ptrdiff_t j = 0; j < 16; j++, w += 4)
                block[j] += x[0] * w[0] + x[1] * w[1] + x[2] * w[2] + x[3] * w[3];
}

AB_INLINE void int8_layer(const ab_layer *layer, int32_t isa, float *restrict values) {
    AB_ALIGNED uint8_t bytes[AB_MAX_WIDTH];
    AB_ALIGNED int32_t sums[AB_MAX_WIDTH];
    quantise(layer, values, bytes);
    memcpy(sums, layer->int32_biases, (size_t)layer->outputs * sizeof *sums);
#ifdef AB_X86_H
    if (isa >= AB_ISA_AVX2 && ab_isa_best() >= AB_ISA_AVX2)
        add_products_avx2(layer, bytes, sums);
    else
#endif
        add_products(layer, bytes, sums);
    (void)isa;
    for (ptrdiff_t j = 0; j < layer->outputs; j++) /* at most widest */
        values[j] = (float)sums[j] * layer->output_steps[j];
    activate(layer->activation, values, layer->outputs, values);
}

AB_OUTLINED void run_layer(const ab_layer *layer, int32_t isa, float *restrict values) {
    if (layer->weights == NULL)
        int8_layer(layer, isa, values);
    else if (layer->outputs == 16)
        narrow_layer(layer, 16, values);
    else if (layer->outputs == 32)
        narrow_layer(layer, 32, values);
    else if (AB_MAX_WIDTH >= NARROW && layer->outputs == NARROW)
        narrow_layer(layer, NARROW, values);
    else
        wide_layer(layer, values);
}

AB_INLINE void run(const ab_network *network, const float *restrict inputs, int32_t rows,
                   float *restrict outputs) {
    AB_ALIGNED float values[AB_MAX_WIDTH + 8];
    const float clip = network->clip;
    for (ptrdiff_t row = 0; row < rows; row++) {
        for (ptrdiff_t i = 1; i <= AB_DEPTH_MULTIPLE; i++)
            values[network->layers[0].inputs - i] = 0.0f;
        for (ptrdiff_t i = 0; i < network->inputs; i++) { /* at most widest */
            const float normalised = (inputs[i] - network->mean[i]) * network->gain[i];
            values[i] = at_most(at_least(normalised, -clip), clip);
        }
        for (ptrdiff_t k = 0; k < network->layer_count; k++) /* at most layers */
            run_layer(&network->layers[k], network->isa, values);
        for (ptrdiff_t j = 0; j < network->outputs; j++) /* at most widest */
            outputs[j] = values[j];
        inputs += network->inputs;
        outputs += network->outputs;
    }
}

AB_VARIANTS(run_on, run,
            (const ab_network *network, const float *inputs, int32_t rows, float *outputs),
            (network, inputs, rows, outputs))

void ab_network_run(const ab_network *network, const float *inputs, int32_t rows, float *outputs) {
    run_on(network->isa, network, inputs, rows, outputs);
}
