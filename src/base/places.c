#include "base/places.h"

#include "base/fd.h"
#include "base/path.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>

char *place_home(void)
{
    const char *home = getenv("HOME");

    if (!home || *home != '/') {
        const struct passwd *account = getpwuid(getuid());
        home = account ? account->pw_dir : NULL;
    }
    return home && *home == '/' ? xstrdup(home) : NULL;
}

/* The XDG specification says to ignore a relative value. */
static char *xdg_place(const char *variable, const char *under_home)
{
    const char *base = getenv(variable);

    if (base && *base == '/')
        return path_join(base, "weir");

    AUTO_FREE char *home = place_home();
    return home ? path_join(home, under_home) : NULL;
}

char *place_state(void)
{
    return xdg_place("XDG_STATE_HOME", ".local/state/weir");
}

char *place_config(void)
{
    return xdg_place("XDG_CONFIG_HOME", ".config/weir");
}

int place_make_state(char **path, struct error *error)
{
    AUTO_FREE char *state = place_state();

    if (!state)
        return error_set(error, ENOENT, "there is no home folder: set HOME or XDG_STATE_HOME");

    int result = make_dirs(AT_FDCWD, state, 0700);
    char *real = result < 0 ? NULL : realpath(state, NULL);
    if (!real) {
        result = result < 0 ? -result : errno;
        return error_set(error, result,
                         "cannot make the state folder %s: %s; set XDG_STATE_HOME to a folder "
                         "that you can write",
                         state, strerror(result));
    }
    *path = real;
    return 0;
}

const char *place_own_program(void)
{
    static char path[PATH_MAX];

    if (!*path && readlink("/proc/self/exe", path, sizeof path - 1) <= 0)
        return NULL;
    return path;
}

char *place_own_folder(void)
{
    const char *program = place_own_program();

    return program ? path_parent(program) : NULL;
}

char *place_installed(const char *name, const char *installed)
{
    AUTO_FREE char *own = place_own_folder();
    AUTO_FREE char *prefix = path_parent(BINDIR);
    const char *relative = path_below(prefix, installed);

    if (own) {
        AUTO_FREE char *stamp = path_join(own, "config.status");
        AUTO_FREE char *beside = path_join(own, name);
        AUTO_FREE char *own_prefix = path_parent(own);
        AUTO_FREE char *moved = relative ? xformat("%s/%s/%s", own_prefix, relative, name) : NULL;

        if (access(stamp, F_OK) == 0 && access(beside, F_OK) == 0)
            return TAKE(beside);
        if (moved && strcmp(path_name(own), path_name(BINDIR)) == 0 && access(moved, F_OK) == 0)
            return TAKE(moved);
    }
    return path_join(installed, name);
}

char *place_profiles(void)
{
    return place_installed("profiles", PKGDATADIR);
}
