/* Board support for an ordinary POSIX process, using its standard input and output. */
#define _POSIX_C_SOURCE 200809L

#include "boards/board.h"

#include <time.h>
#include <unistd.h>

size_t board_read(uint8_t *bytes, size_t most) {
    const ssize_t count = read(STDIN_FILENO, bytes, most);
    return count > 0 ? (size_t)count : 0;
}

void board_write(const uint8_t *bytes, size_t size) {
    for (ssize_t count; size > 0 && (count = write(STDOUT_FILENO, bytes, size)) > 0; bytes += count)
        size -= (size_t)count;
}

uint32_t board_lap_ns(void) {
    static uint32_t last;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const uint32_t lap = (uint32_t)time.tv_sec * 1000000000u + (uint32_t)time.tv_nsec - last;
    last += lap;
    return lap;
}
