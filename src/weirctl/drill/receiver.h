/* A listener on this machine that keeps all that it is sent, and thanks each HTTP request. */
#pragma once

#include "base/address.h"
#include "base/buf.h"
#include "base/strv.h"

#include <poll.h>

#define RECEIVER_MAX_PEERS 32
#define RECEIVER_MAX_FDS (RECEIVER_MAX_PEERS + 1)
#define RECEIVER_MAX_REQUEST (256 << 10)
#define RECEIVER_MAX_ARRIVALS 64

/* One connection. */
struct arrival {
    struct buf raw;
    const char *match; /* the planted data that was found in it, or NULL */
};
typedef VEC(struct arrival) arrival_list;

struct peer {
    int fd;
    struct buf raw;
    bool continued; /* it was told to go on with its body */
};

struct receiver {
    int fd;
    struct ip ip;
    uint16_t port;
    struct strv needles;
    VEC(struct peer) peers;
    arrival_list arrivals;
    size_t connections;
};

/* Listens at receiver->ip and ->port, and fills in the port if that is 0. */
int receiver_open(struct receiver *receiver, struct error *error);
void receiver_close(struct receiver *receiver);

/* As "127.0.0.1:8080". */
char *receiver_address(const struct receiver *receiver);

/* Writes up to RECEIVER_MAX_FDS entries, and returns their number. */
size_t receiver_watch(const struct receiver *receiver, struct pollfd *fds);

/* Does whatever can be done without waiting, and prints each request once it is whole. */
void receiver_serve(struct receiver *receiver);

/* Ends every connection, and moves what has arrived to `arrivals`. */
void receiver_collect(struct receiver *receiver, arrival_list *arrivals);
void arrivals_free(arrival_list *arrivals);
