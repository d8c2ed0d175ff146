/* Build options for the simulator. `aerobrake export` generates the flight version of this file. */
#ifndef AB_OPTIONS_H
#define AB_OPTIONS_H

/* 1 leaves out the ground-only code: atmosphere tables, high-degree gravity and traces. */
#define AB_ON_BOARD 0

/* The most neurons allowed in one layer of a neural network. It sizes buffers on the stack. */
#define AB_MAX_WIDTH 1024

#endif
