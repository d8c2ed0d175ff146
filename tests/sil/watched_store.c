/* The compiled executive as a library, with a log of each change to its persistent store.
 * The code that can write to the store is built with -fsanitize-coverage=trace-pc. */
#include "side/side.h"

int memcmp(const void *, const void *, size_t);

enum { MOST_CHANGES = 1 << 17 };

side executive;
side_store store;
const size_t store_bytes = sizeof store;

uint32_t changes[MOST_CHANGES][3]; /* the number of the state, the offset and the new byte */
uint32_t change_count;
static uint32_t states, watching;
static uint8_t seen[sizeof store];

/* The compiler calls this in every basic block. */
void __sanitizer_cov_trace_pc(void) {
    const uint8_t *now = (const uint8_t *)&store;
    if (!watching || memcmp(now, seen, sizeof seen) == 0)
        return;
    for (uint32_t block = 0; block < sizeof seen; block += 512) {
        const uint32_t end = block + 512 < sizeof seen ? block + 512 : sizeof seen;
        if (memcmp(now + block, seen + block, end - block) == 0)
            continue;
        for (uint32_t at = block; at < end && change_count < MOST_CHANGES; at++)
            if (now[at] != seen[at]) {
                uint32_t *change = changes[change_count++];
                change[0] = states;
                change[1] = at;
                change[2] = seen[at] = now[at];
            }
    }
    states++;
}

void start_watching(void) {
    for (size_t at = 0; at < sizeof seen; at++)
        seen[at] = ((const uint8_t *)&store)[at];
    change_count = 0;
    watching = 1;
}

void stop_watching(void) {
    __sanitizer_cov_trace_pc();
    watching = 0;
}

uint32_t board_lap_ns(void) { return 0; }
