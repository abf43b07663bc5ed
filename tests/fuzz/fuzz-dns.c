/* A query of any bytes gets a reply that libc can parse, and an address that maps back. */
#include "egress/dns.h"

#include <arpa/nameser.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct policy policy = {.name_range = {IP_V4(198, 18, 0, 0), 96 + 15}};
    struct names names = {.policy = &policy};
    uint8_t reply[DNS_REPLY_SIZE];
    size_t used = dns_answer(&names, true, data, size, reply);
    ns_msg message;
    ns_rr record;

    if (used > 0 && ns_initparse(reply, (int)used, &message) < 0)
        abort();
    if (used > 0 && ns_msg_count(message, ns_s_an) > 0 &&
        ns_parserr(&message, ns_s_an, 0, &record) == 0) {
        struct ip ip = IP_V4(0, 0, 0, 0);

        memcpy(ip.bytes + sizeof ip.bytes - record.rdlength, record.rdata, record.rdlength);
        if (ip_scope(&ip) != IP_LOOPBACK && !names_find(&names, &ip))
            abort();
    }
    names_free(&names);
    return 0;
}
