/* All that the flight side and the self-test ask of a computer. To port them, write these three. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* Waits for at least one byte, and gives how many it read: 0 if no more will come. */
size_t board_read(uint8_t *bytes, size_t most);
void board_write(const uint8_t *bytes, size_t size);

/* The time since the last call. Under QEMU's `-icount shift=0` an instruction takes 1 ns. */
uint32_t board_lap_ns(void);

int main(void);

#endif
