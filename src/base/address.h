/* IP addresses and host names as values. An IPv4 address is held in its IPv4-mapped form. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#define HOST_NAME_SIZE 254 /* with the NUL */

struct ip {
    uint8_t bytes[16];
};

struct ip_block {
    struct ip base;
    unsigned bits; /* of all 128, so 10.0.0.0/8 has 104 */
};

struct ip_text {
    char text[INET6_ADDRSTRLEN];
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

enum ip_scope {
    IP_PUBLIC,
    IP_PRIVATE,    /* RFC 1918, shared address space, unique local */
    IP_LOOPBACK,   /* and the unspecified address, which Linux takes for loopback */
    IP_LINK_LOCAL, /* and the clouds' metadata addresses outside that range */
    IP_NOT_UNICAST,
};

#define IP_V4(a, b, c, d) \
    { \
        .bytes = { [10] = 0xff, 0xff, a, b, c, d } \
    }

bool ip_parse(const char *text, struct ip *ip);
struct ip_text ip_text(const struct ip *ip);
bool ip_is_v4(const struct ip *ip);
bool ip_equal(const struct ip *a, const struct ip *b);
bool ip_in_block(const struct ip *ip, const struct ip_block *block);
enum ip_scope ip_scope(const struct ip *ip);

/* False unless the family is AF_INET or AF_INET6. */
bool ip_from_socket(const union socket_address *address, struct ip *ip, uint16_t *port);

/* `family` may be AF_UNSPEC for the address's own. Returns the size. */
socklen_t ip_to_socket(const struct ip *ip, uint16_t port, int family, union socket_address *out);

/*
 * Copies a well-formed host name in lower case, less a final dot. Its labels have 1 to 63 letters,
 * digits, "-" and "_". A name that a resolver would read as a number, such as 0x7f.1, is not one.
 */
bool host_name_normalise(const char *text, char name[HOST_NAME_SIZE]);
