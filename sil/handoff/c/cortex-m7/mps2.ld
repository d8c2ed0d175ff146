/* QEMU's MPS2 AN500 board. QEMU loads each section where it runs, so nothing is copied at reset. */
MEMORY {
    CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
    TABLES (r) : ORIGIN = 0x60000000, LENGTH = 16M
}

ENTRY(reset)

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE
    .rodata : { *(.rodata*) } > TABLES
    .data : { *(.data*) } > RAM
    .bss : { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(8); end = .; } > RAM
    bss_size = SIZEOF(.bss);
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
