/* Starts the self-test on QEMU's MPS2 AN500 board. Output and the exit go by semihosting. */
#include <stdlib.h>
#include <string.h>

#include "test/selftest.h"

#define CPACR (*(volatile uint32_t *)0xE000ED88u)
#define SYSTICK_CONTROL (*(volatile uint32_t *)0xE000E010u)
#define SYSTICK_RELOAD (*(volatile uint32_t *)0xE000E014u)
#define SYSTICK_VALUE (*(volatile uint32_t *)0xE000E018u)
#define SYSTICK_MASK 0xFFFFFFu

/* With `-icount shift=0` an instruction takes 1 ns, and the board's clock runs at 25 MHz. */
#define INSTRUCTIONS_A_TICK 40

extern char stack_top[], bss_start[], bss_size[];
void initialise_monitor_handles(void);
int main(void);

uint32_t instructions_run(void) {
    static uint32_t last;
    const uint32_t now = SYSTICK_VALUE, ticks = (last - now) & SYSTICK_MASK;
    last = now;
    return ticks * INSTRUCTIONS_A_TICK;
}

void reset(void) {
    CPACR |= 0xFu << 20; /* the floating-point unit */
    __asm__ volatile("dsb\nisb");
    SYSTICK_RELOAD = SYSTICK_MASK;
    SYSTICK_CONTROL = 5; /* on, from the processor's clock */
    memset(bss_start, 0, (size_t)bss_size);
    initialise_monitor_handles();
    exit(main());
}

static void fault(void) { _Exit(EXIT_FAILURE); }

__attribute__((section(".vectors"), used)) static const struct {
    void *stack;
    void (*handlers[3])(void); /* reset, non-maskable interrupt, hard fault */
} vectors = {stack_top, {reset, fault, fault}};
