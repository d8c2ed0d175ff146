/* A PowerPC 750 under QEMU's Linux user mode. It makes raw system calls, because Debian's C
 * library uses instructions that the 750 lacks. */
#include "boards/board.h"

enum { EXIT = 1, READ = 3, WRITE = 4, CLOCK_GETTIME = 246, CLOCK_MONOTONIC = 1 };

/* Returns 0 for an error, which Linux flags in the condition register. */
static uintptr_t system_call(uintptr_t number, uintptr_t first, uintptr_t second, uintptr_t third) {
    register uintptr_t r0 __asm__("r0") = number, r3 __asm__("r3") = first;
    register uintptr_t r4 __asm__("r4") = second, r5 __asm__("r5") = third;
    __asm__ volatile("sc\nbns 1f\nli %1, 0\n1:"
                     : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5)
                     :
                     : "r6", "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr", "memory");
    return r3;
}

size_t board_read(uint8_t *bytes, size_t most) {
    return system_call(READ, 0, (uintptr_t)bytes, most);
}

void board_write(const uint8_t *bytes, size_t size) {
    for (size_t count; size > 0 && (count = system_call(WRITE, 1, (uintptr_t)bytes, size)) > 0;
         bytes += count)
        size -= count;
}

uint32_t board_lap_ns(void) {
    static uint32_t last;
    uint32_t time[2] = {0};
    (void)system_call(CLOCK_GETTIME, CLOCK_MONOTONIC, (uintptr_t)time, 0);
    const uint32_t lap = time[0] * 1000000000u + time[1] - last;
    last += lap;
    return lap;
}

void reset(void) { (void)system_call(EXIT, (uintptr_t)main(), 0, 0); }
