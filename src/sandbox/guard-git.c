/*
 * Git makes repositories, submodules and worktrees as it works, so no list of paths covers them.
 * Each round follows what the host's git would follow, from each checkout: `.git`, the folders
 * under modules/ and worktrees/, and the gitlinks in the index. Whatever a rule covers is passed
 * over; the rest is judged by its contents.
 */
#include "sandbox/guard-private.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/git-files.h"
#include "policy/git.h"
#include "state/review-changes.h"

#include <errno.h>

static void check_folder(struct guard *guard, const char *folder, unsigned depth);

void guard_git_add_checkout(struct guard *guard, const char *path, const char *folder)
{
    if (table_get(&guard->checkout_paths, path) || (!folder && !guard_is_exposed(guard, path)))
        return;
    path = pool_keep(&guard->pool, xstrdup(path));
    table_put(&guard->checkout_paths, path, guard);
    VEC_PUSH(&guard->checkouts, (struct guard_checkout){.path = path, .folder = folder});
}

void guard_git_init(struct guard *guard)
{
    VEC_EACH (checkout, &guard->policy->git.checkouts)
        guard_git_add_checkout(guard, checkout->path, checkout->folder);
}

bool guard_git_owns(const struct guard *guard, const struct path_rule *rule)
{
    static const char *const names[] = {"config", "config.worktree", "commondir", "hooks"};
    const char *path = rule->path;
    AUTO_FREE char *folder = path_parent(path);
    AUTO_FREE char *top = path_parent(folder);
    bool is_git = strv_has(&guard->policy->git.folders, folder) ||
                  (text_equal(path_name(folder), ".git") && table_get(&guard->checkout_paths, top));

    for (size_t i = 0; is_git && i < COUNT(names); i++)
        if (text_equal(path_name(path), names[i]))
            return true;
    return git_is_own_rule(rule) && text_equal(path_name(path), ".git");
}

/* What is at `name`, if it is for the guard to judge. A new symlink is moved aside. */
static struct stat look(struct guard *guard, const char *folder, const char *name, char **path)
{
    *path = path_join(folder, name);
    return guard_is_exposed(guard, *path) ? guard_reach(guard, *path, true) : (struct stat){0};
}

/* With a second hard link, a later run could rewrite a file that it is kept from. */
static char *read_pointer(struct guard *guard, const char *path, const char *prefix)
{
    AUTO_BUF struct buf text = {0};

    if (guard_stat(guard, path).st_nlink != 1 ||
        guard_read(guard, path, GIT_POINTER_MAX_SIZE, &text) < 0)
        return NULL;
    return git_pointer(&text, prefix);
}

/* Git creates a pointer file and then fills it. */
static bool is_unfinished(const struct guard *guard, struct stat status)
{
    return !guard->last && S_ISREG(status.st_mode) && status.st_size == 0;
}

static void check_hooks(struct guard *guard, const char *folder)
{
    AUTO_STRV struct strv names = {0};
    AUTO_FREE char *hooks = NULL;

    if (!S_ISDIR(look(guard, folder, "hooks", &hooks).st_mode))
        return;
    guard_watch(guard, hooks, false);
    if (!guard_list(guard, hooks, &names))
        return;
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = path_join(hooks, *name);

        if (!git_hook_is_sample(*name) && guard_is_exposed(guard, path))
            guard_move_aside(guard, path, hooks);
    }
}

/* The git folder of which `folder` is a linked worktree's part, or NULL. */
static const char *common_folder(struct guard *guard, const char *folder)
{
    AUTO_FREE char *parent = path_parent(folder);
    AUTO_FREE char *common = path_parent(parent);

    return text_equal(path_name(parent), "worktrees") ? table_get(&guard->git_folders, common)
                                                      : NULL;
}

