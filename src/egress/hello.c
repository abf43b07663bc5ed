/*
 * Reads a ClientHello in two passes. The first only hops from record header to record header, to
 * see whether the whole message is there; the second joins the records and parses them, once.
 * The number of records is capped, so a hello that trickles in costs a bounded amount per read.
 */
#include "egress/hello.h"

#include "base/buf.h"

#include <string.h>

enum {
    RECORD_CHANGE_CIPHER = 20,
    RECORD_ALERT = 21,
    RECORD_HANDSHAKE = 22,
    RECORD_HEARTBEAT = 24,
    RECORD_HEADER_SIZE = 5,
    RECORD_MAX_SIZE = 16384,
    MAX_RECORDS = 4096,
    CLIENT_HELLO = 1,
    MESSAGE_HEADER_SIZE = 4,
    MESSAGE_MAX_SIZE = 65536,
    EXTENSION_SERVER_NAME = 0,
};

_Static_assert(MESSAGE_MAX_SIZE + RECORD_MAX_SIZE + (MAX_RECORDS + 1) * RECORD_HEADER_SIZE <
                   HELLO_MAX_SIZE,
               "there is always an answer within HELLO_MAX_SIZE");

struct slice {
    const uint8_t *data;
    size_t size;
};

static bool take_bytes(struct slice *from, size_t size, struct slice *part)
{
    if (size > from->size)
        return false;
    *part = (struct slice){from->data, size};
    from->data += size;
    from->size -= size;
    return true;
}

static bool take_number(struct slice *from, size_t width, size_t *number)
{
    struct slice digits;

    if (!take_bytes(from, width, &digits))
        return false;
    *number = 0;
    for (size_t i = 0; i < width; i++)
        *number = *number << 8 | digits.data[i];
    return true;
}

/* A length of `width` bytes, then that many bytes. */
static bool take_vector(struct slice *from, size_t width, struct slice *part)
{
    size_t size;

    return take_number(from, width, &size) && take_bytes(from, size, part);
}

static bool read_server_name(struct slice extension, char name[HOST_NAME_SIZE])
{
    struct slice list;
    struct slice host;
    size_t type;
    struct ip ip;

    if (!take_vector(&extension, 2, &list) || extension.size > 0 || !take_number(&list, 1, &type) ||
        type != 0 || !take_vector(&list, 2, &host) || list.size > 0 ||
        memchr(host.data, '\0', host.size))
        return false;

    AUTO_FREE char *text = xstrndup((const char *)host.data, host.size);
    if (!ip_parse(text, &ip))
        return host_name_normalise(text, name);
    memcpy(name, ip_text(&ip).text, INET6_ADDRSTRLEN); /* not allowed by TLS, but it is done */
    return true;
}

static enum hello read_extensions(struct slice list, char name[HOST_NAME_SIZE])
{
    uint8_t seen[65536 / 8] = {0};
    enum hello result = HELLO_UNNAMED;

    while (list.size > 0) {
        struct slice extension;
        size_t type;

        if (!take_number(&list, 2, &type) || !take_vector(&list, 2, &extension) ||
            seen[type / 8] & 1U << type % 8)
            return HELLO_MALFORMED;
        seen[type / 8] |= 1U << type % 8;
        if (type == EXTENSION_SERVER_NAME) {
            if (!read_server_name(extension, name))
                return HELLO_MALFORMED;
            result = HELLO_NAMED;
        }
    }
    return result;
}

static enum hello read_message(struct slice message, char name[HOST_NAME_SIZE])
{
    struct slice part;

    if (!take_bytes(&message, MESSAGE_HEADER_SIZE + 2 + 32, &part) || /* version and random */
        !take_vector(&message, 1, &part) ||                           /* session */
        !take_vector(&message, 2, &part) ||                           /* ciphers */
        !take_vector(&message, 1, &part))                             /* compression */
        return HELLO_MALFORMED;
    if (message.size == 0)
        return HELLO_UNNAMED;
    if (!take_vector(&message, 2, &part) || message.size > 0)
        return HELLO_MALFORMED;
    return read_extensions(part, name);
}

/* `records` holds whole handshake records and nothing else. */
static enum hello read_records(struct slice records, char name[HOST_NAME_SIZE])
{
    AUTO_BUF struct buf message = {0};
    struct slice part;

    while (take_bytes(&records, 3, &part) && take_vector(&records, 2, &part))
        buf_add(&message, part.data, part.size);
    return read_message((struct slice){(const uint8_t *)message.data, message.size}, name);
}

/*
 * TLS's major version is 3, but some servers do not check it in the first records. So what would
 * be a hello or a warning alert under another low number is refused too.
 */
static enum hello read_odd_version(const uint8_t *bytes, size_t size)
{
    if ((bytes[0] != RECORD_HANDSHAKE && bytes[0] != RECORD_ALERT) || bytes[1] >= 16)
        return HELLO_NOT_TLS;
    if (size <= RECORD_HEADER_SIZE)
        return HELLO_INCOMPLETE;
    return bytes[RECORD_HEADER_SIZE] == CLIENT_HELLO ? HELLO_MALFORMED : HELLO_NOT_TLS;
}

enum hello hello_read(const void *data, size_t size, char name[HOST_NAME_SIZE])
{
    const uint8_t *bytes = data;
    struct slice rest = {bytes, size};
    size_t header = 0; /* the message's type and length, as far as they have come */
    size_t have = 0;

    if (size > 0 && (bytes[0] < RECORD_CHANGE_CIPHER || bytes[0] > RECORD_HEARTBEAT))
        return HELLO_NOT_TLS;
    if (size > 1 && bytes[1] != 3)
        return read_odd_version(bytes, size);

    for (size_t records = 0; records < MAX_RECORDS; records++) {
        struct slice record;
        size_t kind;
        size_t length;

        if (!take_number(&rest, 3, &kind) || !take_number(&rest, 2, &length))
            return HELLO_INCOMPLETE;
        if (kind >> 8 != (RECORD_HANDSHAKE << 8 | 3) || length == 0 || length > RECORD_MAX_SIZE)
            return HELLO_MALFORMED;
        if (!take_bytes(&rest, length, &record))
            return HELLO_INCOMPLETE;
        for (size_t i = 0; i < length && have + i < MESSAGE_HEADER_SIZE; i++)
            header = header << 8 | record.data[i];
        have += length;
        if (have < MESSAGE_HEADER_SIZE)
            continue;

        size_t needed = MESSAGE_HEADER_SIZE + (header & 0xffffff);
        if (header >> 24 != CLIENT_HELLO || needed > MESSAGE_MAX_SIZE || have > needed)
            return HELLO_MALFORMED;
        if (have == needed)
            return read_records((struct slice){bytes, size - rest.size}, name);
    }
    return HELLO_MALFORMED;
}
