#include "egress/notice.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

int notice_receive(int listener, struct notice *notice)
{
    struct pollfd state = {listener, POLLIN, 0};
    struct seccomp_notif call = {0};

    /* The ioctl blocks, and an event loop cannot tell a hang-up from something to read. */
    if (poll(&state, 1, 0) <= 0 || !(state.revents & POLLIN))
        return state.revents & POLLHUP ? -EPIPE : 0;
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return 0; /* a signal has withdrawn it */

    *notice = (struct notice){listener, call.id, (pid_t)call.pid, call.data.nr, {0}};
    memcpy(notice->args, call.data.args, sizeof notice->args);
    return 1;
}

bool notice_is_valid(const struct notice *notice)
{
    return TEMP_FAILURE_RETRY(ioctl(notice->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice->id)) ==
           0;
}

/* This fails only if the thread no longer waits. */
static bool respond(const struct notice *notice, struct seccomp_notif_resp response)
{
    response.id = notice->id;
    return TEMP_FAILURE_RETRY(ioctl(notice->listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) == 0;
}

bool notice_answer(const struct notice *notice, int result)
{
    return respond(notice, (struct seccomp_notif_resp){.val = result < 0 ? 0 : result,
                                                       .error = result < 0 ? result : 0});
}

void notice_continue(const struct notice *notice)
{
    respond(notice, (struct seccomp_notif_resp){.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

static int transfer(__typeof__(process_vm_readv) *move, const struct notice *notice,
                    uint64_t address, void *data, size_t size)
{
    struct iovec ours = {data, size};
    struct iovec theirs = {(void *)address, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t moved = move(notice->thread, &ours, 1, &theirs, 1, 0);

    return moved == (ssize_t)size ? 0 : moved < 0 ? -errno : -EFAULT;
}

int notice_read(const struct notice *notice, uint64_t address, void *data, size_t size)
{
    return transfer(process_vm_readv, notice, address, data, size);
}

int notice_write(const struct notice *notice, uint64_t address, const void *data, size_t size)
{
    if (!notice_is_valid(notice))
        return -ESRCH;
    return transfer(process_vm_writev, notice, address, (void *)data, size);
}

int notice_give(const struct notice *notice, int fd, bool close_on_exec)
{
    struct seccomp_notif_addfd gift = {
        .id = notice->id, .srcfd = fd, .newfd_flags = close_on_exec ? O_CLOEXEC : 0};
    int number = ioctl(notice->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);

    return number < 0 ? -errno : number;
}
