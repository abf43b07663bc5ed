#include "egress/egress-private.h"

#include "base/clock.h"

#include <errno.h>
#include <sys/resource.h>

enum {
    SPARE_DESCRIPTORS = 192, /* for the pipes, the processes that are remembered, and lookups */
    DRAIN_STALL_MS = 5000,
    DRAIN_INSPECTED_MS = 250, /* nobody is left to read the answer to an HTTP request */
};

struct event *egress_watch(struct egress *egress, int fd, event_callback_fn callback,
                           void *argument)
{
    struct event *event = event_new(egress->loop, fd, EV_READ | EV_PERSIST, callback, argument);

    if (!event || event_add(event, NULL) < 0)
        die("cannot watch a descriptor: %s", strerror(errno));
    VEC_PUSH(&egress->watchers, event);
    return event;
}

static void resume(UNUSED evutil_socket_t fd, UNUSED short what, void *event)
{
    event_add(event, NULL);
}

void egress_pause(struct egress *egress)
{
    static const struct timeval rest = {.tv_usec = 50000};
    struct event *event = event_base_get_running_event(egress->loop);

    if (event_base_once(egress->loop, -1, EV_TIMEOUT, resume, event, &rest) == 0)
        event_del(event);
}

int egress_socket(void *egress, int domain, int type, int protocol)
{
    const struct egress_sandbox *sandbox = &((struct egress *)egress)->sandbox;
    int fd = -1;
    int result =
        sandbox->make_sockets(sandbox->context, domain, type | SOCK_NONBLOCK, protocol, &fd, 1);

    return result < 0 ? result : fd;
}

struct destination egress_destination(struct egress *egress, const struct ip *ip, uint16_t port)
{
    struct destination destination = {.ip = *ip, .port = port};
    const char *name = ip_scope(ip) == IP_LOOPBACK ? "localhost" : names_find(&egress->names, ip);

    if (name)
        memcpy(destination.name, name, strlen(name) + 1);
    return destination;
}

void egress_describe(struct audit_connection *event, const struct destination *destination,
                     struct ip_text *text)
{
    event->port = destination->port;
    if (destination->name[0]) {
        event->hostname = destination->name;
    } else {
        *text = ip_text(&destination->ip);
        event->ip = text->text;
    }
}

/* Each connection takes two descriptors. */
static size_t connection_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t spare = limit.rlim_cur / 2 < SPARE_DESCRIPTORS ? limit.rlim_cur / 2 : SPARE_DESCRIPTORS;
    return (limit.rlim_cur - spare) / 2;
}

int egress_new(struct egress **made, const struct policy *policy, struct event_base *loop,
               struct audit *audit, struct inspector *inspector,
               const struct egress_sandbox *sandbox, struct error *error)
{
    struct egress *egress = xalloc(sizeof *egress);
    socklen_t size = sizeof egress->network_cookie;

    *made = egress;
    egress->policy = policy;
    egress->loop = loop;
    egress->audit = audit;
    egress->inspector = inspector;
    egress->sandbox = *sandbox;
    egress->diagnostics = -1;
    egress->connection_limit = connection_limit();
    egress->names.policy = policy;
    egress->callers.init = sandbox->init;
    egress->callers.through_overlays = policy->level > 0;
    egress->resolver.loop = loop;
    egress->relays.loop = loop;

    if (getsockopt(sandbox->sockets.dns, SOL_SOCKET, SO_NETNS_COOKIE, &egress->network_cookie,
                   &size) < 0)
        return error_errno(error, "cannot tell networks apart (weir needs Linux 5.14 or later)");

    int result = callers_check_proc(error);
    if (result < 0)
        return result;
    watchdog_reserve(egress); /* before the command can use the allowance up */
    egress_watch(egress, sandbox->listener, broker_read, egress);
    egress_watch(egress, sandbox->sockets.dns, dns_read, egress);
    egress_watch(egress, sandbox->sockets.udp4, udp_read, egress);
    if (sandbox->sockets.udp6 >= 0)
        egress_watch(egress, sandbox->sockets.udp6, udp_read, egress);
    return 0;
}

void egress_set_root_device(struct egress *egress, dev_t device)
{
    egress->root_device = device;
}

void egress_drain(struct egress *egress, bool patient)
{
    static const struct timeval step = {.tv_usec = 1000};
    uint64_t last_progress = 0;
    uint64_t progress = 0;
    int64_t deadline = steady_ms() + DRAIN_STALL_MS;
    int64_t inspected_deadline = steady_ms() + DRAIN_INSPECTED_MS;

    /* Datagrams that were sent in the last moment are still to be recorded. */
    event_base_loop(egress->loop, EVLOOP_NONBLOCK | EVLOOP_ONCE);
    while (connections_are_sending(egress, steady_ms() < inspected_deadline, &progress) &&
           steady_ms() < deadline) {
        if (patient && progress != last_progress)
            deadline = steady_ms() + DRAIN_STALL_MS;
        last_progress = progress;
        event_base_loopexit(egress->loop, &step);
        if (event_base_dispatch(egress->loop) != 0 || event_base_got_break(egress->loop))
            return;
    }
}

uint64_t egress_overloads(const struct egress *egress)
{
    return egress->overloads;
}

/* The process ends next, so only what others can notice is put in order. */
void egress_end(struct egress *egress)
{
    if (!egress)
        return;
    connections_end(egress);
    VEC_EACH (event, &egress->watchers)
        event_free(*event);
    VEC_FREE(&egress->watchers);
}
