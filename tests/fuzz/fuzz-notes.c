/* What arrives on a socket: a note from init, and a proxy's answer to CONNECT. */
#include "egress/tunnel.h"
#include "sandbox/protocol.h"

#include <sys/socket.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int socket_holding(int type, const uint8_t *data, size_t size)
{
    int pair[2];

    if (socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, pair) < 0 || send(pair[1], data, size, 0) < 0)
        abort();
    close(pair[1]);
    return pair[0];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 32768)
        return 0;

    AUTO_FD int notes = socket_holding(SOCK_SEQPACKET, data, size);
    struct note note;
    if (note_receive(notes, &note, NULL) > 0 && strlen(note.text) >= size)
        abort();

    AUTO_FD int proxy = socket_holding(SOCK_STREAM, data, size);
    AUTO_BUF struct buf reply = {0};
    struct error error;
    int result = 0;
    while (result == 0)
        result = tunnel_read_reply(proxy, &reply, &error);

    /* An open tunnel starts exactly after the first blank line. */
    if (result > 0 && (const uint8_t *)memmem(data, size, "\r\n\r\n", 4) + 4 != data + reply.size)
        abort();
    return 0;
}
