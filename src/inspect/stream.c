/*
 * Events are edge-triggered, so a socket is registered once. OpenSSL writes into `out` through a
 * BIO of ours: a write then never has to be retried, and many records go in one system call.
 */
#include "inspect/stream.h"

#include "base/fd.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>

/* Callers keep `out` far below this. A peer that provokes alerts and never reads does not. */
#define MAX_UNSENT ((size_t)512 << 10)
#define MIN_READ 16384

void stream_open(struct stream *stream, int fd, struct event_base *loop, event_callback_fn callback,
                 void *context)
{
    *stream = (struct stream){.fd = fd, .readable = true, .writable = true};
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)); /* only for speed */
    stream->event = event_new(loop, fd, EV_READ | EV_WRITE | EV_ET | EV_PERSIST, callback, context);
    if (!stream->event || event_add(stream->event, NULL) < 0)
        stream_close(stream, true);
}

void stream_wake(struct stream *stream, short what)
{
    stream->readable |= (what & EV_READ) != 0;
    stream->writable |= (what & EV_WRITE) != 0;
}

void stream_close(struct stream *stream, bool abort)
{
    if (stream->event)
        event_free(TAKE(stream->event));
    SSL_free(TAKE(stream->tls));
    if (abort && stream->fd >= 0)
        (void)setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                         sizeof(struct linger));
    close_fd(&stream->fd);
    buf_free(&stream->in);
    buf_free(&stream->out);
    stream->taken = stream->sent = 0;
    stream->ended = stream->broken = true;
}

/* As recv(), but -EAGAIN, or 0 for both kinds of end. */
static ssize_t receive(struct stream *stream, void *data, size_t size, int flags)
{
    if (!stream->readable)
        return -EAGAIN;

    ssize_t got = recv(stream->fd, data, size, flags);
    if (got < 0 && errno == EAGAIN) {
        stream->readable = false;
        return -EAGAIN;
    }
    stream->reset |= got < 0;
    if (got > 0 && !flags)
        stream->bytes_read += got;
    return got < 0 ? 0 : got;
}

static void queue(struct stream *stream, const void *data, size_t size)
{
    if (stream->broken || stream->finishing)
        return;
    buf_drop_front(&stream->out, stream->sent);
    stream->sent = 0;
    buf_add(&stream->out, data, size);
}

static int bio_read(BIO *bio, char *data, int size)
{
    ssize_t got = receive(BIO_get_data(bio), data, size, 0);

    BIO_clear_retry_flags(bio);
    if (got < 0)
        BIO_set_retry_read(bio);
    return got < 0 ? -1 : (int)got;
}

static int bio_write(BIO *bio, const char *data, int size)
{
    struct stream *stream = BIO_get_data(bio);

    if (stream_unsent(stream) > MAX_UNSENT)
        return -1;
    queue(stream, data, size);
    return size;
}

static long bio_control(UNUSED BIO *bio, int command, UNUSED long number, UNUSED void *pointer)
{
    return command == BIO_CTRL_FLUSH;
}

void stream_start_tls(struct stream *stream, SSL *tls)
{
    static BIO_METHOD *method;

    if (!method) {
        method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream");
        if (!method || !BIO_meth_set_read(method, bio_read) ||
            !BIO_meth_set_write(method, bio_write) || !BIO_meth_set_ctrl(method, bio_control))
            die("out of memory");
    }

    BIO *bio = BIO_new(method);
    if (!bio)
        die("out of memory");
    BIO_set_data(bio, stream);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls, bio, bio);
    stream->tls = tls;
}

int stream_handshake(struct stream *stream)
{
    ERR_clear_error();

    int result = SSL_do_handshake(stream->tls);
    if (result == 1)
        return 1;
    return SSL_get_error(stream->tls, result) == SSL_ERROR_WANT_READ ? 0 : -1;
}

int stream_peek(struct stream *stream)
{
    unsigned char byte = 0;
    ssize_t got = stream->ended ? 0 : receive(stream, &byte, 1, MSG_PEEK);

    stream->ended = got == 0;
    return got > 0 ? byte : -1;
}

/* Returns the size, -EAGAIN, or 0 at the end. */
static ssize_t read_some(struct stream *stream, char *data, size_t size)
{
    if (!stream->tls) {
        ssize_t got = receive(stream, data, size, 0);

        stream->ended_cleanly = got == 0 && !stream->reset;
        return got;
    }
    ERR_clear_error();

    int got = SSL_read(stream->tls, data, (int)size);
    int problem = got > 0 ? SSL_ERROR_NONE : SSL_get_error(stream->tls, got);
    if (problem == SSL_ERROR_WANT_READ)
        return -EAGAIN;
    stream->ended_cleanly = problem == SSL_ERROR_ZERO_RETURN;
    stream->reset |= problem == SSL_ERROR_SSL; /* a bare FIN is SSL_ERROR_SYSCALL with this BIO */
    return got > 0 ? got : 0;
}

bool stream_fill(struct stream *stream, size_t want)
{
    bool changed = false;

    while (!stream->ended && stream_waiting(stream) < want &&
           (stream->readable || (stream->tls && SSL_has_pending(stream->tls)))) {
        size_t step = want - stream_waiting(stream);

        if (stream->tls || step < MIN_READ)
            step = MIN_READ;
        buf_drop_front(&stream->in, stream->taken);
        stream->taken = 0;

        ssize_t got = read_some(stream, buf_reserve(&stream->in, step), step);
        if (got < 0)
            break;
        buf_commit(&stream->in, got);
        stream->ended = got == 0;
        changed = true;
    }
    return changed;
}

bool stream_flush(struct stream *stream)
{
    bool changed = false;

    while (stream->writable && !stream->broken && stream_unsent(stream) > 0) {
        ssize_t sent =
            send(stream->fd, stream->out.data + stream->sent, stream_unsent(stream), MSG_NOSIGNAL);

        if (sent < 0 && errno == EAGAIN) {
            stream->writable = false;
            break;
        }
        stream->broken = sent < 0;
        stream->sent += sent < 0 ? 0 : sent;
        stream->bytes_written += sent < 0 ? 0 : sent;
        changed = true;
    }
    if (stream->broken)
        stream->sent = stream->out.size;
    if (stream->finishing && !stream->broken && stream_unsent(stream) == 0) {
        shutdown(stream->fd, SHUT_WR);
        stream->broken = changed = true;
    }
    return changed;
}

void stream_write(struct stream *stream, const void *data, size_t size)
{
    if (size == 0 || stream->broken || stream->finishing)
        return;
    if (!stream->tls)
        queue(stream, data, size);
    else if (SSL_write(stream->tls, data, (int)size) <= 0)
        stream_finish(stream, false);
}

void stream_finish(struct stream *stream, bool cleanly)
{
    if (cleanly && stream->tls && !stream->finishing)
        (void)SSL_shutdown(stream->tls); /* if that fails the peer sees an unclean end */
    stream->finishing = true;
}

void stream_rest(struct stream *stream)
{
    if (stream_waiting(stream) == 0) {
        buf_free(&stream->in);
        stream->taken = 0;
    }
    if (stream_unsent(stream) == 0) {
        buf_free(&stream->out);
        stream->sent = 0;
    }
}
