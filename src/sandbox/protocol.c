#include "sandbox/protocol.h"

#include <errno.h>
#include <string.h>

int note_send(int socket, enum note_kind kind, int value, const char *text,
              const struct message_fds *fds)
{
    struct note note;
    size_t size = text ? strnlen(text, sizeof note.text - 1) : 0;

    note.kind = kind;
    note.value = value;
    memcpy(note.text, text ? text : "", size);
    return message_send(socket, &note, offsetof(struct note, text) + size, fds);
}

int note_receive(int socket, struct note *note, struct message_fds *fds)
{
    ssize_t size = message_receive(socket, note, sizeof *note - 1, fds);

    /* A peer that ends with a message unread resets the socket. What it sent is still queued. */
    if (size == -ECONNRESET)
        size = message_receive(socket, note, sizeof *note - 1, fds);
    if (size <= 0)
        return (int)size;
    if ((size_t)size < offsetof(struct note, text))
        return -EPROTO;
    note->text[size - offsetof(struct note, text)] = '\0';
    return 1;
}
