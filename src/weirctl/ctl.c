#include "weirctl/ctl.h"

#include "base/places.h"
#include "base/text.h"

#include <errno.h>

bool ctl_is_help(const char *word)
{
    return word && (text_equal(word, "--help") || text_equal(word, "-h"));
}

const struct ctl_option *ctl_find_option(const struct ctl_option *option, const char *word)
{
    size_t size = strcspn(word, "=");

    for (; option && option->name; option++) {
        if (strlen(option->name) == size && strncmp(option->name, word, size) == 0)
            return option;
        if (size == 2 && word[0] == '-' && word[1] == option->letter)
            return option;
    }
    return NULL;
}

/* Returns the number of words used. */
static int take_option(char **args, const struct ctl_option *options, struct error *error)
{
    const struct ctl_option *option = ctl_find_option(options, args[0]);
    const char *equals = strchr(args[0], '=');

    if (ctl_is_help(args[0]))
        return CTL_HELP;
    if (!option)
        return error_set(error, EINVAL, "unknown option %s; try --help", args[0]);
    if (option->flag) {
        *option->flag = true;
        return equals ? error_set(error, EINVAL, "%s takes no value", option->name) : 1;
    }
    if (*option->value)
        return error_set(error, EINVAL, "%s can be given only once", option->name);
    *option->value = equals ? equals + 1 : args[1];
    if (!*option->value)
        return error_set(error, EINVAL, "%s needs a value; try --help", option->name);
    return equals ? 1 : 2;
}

int ctl_parse(char **args, const struct ctl_option *options, struct strv *operands, size_t least,
              size_t most, struct error *error)
{
    bool ended = false;
    size_t count = 0;

    for (int used = 1; *args; args += used) {
        used = 1;
        if (!ended && text_equal(*args, "--")) {
            ended = true;
        } else if (!ended && (*args)[0] == '-' && (*args)[1]) {
            used = take_option(args, options, error);
            if (used < 0)
                return used;
        } else if (count++ < most) {
            strv_add(operands, *args);
        } else {
            return error_set(error, EINVAL, "unexpected argument \"%s\"; try --help", *args);
        }
    }
    return count < least ? error_set(error, EINVAL, "an argument is missing; try --help") : 0;
}

int ctl_state(char **state, struct error *error)
{
    const char *inside = getenv("WEIR_RUN");

    if (inside && *inside)
        return error_set(error, EPERM,
                         "this is inside weir's sandbox (WEIR_RUN=%s), from where runs and marks "
                         "can be neither seen nor changed; use weirctl in a terminal outside it",
                         inside);

    AUTO_FREE char *path = place_state();
    if (!path)
        return error_set(error, ENOENT, "there is no home folder: set HOME or XDG_STATE_HOME");

    char *real = realpath(path, NULL);
    *state = real ? real : TAKE(path);
    return 0;
}

static int find_run(struct run *run, const char *name, bool live_only, struct error *error)
{
    AUTO_FREE char *state = NULL;
    int result = ctl_state(&state, error);

    if (result < 0)
        return result;
    if (name)
        return run_find(run, state, name, error);

    AUTO_FREE char *directory = realpath(".", NULL);
    if (!directory)
        return error_errno(error, "cannot find the working directory");
    return run_find_latest(run, state, directory, live_only, error);
}

int ctl_find_run(struct run *run, const char *name, struct error *error)
{
    return find_run(run, name, false, error);
}

int ctl_find_live_run(struct run *run, const char *name, struct error *error)
{
    int result = find_run(run, name, true, error);

    if (result == 0 && !run_is_live(run)) {
        result = error_set(error, ESRCH, "run %s has ended", run->id);
        run_close(run);
    }
    return result;
}

void ctl_tell_other_changes(const struct run *run)
{
    AUTO_FREE char *state = NULL;
    AUTO_FREE char *directory = realpath(".", NULL);
    AUTO_RUN struct run other = RUN_NONE;
    struct error error;

    if (directory && ctl_state(&state, &error) == 0 &&
        run_find_changed(&other, state, directory, &error) == 0 && !text_equal(other.id, run->id))
        say("an earlier run from here has changes; see: weirctl diff %s", other.id);
}
