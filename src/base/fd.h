/* Descriptors. Each one made here is close-on-exec. Failures are negative errno values. */
#pragma once

#include "base/mem.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void close_fd(int *fd);
void close_dir(DIR **dir);
#define AUTO_FD CLEANUP(close_fd)
#define AUTO_DIR CLEANUP(close_dir)

static inline int take_fd(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}

int write_all(int fd, const void *data, size_t size);

/* Writes a file in place, creating it with `mode`. A symlink in the last place is refused. */
int write_file(int dir_fd, const char *path, const void *data, size_t size, mode_t mode);

/* openat2() with the given RESOLVE_* flags. Sets errno as well. */
int open_resolved(int dir_fd, const char *path, int flags, unsigned long long resolve);

/* Opens a path with no symlink anywhere in it. With O_PATH | O_NOFOLLOW the last may be one. */
int open_direct(int dir_fd, const char *path, int flags);

/* Lists a folder reached as by open_direct(). NULL with errno on failure. */
DIR *open_listing(int dir_fd, const char *path);

/*
 * The next entry but "." and "..". NULL with errno 0 at the end, or with an is_path_error(). On any
 * other error it dies, rather than pass off a part as the whole.
 */
struct dirent *next_entry(DIR *dir);

/* Whether a lookup's error is an answer about the path. Others, such as EIO, say nothing of it. */
bool is_path_error(int code);

/* Like mkdir -p. */
int make_dirs(int dir_fd, const char *path, mode_t mode);

/* "/proc/self/fd/N", by which a descriptor is given to a call that takes only a path. */
struct fd_path {
    char text[32];
};
struct fd_path fd_path(int fd);

/* Closes every descriptor from 3 up, but those listed. */
int close_other_fds(const int *keep, size_t count);

/* One message over a SOCK_SEQPACKET socket, with up to MESSAGE_MAX_FDS descriptors. */
#define MESSAGE_MAX_FDS 12

struct message_fds {
    int items[MESSAGE_MAX_FDS];
    size_t count;
};

void message_fds_close(struct message_fds *fds);
int message_send(int socket, const void *data, size_t size, const struct message_fds *fds);

/*
 * Returns the size, or 0 at the end. A message that was cut short is -EMSGSIZE, and one whose
 * descriptors did not all arrive is -EMFILE. `fds` may be NULL if none is expected.
 */
ssize_t message_receive(int socket, void *data, size_t size, struct message_fds *fds);
