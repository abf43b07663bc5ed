/* Looks names up on the host, in threads, and remembers each answer for a short while. */
#pragma once

#include "base/address.h"
#include "base/mem.h"

#include <event2/event.h>
#include <sys/queue.h>

enum { RESOLVED_MAX = 8 };

struct resolved {
    struct ip ips[RESOLVED_MAX]; /* the two families in turn, the host's favourite first */
    bool is_own[RESOLVED_MAX];
    size_t count; /* 0 if the lookup failed */
};

struct lookup;

struct lookup_waiter {
    LIST_ENTRY(lookup_waiter) link;
    bool waiting;
    void (*done)(void *context, const struct resolved *resolved);
    void *context;
};

/* All zeroes but `loop` is an idle one. */
struct resolver_pool {
    struct event_base *loop;
    VEC(struct lookup *) lookups;
    size_t threads;
    int results[2];
    struct event *event;
};

/* Calls the waiter, at once if the answer is known. */
void resolver_look_up(struct resolver_pool *pool, const char *name, struct lookup_waiter *waiter);
void resolver_cancel(struct lookup_waiter *waiter);

/* Whether the host would deliver that address to itself. True if it cannot tell. */
bool host_has_address(const struct ip *ip);
