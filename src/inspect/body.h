/* Takes a message's body out of its framing, in pieces of any size and with no memory. */
#pragma once

#include "inspect/http.h"

#include <sys/types.h>

enum body_state {
    BODY_DONE,
    BODY_DATA,
    BODY_DATA_END,
    BODY_SIZE,
    BODY_EXTENSION,
    BODY_TRAILER,
};

struct body {
    enum framing framing;
    enum body_state state;
    bool lenient;  /* chunk extensions and trailers are dropped, rather than refused */
    bool after_cr; /* the next byte must be LF */
    uint64_t left; /* of the body or chunk */
    size_t line;   /* bytes so far in this line of framing */
    size_t extra;  /* and in this extension, or all trailers */
    uint64_t total;
};

void body_begin(struct body *body, enum framing framing, uint64_t length, bool lenient);

/*
 * Reads up to the end of the body, and moves its *payload bytes to the start of `data`. Returns how
 * many bytes it read, or -EBADMSG.
 */
ssize_t body_decode(struct body *body, char *data, size_t size, size_t *payload);
