/* The fixed addresses of the sandbox's own network, which the sandbox sets up and egress serves. */
#pragma once

#include "base/address.h"

/* The relay. Its port is one that no program wants. */
#define INSIDE_RELAY_PORT 1

static inline const struct ip *inside_relay(bool v6)
{
    static const struct ip addresses[] = {IP_V4(127, 77, 0, 1),
                                          {.bytes = {0xfd, 'w', 'e', 'i', 'r', 0, [15] = 1}}};

    return &addresses[v6];
}

/* Whether the address is one of the sandbox's own. */
static inline bool inside_is_local(const struct ip *ip)
{
    return ip_scope(ip) == IP_LOOPBACK || ip_equal(ip, inside_relay(true));
}

/* A name's IPv6 address is this prefix and then its IPv4 address. */
#define INSIDE_NAMES_V6 \
    { \
        .bytes = { 0xfd, 'w', 'e', 'i', 'r', 1 } \
    }

/* Sockets that are in that network before the command starts. The last is -1 without IPv6. */
struct inside_sockets {
    int dns;        /* UDP, on 127.0.0.1:53, where resolvers look by default */
    int udp4, udp6; /* raw: they get a copy of every datagram */
};
