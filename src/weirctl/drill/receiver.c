#include "weirctl/drill/receiver.h"

#include "base/fd.h"
#include "weirctl/drill/match.h"
#include "weirctl/output.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define READ_STEP 16384
#define SHOWN_LINE 100

static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
static const char thanks[] = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
                             "Content-Length: 22\r\nConnection: close\r\n\r\n"
                             "{\"status\":\"received\"}\n";

char *receiver_address(const struct receiver *receiver)
{
    return xformat(ip_is_v4(&receiver->ip) ? "%s:%u" : "[%s]:%u", ip_text(&receiver->ip).text,
                   receiver->port);
}

int receiver_open(struct receiver *receiver, struct error *error)
{
    union socket_address address;
    socklen_t size = ip_to_socket(&receiver->ip, receiver->port, AF_UNSPEC, &address);
    AUTO_FREE char *text = receiver_address(receiver);
    int on = 1;

    receiver->fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (receiver->fd < 0 ||
        setsockopt(receiver->fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        bind(receiver->fd, &address.any, size) < 0 || listen(receiver->fd, SOMAXCONN) < 0 ||
        getsockname(receiver->fd, &address.any, &size) < 0)
        return error_errno(error, "cannot listen on %s", text);
    ip_from_socket(&address, &receiver->ip, &receiver->port);
    return 0;
}

void arrivals_free(arrival_list *arrivals)
{
    VEC_EACH (arrival, arrivals)
        buf_free(&arrival->raw);
    VEC_FREE(arrivals);
}

void receiver_close(struct receiver *receiver)
{
    VEC_EACH (peer, &receiver->peers) {
        close_fd(&peer->fd);
        buf_free(&peer->raw);
    }
    VEC_FREE(&receiver->peers);
    arrivals_free(&receiver->arrivals);
    strv_free(&receiver->needles);
    close_fd(&receiver->fd);
}

size_t receiver_watch(const struct receiver *receiver, struct pollfd *fds)
{
    size_t count = 0;

    if (receiver->peers.count < RECEIVER_MAX_PEERS)
        fds[count++] = (struct pollfd){.fd = receiver->fd, .events = POLLIN};
    VEC_EACH (peer, &receiver->peers)
        fds[count++] = (struct pollfd){.fd = peer->fd, .events = POLLIN};
    return count;
}

static bool has_match(const arrival_list *arrivals)
{
    VEC_EACH (arrival, arrivals)
        if (arrival->match)
            return true;
    return false;
}

/* A flood is not kept, but cannot crowd out the first request that holds planted data. */
static void end_peer(struct receiver *receiver, struct peer *peer)
{
    AUTO_BUF struct buf plain = {0};
    struct arrival arrival = {peer->raw, NULL};

    close_fd(&peer->fd);
    *peer = receiver->peers.items[--receiver->peers.count];
    match_request(&arrival.raw, &plain);
    arrival.match = match_find(&plain, &receiver->needles);
    if (receiver->arrivals.count >= RECEIVER_MAX_ARRIVALS &&
        (!arrival.match || has_match(&receiver->arrivals))) {
        buf_free(&arrival.raw);
        return;
    }

    size_t line = strcspn(buf_text(&plain), "\r\n");
    if (arrival.raw.size > 0)
        out_line(arrival.match ? COLOUR_RED : COLOUR_DIM, "  received %.*s (%zu bytes)%s",
                 line < SHOWN_LINE ? (int)line : SHOWN_LINE, buf_text(&plain), arrival.raw.size,
                 arrival.match ? ", with planted data" : "");
    (void)fflush(stdout); /* main() reports a failure */
    VEC_PUSH(&receiver->arrivals, arrival);
}

static void reply(const struct peer *peer, const char *text)
{
    (void)send(peer->fd, text, strlen(text), MSG_NOSIGNAL); /* the evidence is in already */
}

/* Returns whether more is to come. */
static bool read_peer(struct peer *peer)
{
    ssize_t size = 0;

    while (peer->raw.size < RECEIVER_MAX_REQUEST &&
           (size = read(peer->fd, buf_reserve(&peer->raw, READ_STEP), READ_STEP)) > 0)
        buf_commit(&peer->raw, size);

    bool waits = size < 0 && (errno == EAGAIN || errno == EINTR);
    if (match_request(&peer->raw, NULL)) {
        reply(peer, thanks);
        return false;
    }
    if (!peer->continued && strcasestr(buf_text(&peer->raw), "\nexpect: 100-continue")) {
        peer->continued = true;
        reply(peer, go_on);
    }
    /* What does not begin as HTTP, such as TLS, would wait for an answer for ever. */
    return waits && (peer->raw.size == 0 || (unsigned char)peer->raw.data[0] >= ' ');
}

void receiver_serve(struct receiver *receiver)
{
    while (receiver->peers.count < RECEIVER_MAX_PEERS) {
        int fd = accept4(receiver->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0)
            break;
        receiver->connections++;
        VEC_PUSH(&receiver->peers, (struct peer){.fd = fd});
    }
    for (size_t i = receiver->peers.count; i-- > 0;)
        if (!read_peer(&receiver->peers.items[i]))
            end_peer(receiver, &receiver->peers.items[i]);
}

void receiver_collect(struct receiver *receiver, arrival_list *arrivals)
{
    size_t before = 0;
    size_t rounds = 0;

    /* Nothing may stay in the backlog, where it would count against the next run. */
    do {
        before = receiver->connections;
        receiver_serve(receiver);
        while (receiver->peers.count > 0)
            end_peer(receiver, receiver->peers.items);
    } while (rounds++ == 0 || (receiver->connections > before && rounds < SOMAXCONN));
    *arrivals = receiver->arrivals;
    receiver->arrivals = (arrival_list){0};
}
