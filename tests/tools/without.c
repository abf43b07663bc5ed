/*
 * without LIST COMMAND...: runs COMMAND as if the kernel lacked something. LIST is separated by
 * commas. Each item is a feature from the table below, "new" for all that Linux 5.14 lacks, or
 * CALL=ERRNO to make one system call fail, as in unshare=EPERM.
 */
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define CLONE_NEWUSER_FLAG 0x10000000
#define FIRST_NEW_CALL 448
#define LAST_NEW_CALL 511

/* A call fails if (its argument & mask) == value. With no mask it always fails. */
static const struct rule {
    const char *feature;
    bool is_new;
    const char *call;
    int error;
    unsigned argument;
    uint32_t mask, value;
} rules[] = {
    {"landlock", true, "landlock_create_ruleset", EOPNOTSUPP, 0, 0, 0},
    {"killable-recv", true, "seccomp", EINVAL, 1, 1 << 5, 1 << 5},
    {"sync-wake-up", true, "ioctl", EINVAL, 1, UINT32_MAX, 0x40082104},
    {"pidfd-thread", true, "pidfd_open", EINVAL, 1, O_EXCL, O_EXCL},
    {"pidfd-ioctls", true, "ioctl", ENOTTY, 1, 0xff00, 0xff00},
    {"peer-pidfd", true, "getsockopt", ENOPROTOOPT, 2, UINT32_MAX, 77},
    {"memfd-exec-flags", true, "memfd_create", EINVAL, 1, 0x08, 0x08},
    {"memfd-exec-flags", true, "memfd_create", EINVAL, 1, 0x10, 0x10},
    {"mdwe", true, "prctl", EINVAL, 0, UINT32_MAX, 65},
    {"mount-beneath", true, "move_mount", EINVAL, 4, 0x200, 0x200},
    {"dnotify", false, "fcntl", EINVAL, 1, UINT32_MAX, F_NOTIFY},
    {"ipv6", false, "socket", EAFNOSUPPORT, 0, UINT32_MAX, AF_INET6},
    {"userns", false, "clone3", ENOSYS, 0, 0, 0},
    {"userns", false, "clone", EPERM, 0, CLONE_NEWUSER_FLAG, CLONE_NEWUSER_FLAG},
    {"userns", false, "unshare", EPERM, 0, CLONE_NEWUSER_FLAG, CLONE_NEWUSER_FLAG},
};

static void need(bool condition, const char *problem, const char *subject)
{
    if (!condition) {
        fprintf(stderr, "without: %s: %s\n", subject, problem);
        exit(2);
    }
}

static void add_rule(scmp_filter_ctx filter, const struct rule *rule)
{
    struct scmp_arg_cmp test = {rule->argument, SCMP_CMP_MASKED_EQ, rule->mask, rule->value};
    int call = seccomp_syscall_resolve_name(rule->call);

    need(call != __NR_SCMP_ERROR, "no such system call", rule->call);
    need(seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(rule->error), call, rule->mask ? 1 : 0,
                                &test) == 0,
         "cannot add the rule", rule->call);
}

static int error_by_name(const char *name)
{
    for (int error = 1; error < 256; error++)
        if (strerrorname_np(error) && strcmp(strerrorname_np(error), name) == 0)
            return error;
    return 0;
}

static void add_feature(scmp_filter_ctx filter, const char *feature)
{
    bool all_new = strcmp(feature, "new") == 0;
    bool found = false;

    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        if (all_new ? rules[i].is_new : strcmp(rules[i].feature, feature) == 0) {
            add_rule(filter, &rules[i]);
            found = true;
        }
    }
    need(found, "no such feature", feature);
    for (int call = FIRST_NEW_CALL; all_new && call <= LAST_NEW_CALL; call++)
        need(seccomp_rule_add_exact(filter, SCMP_ACT_ERRNO(ENOSYS), call, 0) == 0,
             "cannot add the rule", feature);
}

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

    need(argc > 2, "without LIST COMMAND...", "usage");
    need(filter && seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0,
         "cannot start a filter", "seccomp");
    for (char *item; (item = strsep(&argv[1], ","));) {
        const char *name = strsep(&item, "=");

        if (item) {
            struct rule rule = {.call = name, .error = error_by_name(item)};

            need(rule.error != 0, "no such error", item);
            add_rule(filter, &rule);
        } else {
            add_feature(filter, name);
        }
    }
    need(seccomp_load(filter) == 0, "cannot load the filter", "seccomp");
    execvp(argv[2], argv + 2);
    perror(argv[2]);
    return 127;
}
