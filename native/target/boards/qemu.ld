/* QEMU loads each section where it runs, into memory that is zero, so nothing is done at reset. */
ENTRY(reset)

SECTIONS {
    .vectors 0 : { KEEP(*(.vectors)) }
    .text memory_start : { KEEP(*(.start)) *(.text*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .rodata : { *(.rodata* .srodata*) }
    .data ALIGN(0x10000) : { *(.data* .sdata*) }
    .bss : { *(.bss* .sbss* COMMON) . = ALIGN(16) + 0x40000; stack_top = .; }
}
