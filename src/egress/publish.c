/* Offers a port of the sandbox on the host's two loopback addresses. */
#include "egress/egress-private.h"

#include <errno.h>
#include <netinet/tcp.h>

enum { BACKLOG = 4096 };

struct published {
    struct egress *egress;
    uint16_t port;
};

static void on_visitor(evutil_socket_t listener, UNUSED short what, void *argument)
{
    const struct published *published = argument;
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (socket >= 0)
        connection_admit(published->egress, socket, published->port);
    else if (errno != EAGAIN)
        egress_pause(published->egress);
}

static int listen_on(const struct ip *ip, uint16_t port)
{
    union socket_address address;
    socklen_t size = ip_to_socket(ip, port, AF_UNSPEC, &address);
    AUTO_FD int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const int on = 1;

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
        bind(fd, &address.any, size) < 0 || listen(fd, BACKLOG) < 0)
        return -errno;
    return take_fd(&fd);
}

int egress_publish(struct egress *egress, const struct publish_rule *rule, struct error *error)
{
    AUTO_FD int v4 = listen_on(&(struct ip)IP_V4(127, 0, 0, 1), rule->host_port);
    AUTO_FD int v6 = listen_on(&(struct ip){.bytes[15] = 1}, rule->host_port);

    /* A host may have no IPv6. But if another server has [::1], browsers would go there. */
    int code = v4 < 0 ? -v4 : v6 == -EADDRINUSE ? EADDRINUSE : 0;
    if (code)
        return error_set(error, code,
                         "cannot publish on the host's port %u: %s; choose another with "
                         "HOSTPORT:%u",
                         rule->host_port, strerror(code), rule->port);

    struct published *published = pool_keep(&egress->pool, xalloc(sizeof *published));
    *published = (struct published){egress, rule->port};
    egress_watch(egress, take_fd(&v4), on_visitor, published);
    if (v6 >= 0)
        egress_watch(egress, take_fd(&v6), on_visitor, published);
    return 0;
}
