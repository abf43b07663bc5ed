#include "sandbox/privilege.h"

#include "base/mem.h"
#include "sandbox/filter.h"

#include <linux/securebits.h>
#include <sys/capability.h>
#include <sys/prctl.h>

static int keep_only(const cap_value_t *kept, int count, struct error *error)
{
    cap_t caps = cap_init();
    int result = caps ? 0 : -1;

    if (result == 0 && count > 0)
        result = cap_set_flag(caps, CAP_PERMITTED, count, kept, CAP_SET) |
                 cap_set_flag(caps, CAP_EFFECTIVE, count, kept, CAP_SET);
    if (result < 0 || cap_set_proc(caps) < 0)
        result = error_errno(error, "cannot drop capabilities");
    cap_free(caps);
    return result;
}

/* Keeps other processes of the user out of this one's memory and /proc/PID/fd. */
static int close_to_others(struct error *error)
{
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_errno(error, "cannot stop being dumpable");
    return 0;
}

/* A new user namespace starts with empty inheritable and ambient sets. */
int privilege_drop_for_command(struct error *error)
{
    if (cap_set_secbits(SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) < 0)
        return error_errno(error, "cannot set the securebits");
    for (cap_value_t cap = 0; cap < cap_max_bits(); cap++)
        if (cap_drop_bound(cap) < 0)
            return error_errno(error, "cannot empty the capability bounding set");
    return keep_only(NULL, 0, error);
}

int privilege_drop_for_init(struct error *error)
{
    static const cap_value_t kept[] = {
        CAP_SYS_ADMIN,    /* to cover a path again */
        CAP_NET_RAW,      /* to make the supervisor's raw sockets */
        CAP_DAC_OVERRIDE, /* to move aside what the command has made unreadable */
    };
    int result = keep_only(kept, COUNT(kept), error);

    return result < 0 ? result : close_to_others(error);
}

int privilege_drop_all(struct error *error)
{
    int result = keep_only(NULL, 0, error);

    return result < 0 ? result : close_to_others(error);
}

/*
 * As the owner of the sandbox's user namespace the supervisor still has every capability there.
 * Landlock is no use here: a process in a domain cannot inspect those outside it.
 */
int privilege_drop_for_supervisor(struct error *error)
{
    int result = privilege_drop_all(error);

    return result < 0 ? result : filter_load(FILTER_NO_NAMESPACES, error);
}
