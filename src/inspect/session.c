/* A session's life: every event runs its steps until none of them has anything to do. */
#include "inspect/session.h"

#include <stdarg.h>
#include <stdio.h>

#define FEW_SESSIONS 32
#define WIDE_WINDOW ((size_t)128 << 10)
#define NARROW_WINDOW ((size_t)8 << 10)
#define ROUNDS_PER_TURN 16
#define LINGER_MS 10000
#define TLS_HANDSHAKE_RECORD 22

size_t session_window(const struct session *session)
{
    return session->service->session_count <= FEW_SESSIONS ? WIDE_WINDOW : NARROW_WINDOW;
}

void session_enter(struct session *session, enum state state)
{
    session->state = state;
    session->timed_out = false;
    event_del(session->timer);
}

void session_set_timer(struct session *session, int milliseconds)
{
    const struct timeval wait = {milliseconds / 1000, milliseconds % 1000 * 1000L};

    if (!evtimer_pending(session->timer, NULL) && evtimer_add(session->timer, &wait) < 0)
        die("out of memory");
}

void session_drop_held(struct session *session)
{
    session->service->held -= session->exchange.held.size;
    session->exchange.held_sent = 0;
    buf_free(&session->exchange.held);
}

void session_next_request(struct session *session)
{
    session_drop_held(session);
    http_head_free(&session->exchange.request);
    session->exchange = (struct exchange){0};
    session_enter(session, STATE_HEAD);
}

void session_close(struct session *session, bool cleanly)
{
    session_next_request(session);
    session_enter(session, STATE_CLOSING);
    stream_close(&session->server, false);
    if (!session->abort)
        stream_finish(&session->client, cleanly);
}

void session_fail(struct session *session, const char *format, ...)
{
    bool begun = session->exchange.reply == REPLY_BODY;
    char text[768];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    free(session->failure);
    session->failure = xstrdup(text);

    AUTO_FREE char *body = xformat("weir: %s\n", text);
    if (!begun)
        response_make(session, 502, body, NULL, true);
    session_close(session, !begun);
}

void body_send(struct stream *to, const struct body *body, const char *data, size_t size, bool last)
{
    AUTO_BUF struct buf chunk = {0};

    if (body->framing != FRAMING_CHUNKED) {
        stream_write(to, data, size);
        return;
    }
    if (size > 0) {
        buf_reserve(&chunk, size + 32);
        buf_format(&chunk, "%zx\r\n", size);
        buf_add(&chunk, data, size);
        buf_add_text(&chunk, "\r\n");
    }
    if (last)
        buf_add_text(&chunk, "0\r\n\r\n");
    stream_write(to, chunk.data, chunk.size);
}

/* Plain HTTP where TLS is required goes on to HEAD, to be refused in words. */
static bool sniff(struct session *session)
{
    int first = stream_peek(&session->client);

    if (first < 0 && !session->client.ended && !session->server.ended &&
        stream_waiting(&session->server) == 0)
        return false;
    if (first != TLS_HANDSHAKE_RECORD) {
        session_enter(session, STATE_HEAD);
        return true;
    }

    SSL *tls = NULL;
    if (session->site.schemes & WIRE_TLS)
        tls = tls_accept(&session->service->tls, &session->greeting);
    else
        session->greeting.cause = CAUSE_PROTOCOL_NOT_ALLOWED;
    if (!tls) {
        session->failure = xstrdup("TLS is not offered for this address");
        session_close(session, false);
        return true;
    }
    SSL_set_default_read_buffer_len(tls, session_window(session));
    stream_start_tls(&session->client, tls);
    session_enter(session, STATE_ACCEPT);
    return true;
}

static bool accept_tls(struct session *session)
{
    int result = stream_handshake(&session->client);

    if (result > 0) {
        session_enter(session, STATE_HEAD);
    } else if (result < 0) {
        AUTO_FREE char *cause = tls_explain(session->client.tls);

        session->failure = xformat("TLS with the client failed: %s", cause);
        session->client.ended = true;
        session_close(session, false);
    }
    return result != 0;
}

/* Passes on the end of a stream, once all before it has gone. */
static bool pass_end(const struct stream *from, struct stream *to)
{
    if (!stream_is_drained(from) || to->finishing)
        return false;
    stream_finish(to, from->ended_cleanly);
    return true;
}

static bool await_response(struct session *session)
{
    /* Reading on is how a client that has gone is noticed. After an upgrade, more may follow. */
    return stream_fill(&session->client, 1) ||
           (!session->exchange.request.upgrade && pass_end(&session->client, &session->server));
}

static bool pass_bytes(struct session *session, struct stream *from, struct stream *to)
{
    bool changed = stream_fill(from, session_window(session));

    if (stream_waiting(from) > 0 && stream_unsent(to) < session_window(session)) {
        stream_write(to, stream_data(from), stream_waiting(from));
        from->taken = from->in.size;
        changed = true;
    }
    return pass_end(from, to) || changed;
}

