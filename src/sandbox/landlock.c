#include "sandbox/landlock.h"

#include "base/fd.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

/* From the kernel's landlock.h, which is older than these on most systems. */
enum { ABI_REFER = 2, ABI_NETWORK = 4, ABI_SCOPES = 6, ABI_UNIX = 9 };
enum { FS_REFER = 1 << 13, FS_RESOLVE_UNIX = 1 << 16 };
enum { NET_CONNECT_TCP = 1 << 1 };
enum { SCOPE_SIGNAL = 1 << 1 };
enum { FS_LOAD = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE };

struct ruleset {
    uint64_t files, network, scopes;
};

struct landlock landlock_plan(const struct policy *policy)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);

    /* Any rule about files forbids mounting, which a sandbox inside the sandbox needs. */
    return (struct landlock){.abi = abi < 0 ? 0 : (int)abi,
                             .signals = abi >= ABI_SCOPES,
                             .sockets = abi >= ABI_UNIX && !policy->allow_namespaces,
                             .loading = abi >= ABI_REFER && policy->only};
}

static int allow(int ruleset, const char *path, uint64_t access, struct error *error)
{
    AUTO_FD int fd = open_direct(AT_FDCWD, path, O_PATH);
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};

    if (fd < 0 || syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        return error_errno(error, "cannot add a Landlock rule for %s", path);
    return 0;
}

int landlock_enforce(const struct landlock *plan, const struct policy *policy, struct error *error)
{
    struct ruleset handled = {
        .files = (plan->sockets ? FS_RESOLVE_UNIX : 0) | (plan->loading ? FS_LOAD : 0),
        .network = plan->abi >= ABI_NETWORK ? NET_CONNECT_TCP : 0,
        .scopes = plan->signals ? SCOPE_SIGNAL : 0,
    };
    int result = 0;

    if (!handled.files && !handled.network)
        return 0;
    if (handled.files) /* renaming between folders is then refused unless it is allowed */
        handled.files |= FS_REFER;

    AUTO_FD int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return error_errno(error, "cannot make a Landlock ruleset");
    if (handled.files)
        result = allow(ruleset, "/", handled.files & ~(uint64_t)FS_RESOLVE_UNIX, error);
    VEC_EACH (rule, &policy->paths)
        if (result == 0 && plan->sockets && rule->access == ACCESS_SOCKET)
            result = allow(ruleset, rule->path, FS_RESOLVE_UNIX, error);
    if (result == 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
        return error_errno(error, "cannot enforce the Landlock rules");
    return result;
}
