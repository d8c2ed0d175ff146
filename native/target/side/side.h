/* An executive for `aerobrake run`: one packet in, one packet out. PACKETS.md is the protocol. */
#ifndef SIDE_H
#define SIDE_H

#include "side/packets.h"

/* The largest packets that it takes and gives. */
#ifndef SIDE_REQUEST_BYTES
#define SIDE_REQUEST_BYTES (SENSORS_BYTES + 2 * AB_RECORD_SAMPLES)
#endif
#define SIDE_REPLY_BYTES 512

/* Whether the ground may plant faults. Never in flight. */
#ifndef SIDE_ALLOWS_FAULTS
#define SIDE_ALLOWS_FAULTS 0
#endif

typedef struct {
    uint64_t step, rejections;
    uint32_t session, is_open, is_flying, notice;
    uint32_t counts[DOWNLINK_KINDS], request_crc, reply_bytes;
    uint32_t record_bytes, upload_bytes, spare_table, uses_loaded;
    uint8_t time[8];
    uint8_t reply[SIDE_REPLY_BYTES];
} side_link;

typedef struct {
    side_link link;
    uint8_t checkpoint[AEROBRAKE_CHECKPOINT_BYTES];
    uint32_t checksum; /* of all that comes before it */
} side_slot;

/* Put this where a reset leaves it as it was, and at the same address.
 *
 * A request takes effect when the first slot has been written. The second is then given the same
 * bytes, so one of them is always whole. Until then a request writes only to the buffers: a piece
 * that the ground will send again, or the spare table and its model. */
typedef struct {
    side_slot slots[2];
    int16_t record[AB_RECORD_SAMPLES];
    aerobrake_model models[2];                 /* each has its weights in that table */
    float tables[2][AB_MODEL_TABLE_BYTES / 4]; /* one may be flying, and the other takes uploads */
} side_store;

/* The working memory, which a reset may wipe. */
typedef struct {
    aerobrake_state state;
    side_slot slot; /* what the store is to be given next */
    side_store *store;
    bool resets_in_decision;           /* a planted fault */
    uint8_t refusal[SIDE_REPLY_BYTES]; /* of a packet that is no step */
} side;

/* After each reset. It carries on from the store, if either slot is whole. */
void side_boot(side *self, side_store *store);

/* Gives the size of the reply, which stays at `*reply` until the next call. */
size_t side_answer(side *self, const uint8_t *request, size_t size, const uint8_t **reply);

#endif
