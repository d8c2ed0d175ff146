/* A flight side for `aerobrake run`: one packet in, one packet out. PACKETS.md is the protocol. */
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

/* Put this where a reset leaves it as it was. */
typedef struct {
    side_link link;
    uint32_t link_checksum;
    uint8_t checkpoint[AEROBRAKE_CHECKPOINT_BYTES];
    int16_t record[AB_RECORD_SAMPLES];
    aerobrake_model loaded;
    float tables[2][AB_MODEL_TABLE_BYTES / 4]; /* one may be flying, and the other takes uploads */
} side_store;

typedef struct {
    aerobrake_state state;
    side_store *store;
    uint8_t refusal[SIDE_REPLY_BYTES]; /* of a packet that is no step */
} side;

/* After each reset. It carries on from the store, if that is whole. */
void side_boot(side *self, side_store *store);

/* Gives the size of the reply, which stays at `*reply` until the next call. */
size_t side_answer(side *self, const uint8_t *request, size_t size, const uint8_t **reply);

#endif
