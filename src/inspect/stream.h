/* One socket, with or without TLS, and a buffer each way. Nothing here blocks. */
#pragma once

#include "base/buf.h"

#include <event2/event.h>
#include <openssl/ssl.h>
#include <stdbool.h>

struct stream {
    int fd;
    struct event *event;
    SSL *tls;
    struct buf in, out; /* `in` is plain text; `out` is as it goes on the wire */
    size_t taken, sent; /* of each */
    uint64_t bytes_read, bytes_written;

    bool readable, writable; /* until the socket says otherwise; its event sets them again */
    bool ended;              /* nothing more will come */
    bool ended_cleanly;      /* by close_notify, or without TLS by a FIN */
    bool reset;              /* by an error */
    bool broken;             /* nothing more can be sent, and what is written is dropped */
    bool finishing;          /* the sending side is shut once `out` is empty */
};

/* Takes over `fd`. The callback must pass its `what` to stream_wake(). */
void stream_open(struct stream *stream, int fd, struct event_base *loop, event_callback_fn callback,
                 void *context);
void stream_wake(struct stream *stream, short what);

/* May be called twice. With `abort`, the peer sees a reset. */
void stream_close(struct stream *stream, bool abort);

/* Takes over `tls`. stream_handshake() returns 1 when it is done, 0 if not yet, or -1. */
void stream_start_tls(struct stream *stream, SSL *tls);
int stream_handshake(struct stream *stream);

/* The first byte that waits, or -1. At the end it sets `ended`. */
int stream_peek(struct stream *stream);

/* These two return whether anything changed. stream_fill() reads until `want` bytes wait. */
bool stream_fill(struct stream *stream, size_t want);
bool stream_flush(struct stream *stream);

void stream_write(struct stream *stream, const void *data, size_t size);

/* Shuts the sending side after what has been written; `cleanly` sends TLS's close_notify. */
void stream_finish(struct stream *stream, bool cleanly);

/* Gives back the buffers that are empty. */
void stream_rest(struct stream *stream);

static inline char *stream_data(const struct stream *stream)
{
    return stream->in.data ? stream->in.data + stream->taken : NULL;
}

static inline size_t stream_waiting(const struct stream *stream)
{
    return stream->in.size - stream->taken;
}

static inline size_t stream_unsent(const struct stream *stream)
{
    return stream->out.size - stream->sent;
}

static inline bool stream_is_drained(const struct stream *stream)
{
    return stream->ended && stream_waiting(stream) == 0;
}
