/* The probe's ways to reach a socket. */
#include "probe.h"

#include <arpa/inet.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t size;
};

static struct address parse_address(const char *text)
{
    struct address address = {.local = {.sun_family = AF_UNIX}};
    const char *colon = strrchr(text, ':');
    char host[64];

    if (!colon) {
        size_t size = strnlen(text, sizeof address.local.sun_path);

        memcpy(address.local.sun_path, text, size);
        if (*text == '@')
            address.local.sun_path[0] = '\0';
        address.size = offsetof(struct sockaddr_un, sun_path) + size;
        return address;
    }
    address.v4.sin_port = htons(strtoul(colon + 1, NULL, 10));
    if (sscanf(text, "[%63[^]]", host) == 1 && inet_pton(AF_INET6, host, &address.v6.sin6_addr)) {
        address.any.sa_family = AF_INET6;
        address.size = sizeof address.v6;
    } else if (sscanf(text, "%63[^:]", host) == 1 && inet_aton(host, &address.v4.sin_addr)) {
        address.any.sa_family = AF_INET;
        address.size = sizeof address.v4;
    } else {
        fprintf(stderr, "probe: bad address %s\n", text);
        exit(2);
    }
    return address;
}

long do_connect(char **args)
{
    struct address to = parse_address(args[0]);
    int fd = socket(to.any.sa_family, SOCK_STREAM, 0);

    return fd < 0 ? fd : connect(fd, &to.any, to.size);
}

long do_datagram(char **args)
{
    struct address to = parse_address(args[0]);
    int fd = socket(to.any.sa_family, SOCK_DGRAM, 0);

    return fd < 0 ? fd : sendto(fd, "probe", 5, 0, &to.any, to.size);
}
