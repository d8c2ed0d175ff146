/* Runs the executive on the board's byte stream. Packets are framed by SLIP (RFC 1055). */
#include "boards/board.h"
#include "side/side.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };

static side executive;
static side_store store;

static void answer(const uint8_t *request, size_t request_bytes) {
    static uint8_t frame[2 * SIDE_REPLY_BYTES + 2];
    const uint8_t *reply;
    const size_t size = side_answer(&executive, request, request_bytes, &reply);
    size_t length = 0;
    frame[length++] = END;
    for (size_t at = 0; at < size; at++) {
        if (reply[at] == END || reply[at] == ESCAPE)
            frame[length++] = ESCAPE;
        frame[length++] = reply[at] == END      ? ESCAPED_END
                          : reply[at] == ESCAPE ? ESCAPED_ESCAPE
                                                : reply[at];
    }
    frame[length++] = END;
    board_write(frame, length);
}

int main(void) {
    static uint8_t received[2048], request[SIDE_REQUEST_BYTES + 1];
    size_t size = 0;
    bool escaped = false;
    side_boot(&executive, &store);
    for (size_t count; (count = board_read(received, sizeof received)) > 0;)
        for (size_t at = 0; at < count; at++) {
            const uint8_t byte = received[at];
            if (byte == END) {
                if (size > 0)
                    answer(request, size);
                size = 0;
            } else if (byte != ESCAPE && size < sizeof request) /* overflow gets bad_length */
                request[size++] = !escaped ? byte : byte == ESCAPED_END ? END : ESCAPE;
            escaped = byte == ESCAPE;
        }
    return 0;
}
