/* Times networks from C, ours and a peer's in the same loop. */
#include <stdint.h>
#include <time.h>

typedef void (*theirs)(const float *inputs, float *outputs);
typedef void (*ours)(const void *network, const float *inputs, int32_t rows, float *outputs);

/* One call for each row. `network` is NULL for a peer. */
double microseconds_a_call(void (*run)(void), const void *network, const float *inputs,
                           int32_t width, float *outputs, int32_t scores, int32_t rows) {
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (int32_t row = 0; row < rows; row++)
        if (network != NULL)
            ((ours)run)(network, inputs + row * width, 1, outputs + row * scores);
        else
            ((theirs)run)(inputs + row * width, outputs + row * scores);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    return ((ended.tv_sec - began.tv_sec) * 1e6 + (ended.tv_nsec - began.tv_nsec) / 1e3) / rows;
}
