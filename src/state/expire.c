#include "state/expire.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "state/review.h"
#include "state/runs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#define DAY_S (24L * 60 * 60)
#define STARTING_S 60
#define TALLY_FILE "expiry"
#define LAUNCHES_PER_SWEEP 64
#define STEPS_PER_SWEEP 512

/*
 * What a sandbox left in a run's folder may be of any depth and have any modes. So removal never
 * descends more than one level: a deeper folder is moved up to the top, and dealt with there.
 */
struct removal {
    int top;
    size_t *steps;
    unsigned moved;
};

/* -ENOTEMPTY for a folder with contents, which its owner can now enter. -EAGAIN: out of steps. */
static int remove_entry(struct removal *removal, int dir_fd, const char *name)
{
    if (*removal->steps == 0)
        return -EAGAIN;
    --*removal->steps;
    if (unlinkat(dir_fd, name, 0) == 0 ||
        (errno == EISDIR && unlinkat(dir_fd, name, AT_REMOVEDIR) == 0))
        return 0;
    if (errno != ENOTEMPTY)
        return errno == ENOENT ? 0 : -errno;
    return fchmodat(dir_fd, name, 0700, 0) < 0 ? -errno : -ENOTEMPTY;
}

static int move_up(struct removal *removal, int dir_fd, const char *name)
{
    for (;;) {
        char new_name[32];

        snprintf(new_name, sizeof new_name, "expired-%u", removal->moved++);
        if (faccessat(removal->top, new_name, F_OK, 0) < 0)
            return renameat(dir_fd, name, removal->top, new_name) < 0 ? -errno : 0;
    }
}

static int empty_folder(struct removal *removal, const char *name)
{
    AUTO_DIR DIR *dir = open_listing(removal->top, name);
    int result = dir ? 0 : -errno;

    for (const struct dirent *entry = NULL; dir && result == 0 && (entry = next_entry(dir));) {
        result = remove_entry(removal, dirfd(dir), entry->d_name);
        if (result == -ENOTEMPTY)
            result = move_up(removal, dirfd(dir), entry->d_name);
    }
    return result;
}

/* The log goes last: if the steps run out, its age is what makes the run due again. */
static int remove_run(const struct run *run, size_t *steps)
{
    struct removal removal = {.top = run->fd};
    AUTO_DIR DIR *dir = open_listing(run->fd, ".");

    if (!dir)
        return -errno;
    removal.steps = steps;
    for (bool again = true; again; rewinddir(dir)) {
        again = false;
        for (const struct dirent *entry = NULL; (entry = next_entry(dir));) {
            if (text_equal(entry->d_name, RUN_AUDIT_FILE))
                continue;

            int result = remove_entry(&removal, run->fd, entry->d_name);
            if (result == -ENOTEMPTY) {
                again = true;
                result = empty_folder(&removal, entry->d_name);
            }
            if (result < 0)
                return result;
        }
    }

    int result = remove_entry(&removal, run->fd, RUN_AUDIT_FILE);
    return result == 0 && rmdir(run->path) < 0 ? -errno : result;
}

/* A folder that is new and has no log may be that of a run which has yet to lock it. */
static bool is_due(const char *state, const char *id, bool surplus, int64_t max_age_s)
{
    AUTO_FREE char *folder = xformat("%s/" RUNS_FOLDER "/%s", state, id);
    AUTO_FREE char *log = path_join(folder, RUN_AUDIT_FILE);
    struct stat info;
    bool has_log = stat(log, &info) == 0;

    if (!has_log && stat(folder, &info) < 0)
        return false;

    int64_t age = time(NULL) - info.st_mtime;
    return (has_log || age >= STARTING_S) && (surplus || age >= max_age_s);
}

/*
 * A run that was killed has not listed its changes, and may have none. Only then is the store read,
 * or each sweep would read those of all the runs that wait for review.
 */
static bool keeps_changes(const struct run *run)
{
    return run_has_changes(run) &&
           (faccessat(run->fd, RUN_REVIEW_FOLDER "/changes", F_OK, 0) == 0 ||
            review_finish(run) > 0);
}

static int expire_run(const char *state, const char *id, size_t *steps,
                      struct expiry_result *result, struct error *error)
{
    AUTO_RUN struct run run = RUN_NONE;
    int status = run_open(&run, state, id, error);

    if (status < 0)
        return status == -ENOENT ? 0 : status;
    if (run_is_live(&run)) {
        result->live++;
        return 0;
    }
    if (keeps_changes(&run)) {
        result->with_changes++;
        return 0;
    }
    status = remove_run(&run, steps);
    result->removed += status == 0;
    result->unfinished = status == -EAGAIN;
    if (status == 0 || status == -EAGAIN || status == -ENOENT) /* another sweep was faster */
        return 0;
    return error_set(error, -status, "cannot remove %s: %s", run.path, strerror(-status));
}

int runs_expire(const char *state, const struct expiry *rule, struct expiry_result *result,
                struct error *error)
{
    AUTO_STRV struct strv ids = {0};
    AUTO_STRV struct strv live = {0};
    size_t steps = rule->max_steps;
    struct error later;
    int status = runs_list(state, &ids, error);

    *result = (struct expiry_result){0};
    for (size_t i = 0; i < ids.count && !result->unfinished; i++) {
        if (!is_due(state, ids.items[i], ids.count - i > rule->max_runs, rule->max_age_s))
            continue;

        int outcome = expire_run(state, ids.items[i], &steps, result, status < 0 ? &later : error);
        status = status < 0 ? status : outcome;
    }
    (void)runs_list_live(state, &live, &later); /* which drops the names of killed runs */
    return status;
}

/* Each launch adds a byte to a file. A sweep is due on each day's first launch, and every 64th. */
void run_expire(const char *state)
{
    static const struct expiry rule = {EXPIRY_DAYS * DAY_S, EXPIRY_RUNS, STEPS_PER_SWEEP};
    AUTO_FREE char *path = path_join(state, TALLY_FILE);
    AUTO_FD int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct expiry_result result;
    struct error error;
    struct stat tally;

    if (fd < 0 || fstat(fd, &tally) < 0)
        return;
    if (tally.st_size < LAUNCHES_PER_SWEEP && tally.st_mtime / DAY_S == time(NULL) / DAY_S &&
        write(fd, ".", 1) == 1)
        return;

    /* The tally is reset first, so that launches at the same moment do not all sweep. */
    if (ftruncate(fd, 0) < 0)
        return;
    (void)runs_expire(state, &rule, &result, &error); /* `weirctl clean` reports what fails */
    if (result.unfinished && ftruncate(fd, LAUNCHES_PER_SWEEP) < 0)
        return; /* the next regular sweep goes on with it */
}
