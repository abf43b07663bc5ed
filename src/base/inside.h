/* The fixed addresses of the sandbox's own network, which the sandbox sets up and egress serves. */
#pragma once

#include "base/address.h"

/* The relay. Its port is one that no program wants. */
#define INSIDE_RELAY_V4 IP_V4(127, 77, 0, 1)
#define INSIDE_RELAY_V6 \
    { \
        .bytes = { 0xfd, 'w', 'e', 'i', 'r', 0, [15] = 1 } \
    }
#define INSIDE_RELAY_PORT 1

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
