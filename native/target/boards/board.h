/* The board interface. To port the executive and the self-test, write these three functions. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* Waits for at least one byte. Returns the number read, or 0 at the end of the input. */
size_t board_read(uint8_t *bytes, size_t most);
void board_write(const uint8_t *bytes, size_t size);

/* Returns the ns since the last call. With QEMU's `-icount shift=0`, 1 ns is one instruction. */
uint32_t board_lap_ns(void);

int main(void);

#endif
