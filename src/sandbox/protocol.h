/*
 * What the supervisor, init and the command (until its exec) say to each other. All three are
 * weir's own code; nothing that the sandbox runs holds one of these sockets.
 *
 *   command -> supervisor   READY, with its listener and the network's sockets
 *   supervisor -> init      GO, once the start is on record; then SIGNAL and GROUP_SIGNAL
 *   init -> supervisor      ENTERED; what happens to the command and to guarded paths; ENDED
 *   either -> supervisor    FAILED
 *
 * On a socket of its own, the supervisor asks init for sockets and waits for the answer.
 */
#pragma once

#include "base/fd.h"

#include <limits.h>

enum note_kind {
    NOTE_READY, /* value: the command's pid on the host */
    NOTE_GO,
    NOTE_ENTERED,      /* value: the minor device number of the tmpfs */
    NOTE_SIGNAL,       /* value: a signal that the supervisor got */
    NOTE_GROUP_SIGNAL, /* value: the signal of a kill(0, ...) */
    NOTE_STOPPED,      /* value: the signal */
    NOTE_CONTINUED,
    NOTE_REPLACED,    /* text: the path */
    NOTE_MOVED_ASIDE, /* text: the path */
    NOTE_LOST_WORK,   /* value: how many files; text: the first */
    NOTE_TIMED_OUT,
    NOTE_ENDED,  /* value: the wait status */
    NOTE_FAILED, /* value: errno; text: the message */
};

struct note {
    enum note_kind kind;
    int value;
    char text[PATH_MAX];
};

/* `text` and `fds` may be NULL. */
int note_send(int socket, enum note_kind kind, int value, const char *text,
              const struct message_fds *fds);

/* Returns 1, or 0 at the end, or a failure. */
int note_receive(int socket, struct note *note, struct message_fds *fds);

/* The answer is an int, 0 or errno, with the sockets. */
struct socket_request {
    int domain, type, protocol;
    int count; /* 2 for a pair; 0 only to wait until init has read the notes sent before */
};