static bool tunnel(struct session *session)
{
    bool changed = pass_bytes(session, &session->client, &session->server);

    changed |= pass_bytes(session, &session->server, &session->client);
    if (session->server.broken && stream_is_drained(&session->server)) {
        session_close(session, false);
        return true;
    }
    return changed;
}

/* Closing with bytes unread would send a reset, which can overtake the answer. */
static bool linger(struct session *session)
{
    session->client.taken = session->client.in.size;
    if (session->client.broken)
        session_set_timer(session, LINGER_MS);
    return stream_fill(&session->client, NARROW_WINDOW);
}

static bool (*const steps[])(struct session *session) = {
    [STATE_SNIFF] = sniff,
    [STATE_ACCEPT] = accept_tls,
    [STATE_HEAD] = request_read_head,
    [STATE_HOLD] = request_hold,
    [STATE_LOG] = NULL,
    [STATE_CONNECT] = request_connect,
    [STATE_BODY] = request_send_body,
    [STATE_SENT] = await_response,
    [STATE_DISCARD] = request_discard,
    [STATE_TUNNEL] = tunnel,
    [STATE_CLOSING] = linger,
};

static bool is_over(const struct session *session)
{
    const struct stream *client = &session->client;

    if (session->state == STATE_LOG) /* a slot is not given up while an answer is due */
        return false;
    if (session->state != STATE_CLOSING)
        return client->reset || (client->broken && !client->finishing);
    return stream_unsent(client) == 0 && (client->ended || session->timed_out || session->abort);
}

static void report_closed(struct service *service, uint32_t slot, const struct session *session)
{
    const struct wire_note note = {.is = {.type = WIRE_CLOSED,
                                          .slot = slot,
                                          .cause = session->greeting.cause,
                                          .bytes_out = session->server.bytes_written,
                                          .bytes_in = session->server.bytes_read},
                                   .text[TEXT_FAILURE] = session->failure};

    channel_send(&service->channel, &note, NULL);
}

static void end(struct session *session)
{
    struct service *service = session->service;

    session_next_request(session);
    stream_close(&session->server, false);
    stream_close(&session->client, session->abort);
    report_closed(service, session->slot, session);
    event_free(session->timer);
    event_free(session->resume);
    service->sessions[session->slot] = NULL;
    service->session_count--;
    free(session->failure);
    free(session);
}

static bool run_steps(struct session *session)
{
    bool changed = response_step(session);

    changed |= steps[session->state] && steps[session->state](session);
    changed |= stream_flush(&session->server);
    changed |= stream_flush(&session->client);
    return changed;
}

static void pump(struct session *session)
{
    bool changed = true;

    for (int round = 0; changed && round < ROUNDS_PER_TURN && !is_over(session); round++)
        changed = run_steps(session);
    if (is_over(session)) {
        end(session);
    } else if (changed) { /* the others get their turn first */
        if (evtimer_add(session->resume, &(struct timeval){0}) < 0)
            die("out of memory");
    } else {
        stream_rest(&session->client);
        stream_rest(&session->server);
    }
}

static void on_event(int fd, short what, void *context)
{
    struct session *session = context;

    if (fd >= 0)
        stream_wake(fd == session->client.fd ? &session->client : &session->server, what);
    pump(session);
}

static void on_timer(UNUSED int fd, UNUSED short what, void *context)
{
    struct session *session = context;

    session->timed_out = true;
    pump(session);
}

static void open_session(struct service *service, const struct wire_note *note,
                         struct message_fds *fds)
{
    struct session *session = xalloc(sizeof *session);

    session->service = service;
    session->slot = note->is.slot;
    session->site = (struct site){.rules = &service->setup.endpoints.items[note->is.endpoint],
                                  .port = note->is.port,
                                  .schemes = note->is.flags};
    snprintf(session->site.host, sizeof session->site.host, "%s", note->text[TEXT_HOST]);
    session->greeting.site = &session->site;
    session->timer = evtimer_new(service->loop, on_timer, session);
    session->resume = evtimer_new(service->loop, on_event, session);
    if (!session->timer || !session->resume)
        die("out of memory");
    stream_open(&session->client, fds->items[0], service->loop, on_event, session);
    stream_open(&session->server, fds->items[1], service->loop, on_event, session);
    fds->count = 0;
    service->sessions[session->slot] = session;
    service->session_count++;
    pump(session);
}

bool service_handle(struct service *service, const struct wire_note *note, struct message_fds *fds)
{
    static char no_room[] = "weir-inspect has run out of descriptors";
    struct session *session = service->sessions[note->is.slot];

    if (note->is.type == WIRE_LOGGED && session && session->state == STATE_LOG) {
        request_logged(session, note->is.cause == 0);
        pump(session);
        return true;
    }
    if (note->is.type != WIRE_OPEN || session ||
        note->is.endpoint >= service->setup.endpoints.count)
        return false;
    if (fds->count == 2 && note->text[TEXT_HOST])
        open_session(service, note, fds);
    else
        report_closed(service, note->is.slot, &(struct session){.failure = no_room});
    return true;
}

void service_end_all(struct service *service)
{
    for (size_t slot = 0; service->session_count > 0; slot++)
        if (service->sessions[slot])
            end(service->sessions[slot]);
}
