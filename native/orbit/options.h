/* What differs between the bench's build and a hand-off, for which `export` writes these values. */
#ifndef AB_OPTIONS_H
#define AB_OPTIONS_H

/* 1 leaves out what only the ground uses: tables of air and gravity, and traces. */
#define AB_ON_BOARD 0

/* Of a network's layers. It sizes the buffers on the stack. */
#define AB_MAX_WIDTH 1024

#endif