static void check_worktree_files(struct guard *guard, const char *folder)
{
    AUTO_FREE char *path = NULL;
    struct stat status = look(guard, folder, "commondir", &path);
    bool is_worktree = common_folder(guard, folder) != NULL;

    if (status.st_mode && !is_unfinished(guard, status)) {
        AUTO_FREE char *common = read_pointer(guard, path, "");

        if (!is_worktree || !common || !text_equal(common, GIT_COMMON_POINTER))
            guard_move_aside(guard, path, path);
    }

    AUTO_FREE char *back_path = path_join(folder, "gitdir");
    bool is_new = is_worktree && time_ns(guard_stat(guard, back_path).st_ctim) >= guard->started;
    AUTO_FREE char *back = is_new ? read_pointer(guard, back_path, "") : NULL;
    AUTO_FREE char *dot_git = back ? git_resolve(folder, back) : NULL;
    if (dot_git) {
        AUTO_FREE char *top = path_parent(dot_git);

        guard_git_add_checkout(guard, top, NULL);
    }
}

/* Git inside may be running these steps, so they are looked at only when it is dead. */
static void check_steps(struct guard *guard, const char *folder)
{
    for (const char *const *name = git_step_files; *name && guard->last; name++) {
        AUTO_BUF struct buf text = {0};
        AUTO_FREE char *path = NULL;
        struct stat status = look(guard, folder, *name, &path);
        AUTO_FREE char *parent = path_parent(path);

        if (!status.st_mode || (time_ns(status.st_ctim) < guard->started &&
                                time_ns(guard_stat(guard, parent).st_ctim) < guard->started))
            continue;
        if (guard_read(guard, path, GIT_CONFIG_MAX_SIZE, &text) < 0 ||
            git_steps_run_program(*name, &text))
            guard_move_aside(guard, path, path);
    }
}

/* A submodule's name may hold slashes: its git folder is the first one down with a HEAD. */
static void check_below(struct guard *guard, const char *parent, const char *name, unsigned depth,
                        bool is_top)
{
    AUTO_STRV struct strv names = {0};
    AUTO_FREE char *path = NULL;

    if (!S_ISDIR(look(guard, parent, name, &path).st_mode))
        return;
    if (depth > GIT_MAX_DEPTH) {
        guard_move_aside(guard, path, path);
        return;
    }
    guard_watch(guard, path, false);

    AUTO_FREE char *head = path_join(path, "HEAD");
    if (!is_top && (common_folder(guard, path) || guard_stat(guard, head).st_mode))
        check_folder(guard, path, depth);
    else if (guard_list(guard, path, &names))
        VEC_EACH (child, &names)
            check_below(guard, path, *child, depth + 1, false);
}

static void check_folder(struct guard *guard, const char *folder, unsigned depth)
{
    static const char *const configs[] = {"config", "config.worktree"};

    if (table_get(&guard->git_folders, folder) || !guard_is_exposed(guard, folder) ||
        !guard_step(guard, folder) || !S_ISDIR(guard_reach(guard, folder, true).st_mode))
        return;

    char *kept = pool_keep(&guard->round, xstrdup(folder));
    table_put(&guard->git_folders, kept, kept);
    guard_watch(guard, folder, true);
    for (size_t i = 0; i < COUNT(configs); i++) {
        AUTO_FREE char *path = NULL;
        mode_t mode = look(guard, folder, configs[i], &path).st_mode;

        if (mode && !S_ISDIR(mode))
            guard_config_filter(guard, path);
    }
    check_hooks(guard, folder);
    check_worktree_files(guard, folder);
    check_steps(guard, folder);
    check_below(guard, folder, "modules", depth + 1, true);
    check_below(guard, folder, "worktrees", depth + 1, true);
}

static bool is_in_guarded_folder(const struct guard *guard, const char *path)
{
    static const char *const places[] = {"/modules/", "/worktrees/"};

    for (size_t i = 0; i < COUNT(places); i++)
        for (const char *at = path; (at = strstr(at, places[i])); at++) {
            AUTO_FREE char *folder = xstrndup(path, at - path);

            if (table_get(&guard->git_folders, folder))
                return guard_is_exposed(guard, path);
        }
    return false;
}

