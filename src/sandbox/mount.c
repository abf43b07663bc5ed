#include "sandbox/mount.h"

#include "base/fd.h"

#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

_Static_assert(MOUNT_READ_ONLY == MOUNT_ATTR_RDONLY && MOUNT_NO_SETUID == MOUNT_ATTR_NOSUID &&
                   MOUNT_NO_DEVICES == MOUNT_ATTR_NODEV && MOUNT_NO_EXEC == MOUNT_ATTR_NOEXEC,
               "the flags are the kernel's");

int mount_new(const char *type, const char *const *options, unsigned flags)
{
    AUTO_FD int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);

    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, "source", type, 0) < 0)
        return -1;
    for (; options && *options; options += 2)
        if (syscall(SYS_fsconfig, context, options[1] ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG,
                    options[0], options[1], 0) < 0)
            return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, flags);
}

static int add_flags(int tree, unsigned flags, int at_flags)
{
    struct mount_attr change = {.attr_set = flags};

    return (int)syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | at_flags, &change,
                        sizeof change);
}

int mount_copy(int source, unsigned flags)
{
    AUTO_FD int tree = (int)syscall(SYS_open_tree, source, "",
                                    OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);

    if (tree < 0 || (flags && add_flags(tree, flags, AT_RECURSIVE) < 0))
        return -1;
    return take_fd(&tree);
}

int mount_attach(int tree, int target)
{
    return (int)syscall(SYS_move_mount, tree, "", target, "",
                        MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int mount_bind(int source, int target, unsigned flags)
{
    AUTO_FD int tree = mount_copy(source, flags);

    return tree < 0 ? -1 : mount_attach(tree, target);
}

int mount_seal(int tree)
{
    return add_flags(tree, MOUNT_READ_ONLY, 0);
}

bool mount_is_root(int dir_fd, const char *name)
{
    struct statx info;

    return statx(dir_fd, name, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, 0, &info) == 0 &&
           (info.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}
