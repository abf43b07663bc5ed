#include "state/runs.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "state/start.h"

#include <errno.h>
#include <stdio.h>

static bool is_id(const char *name)
{
    size_t size = strspn(name, "0123456789abcdef-");

    return size > 0 && size < RUN_ID_SIZE && !name[size];
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int list_ids(const char *state, const char *folder, struct strv *ids, struct error *error)
{
    AUTO_FREE char *path = path_join(state, folder);
    AUTO_DIR DIR *dir = opendir(path);

    if (!dir)
        return errno == ENOENT ? 0 : error_errno(error, "cannot list %s", path);
    for (;;) {
        errno = 0;
        const struct dirent *entry = next_entry(dir);
        if (!entry)
            break;
        if (is_id(entry->d_name))
            strv_add(ids, entry->d_name);
    }
    if (errno)
        return error_errno(error, "cannot list %s", path);
    if (ids->count > 0)
        qsort((void *)ids->items, ids->count, sizeof *ids->items, compare_ids);
    return 0;
}

int runs_list(const char *state, struct strv *ids, struct error *error)
{
    return list_ids(state, RUNS_FOLDER, ids, error);
}

int runs_list_live(const char *state, struct strv *ids, struct error *error)
{
    AUTO_STRV struct strv listed = {0};
    int result = list_ids(state, RUNS_LIVE_FOLDER, &listed, error);

    if (result < 0)
        return result;
    VEC_EACH (id, &listed) {
        AUTO_RUN struct run run = RUN_NONE;

        result = run_open(&run, state, *id, error);
        if (result < 0 && result != -ENOENT)
            return result;
        if (result == 0 && run_is_live(&run)) {
            strv_add(ids, *id);
            continue;
        }
        /* It was killed before it could take its name off the list. */
        AUTO_FREE char *entry = xformat("%s/" RUNS_LIVE_FOLDER "/%s", state, *id);
        (void)unlink(entry);
    }
    return 0;
}

int run_open(struct run *run, const char *state, const char *id, struct error *error)
{
    if (!is_id(id))
        return error_set(error, ENOENT, "%s is not the id of a run", id);

    AUTO_FREE char *path = xformat("%s/" RUNS_FOLDER "/%s", state, id);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return error_errno(error, "cannot open %s", path);
    *run = (struct run){.path = TAKE(path), .fd = fd};
    snprintf(run->id, sizeof run->id, "%s", id);
    return 0;
}

int run_find(struct run *run, const char *state, const char *prefix, struct error *error)
{
    AUTO_STRV struct strv ids = {0};
    const char *found = NULL;
    int result = runs_list(state, &ids, error);

    if (result < 0)
        return result;
    VEC_EACH (id, &ids) {
        if (!*prefix || !text_after(*id, prefix))
            continue;
        if (found)
            return error_set(error, EINVAL, "more than one run starts with %s, such as %s and %s",
                             prefix, found, *id);
        found = *id;
    }
    if (!found)
        return error_set(error, ENOENT, "there is no run \"%s\"; `weirctl runs` lists them",
                         prefix);
    return run_open(run, state, found, error);
}

static int find_latest(struct run *run, const char *state, const char *directory, bool live_only,
                       bool changed_only, struct error *error)
{
    AUTO_STRV struct strv ids = {0};
    int result = live_only ? runs_list_live(state, &ids, error) : runs_list(state, &ids, error);

    if (result < 0)
        return result;
    for (size_t i = ids.count; i-- > 0;) {
        AUTO_RUN struct run candidate = RUN_NONE;
        AUTO_START struct run_start start = {0};

        if (run_open(&candidate, state, ids.items[i], error) < 0 ||
            (changed_only && !run_has_changes(&candidate)))
            continue;
        result = run_start_read(&start, &candidate, error);
        if (result == -EPROTONOSUPPORT)
            return result; /* it may be the one, and an older run would be the wrong answer */
        if (result == 0 && text_equal(start.directory, directory)) {
            *run = candidate;
            candidate = RUN_NONE;
            return 0;
        }
    }
    return error_set(error, ENOENT, "no %srun was started in %s; name one from `weirctl runs`",
                     live_only ? "live " : "", directory);
}

int run_find_latest(struct run *run, const char *state, const char *directory, bool live_only,
                    struct error *error)
{
    return find_latest(run, state, directory, live_only, false, error);
}

int run_find_changed(struct run *run, const char *state, const char *directory, struct error *error)
{
    return find_latest(run, state, directory, false, true, error);
}

bool run_is_live(const struct run *run)
{
    return run_folder_is_locked(run->fd, ".");
}

bool run_has_changes(const struct run *run)
{
    AUTO_DIR DIR *dir = open_listing(run->fd, RUN_REVIEW_FOLDER);

    return dir ? next_entry(dir) != NULL : errno != ENOENT;
}
