/* The emulator's standard input and output, by Arm's semihosting calls, which RISC-V has too. */
#ifndef SEMIHOSTING_H
#define SEMIHOSTING_H

#include "boards/board.h"

enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { FOR_READING = 0, FOR_WRITING = 4, APPLICATION_EXIT = 0x20026, RUN_TIME_ERROR = 0x20023 };

static uintptr_t semihost(uintptr_t operation, uintptr_t argument);

static uintptr_t input, output;

static uintptr_t call(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third) {
    const uintptr_t arguments[] = {first, second, third};
    return semihost(operation, (uintptr_t)arguments);
}

size_t board_read(uint8_t *bytes, size_t most) {
    const size_t unread = call(SYS_READ, input, (uintptr_t)bytes, most);
    return unread < most ? most - unread : 0;
}

void board_write(const uint8_t *bytes, size_t size) {
    (void)call(SYS_WRITE, output, (uintptr_t)bytes, size);
}

static void run_main(void) {
    input = call(SYS_OPEN, (uintptr_t)":tt", FOR_READING, 3);
    output = call(SYS_OPEN, (uintptr_t)":tt", FOR_WRITING, 3);
    (void)semihost(SYS_EXIT, main() == 0 ? APPLICATION_EXIT : RUN_TIME_ERROR);
}

__attribute__((aligned(4))) static void fault(void) { (void)semihost(SYS_EXIT, RUN_TIME_ERROR); }

#endif
