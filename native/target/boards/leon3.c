/* Board support for QEMU's leon3_generic, with I/O by UART. -mflat keeps to one register window. */
#include "boards/board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x80000100u)
#define UART_STATUS REGISTER(0x80000104u)
#define UART_CONTROL REGISTER(0x80000108u)
#define INTERRUPT_MASK REGISTER(0x80000240u)
#define SCALER_RELOAD REGISTER(0x80000304u)
#define TIMER_VALUE REGISTER(0x80000310u)
#define TIMER_RELOAD REGISTER(0x80000314u)
#define TIMER_CONTROL REGISTER(0x80000318u)

enum { DATA_READY = 1, SENDER_EMPTY = 4, UART_INTERRUPT = 3, NS_A_TICK = 25 /* at 40 MHz */ };

/* Sleeps until the UART interrupts. To avoid a lost wake-up, the handler sets %g7, and skips the
 * sleep instruction if the interrupt came between the test of %g7 and the sleep. */
size_t board_read(uint8_t *bytes, size_t most) {
    size_t count = 0;
    while (!(UART_STATUS & DATA_READY))
        __asm__ volatile(
            "tst %%g7\nsleep_test: bne 1f\nnop\nwr %%g0, %%asr19\nsleep_end:\n1: clr %%g7" ::
                : "cc", "memory");
    while (count < most && (UART_STATUS & DATA_READY))
        bytes[count++] = (uint8_t)UART_DATA;
    return count;
}

void board_write(const uint8_t *bytes, size_t size) {
    for (size_t at = 0; at < size; at++) {
        while (!(UART_STATUS & SENDER_EMPTY))
            continue;
        UART_DATA = bytes[at];
    }
}

uint32_t board_lap_ns(void) {
    static uint32_t last;
    const uint32_t now = TIMER_VALUE, ticks = last - now;
    last = now;
    return ticks * NS_A_TICK;
}

void begin(void) {
    UART_CONTROL = 7; /* receive, send, and interrupt on receiving */
    INTERRUPT_MASK = 1u << UART_INTERRUPT;
    SCALER_RELOAD = 0;
    TIMER_RELOAD = 0xFFFFFFFFu;
    TIMER_CONTROL = 7; /* enable, restart on underflow, and load now */
    (void)main();
}

/* The trap table and reset code. Any trap but the UART's runs `ta 0`, a double trap that halts
 * QEMU. Writing 0x10a0 to %psr enables the floating-point unit, supervisor mode and traps. */
__asm__(".pushsection .start, \"ax\"\n"
        "traps:\n"
        ".rept 0x13\nta 0\nnop\nnop\nnop\n.endr\n"
        "ba woken\nrd %psr, %l0\nnop\nnop\n"
        ".rept 0xEC\nta 0\nnop\nnop\nnop\n.endr\n"
        "woken:\n"
        "set sleep_test, %l3\nsub %l1, %l3, %l3\ncmp %l3, 12\nbgeu 1f\nmov 1, %g7\n"
        "set sleep_end, %l1\nadd %l1, 4, %l2\n"
        "1: wr %l0, %psr\nnop\nnop\nnop\njmp %l1\nrett %l2\n"
        ".global reset\n"
        "reset:\n"
        "set traps, %g1\nwr %g1, %tbr\nwr %g0, %wim\nset 0x10a0, %g1\nwr %g1, %psr\n"
        "set stack_top - 96, %sp\ncall begin\nnop\nta 0\n"
        ".popsection");
