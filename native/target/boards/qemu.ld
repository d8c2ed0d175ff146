/* QEMU loads each section at its run address into zeroed memory, so reset copies and clears nothing. */
ENTRY(reset)

SECTIONS {
    .vectors 0 : { KEEP(*(.vectors)) }
    .text memory_start : { KEEP(*(.start)) *(.text*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .rodata : { *(.rodata* .srodata*) }
    .data ALIGN(0x10000) : { *(.data* .sdata*) }
    .bss : { *(.bss* .sbss* COMMON) . = ALIGN(16) + 0x40000; stack_top = .; }
}