/* The git folder that the host's git would use in this checkout, or NULL. */
static char *check_dot_git(struct guard *guard, const struct guard_checkout *checkout)
{
    AUTO_FREE char *path = NULL;
    struct stat status = look(guard, checkout->path, ".git", &path);

    if (S_ISDIR(status.st_mode))
        return TAKE(path);
    if (!status.st_mode)
        return checkout->folder ? xstrdup(checkout->folder) : NULL;
    guard_watch(guard, checkout->path, true);
    if (is_unfinished(guard, guard_stat(guard, path)))
        return NULL;

    AUTO_FREE char *target = read_pointer(guard, path, "gitdir: ");
    AUTO_FREE char *folder = target ? git_resolve(checkout->path, target) : NULL;
    if (folder && is_in_guarded_folder(guard, folder))
        return TAKE(folder);
    guard_move_aside(guard, path, path);
    return NULL;
}

/* Where `.git` is missing or damaged, git takes the checkout itself for a git folder if it can. */
static bool looks_bare(const struct guard *guard, const char *top)
{
    static const char *const names[] = {"HEAD", "commondir", "objects", "refs"};
    bool has[COUNT(names)] = {false};

    for (size_t i = 0; i < COUNT(names) && (i == 0 || has[0]); i++) {
        AUTO_FREE char *path = path_join(top, names[i]);

        has[i] = guard_stat(guard, path).st_mode != 0;
    }
    return has[1] || (has[2] && has[3]);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           time_ns(a->st_ctim) == time_ns(b->st_ctim);
}

/* A split index keeps most entries in a second file, which can change on its own. */
static bool has_shared_index(struct guard *guard, const char *folder)
{
    AUTO_STRV struct strv names = {0};

    guard_list(guard, folder, &names);
    VEC_EACH (name, &names)
        if (text_after(*name, "sharedindex."))
            return true;
    return false;
}

static void check_index(struct guard *guard, size_t number, const char *folder)
{
    struct guard_checkout *checkout = &guard->checkouts.items[number];
    const char *top = checkout->path;
    AUTO_GIT_INDEX struct git_index index = {0};
    AUTO_FREE char *path = NULL;
    struct stat status = look(guard, folder, "index", &path);
    bool is_old = checkout->folder && text_equal(checkout->folder, folder) &&
                  time_ns(status.st_ctim) < guard->started;

    if (!status.st_mode || (guard->last ? is_old && !has_shared_index(guard, folder)
                                        : is_old || is_same_file(&status, &checkout->indexed)))
        return;
    checkout->indexed = status;
    if (!git_index_read(&index, folder, common_folder(guard, folder) ?: folder, guard_read,
                        guard) &&
        guard->last)
        guard_move_aside(guard, path, path);
    VEC_EACH (gitlink, &index.gitlinks) {
        AUTO_FREE char *below = path_join(top, *gitlink);

        if (guard_step(guard, top))
            guard_git_add_checkout(guard, below, NULL);
    }
}

static void check_checkout(struct guard *guard, size_t number)
{
    struct guard_checkout checkout = guard->checkouts.items[number];
    bool exposed = guard_is_exposed(guard, checkout.path);

    /* A symlink in the place of a submodule is the project's own, and git does not follow it. */
    if (exposed && !S_ISDIR(guard_reach(guard, checkout.path, false).st_mode))
        return;

    AUTO_FREE char *folder = check_dot_git(guard, &checkout);
    if (folder) {
        check_folder(guard, folder, 0);
        check_index(guard, number, folder);
    }
    if (exposed && looks_bare(guard, checkout.path)) {
        check_folder(guard, checkout.path, 0);
        check_index(guard, number, checkout.path);
    }
}

void guard_git_check(struct guard *guard)
{
    VEC_EACH (folder, &guard->policy->git.folders)
        check_folder(guard, *folder, 0);
    for (size_t i = 0; i < guard->checkouts.count; i++)
        if (guard_step(guard, guard->checkouts.items[i].path))
            check_checkout(guard, i);
}
