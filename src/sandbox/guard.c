/*
 * The guard works in rounds. A round looks at every guarded path, whatever woke it, and asks
 * dnotify for one signal from each folder on the way. Rounds are spaced by how long they take, so
 * however busy the project is, they cost about 2% of a processor. The first comes after the
 * command has started, and the last, which trusts nothing that earlier ones saw, after it is dead.
 */
#include "sandbox/guard-private.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/git-files.h"
#include "sandbox/mount.h"
#include "state/review-changes.h"
#include "state/review-tree.h"

#include <errno.h>

enum {
    MIN_GAP_MS = 10,
    MAX_GAP_MS = 500,
    GAP_PER_ROUND = 50,
    TICK_MS = 1000,
    UNWATCHED_TICK_MS = 100,
    REPLACEMENT_MS = 1000, /* an editor may take this long between removing and writing a file */
    CLOCK_SLACK_NS = 20000000,
};

/* The grant that a `hide` or `protect` rule is an exception to, if it needs guarding there. */
static const struct path_rule *enclosing_grant(const struct policy *policy,
                                               const struct path_rule *rule)
{
    const struct path_rule *grant = policy_rule_above(policy, rule->path);

    if (rule->access == ACCESS_PROTECT)
        return grant && grant->access == ACCESS_WRITE ? grant : NULL;
    if (rule->access != ACCESS_HIDE)
        return NULL;
    while (grant && grant->access == ACCESS_PROTECT && policy_rule_above(policy, grant->path) &&
           access_shows_host(policy_rule_above(policy, grant->path)->access))
        grant = policy_rule_above(policy, grant->path);
    return grant && access_shows_host(grant->access) ? grant : NULL;
}

static int add_root(struct guard *guard, const struct path_rule *grant, struct error *error)
{
    VEC_EACH (root, &guard->roots)
        if (root->rule == grant)
            return 0;
    if (!S_ISDIR(grant->type))
        return 0;

    int fd = open_direct(AT_FDCWD, grant->path, O_PATH | O_DIRECTORY);
    if (fd < 0)
        return error_errno(error, "cannot open %s", grant->path);
    /* From a folder moved into the store, ".." would lead a process around the state folder. */
    VEC_PUSH(&guard->roots,
             (struct guard_root){
                 .rule = grant, .fd = fd, .must_hold = path_within(grant->path, guard->run.path)});
    VEC_PUSH(&guard->fds, fd);
    return 0;
}

static void add_rule(struct guard *guard, const struct path_rule *rule,
                     const struct path_rule *grant)
{
    struct guard_rule entry = {.rule = rule, .copy = {.fd = -1, .aside = -1}};
    bool never_made =
        rule->access == ACCESS_PROTECT || (rule->origin.layer == LAYER_IMPLIED && !rule->labelled);

    entry.forbidden = !rule->type && never_made && grant->access == ACCESS_WRITE;
    VEC_EACH (root, &guard->roots)
        if (root->rule == grant)
            entry.root = root;
    if (entry.root)
        VEC_PUSH(&guard->rules, entry);
}

/* Under `review` nothing is moved. `weirctl apply` needs to know what would have been. */
static int describe_review(const struct guard *guard, struct error *error)
{
    const struct policy *policy = guard->policy;
    AUTO_STRV struct strv protected = {0};
    bool any = false;

    VEC_EACH (rule, &policy->paths)
        any |= rule->access == ACCESS_REVIEW;
    if (!any)
        return 0;
    VEC_EACH (rule, &policy->paths)
        if ((rule->access == ACCESS_PROTECT || rule->access == ACCESS_HIDE) &&
            !(rule->git_config && git_path_is_internal(rule->path)) &&
            !guard_git_owns(guard, rule->path))
            strv_add(&protected, rule->path);
    return review_set_rules(&guard->run, policy->levels.items[policy->level], &protected, error);
}

int guard_new(struct guard **guard, const struct policy *policy, const struct run *run,
              struct error *error)
{
    struct guard *new = xalloc(sizeof *new);
    struct timespec now;
    int result = 0;

    clock_gettime(CLOCK_REALTIME, &now);
    *new = (struct guard){.policy = policy, .run = *run};
    new->started = review_time(now) - CLOCK_SLACK_NS;
    VEC_PUSH(&new->fds, run->fd);
    VEC_EACH (rule, &policy->paths) {
        const struct path_rule *grant =
            rule->access == ACCESS_WRITE ? rule : enclosing_grant(policy, rule);

        if (grant && result == 0)
            result = add_root(new, grant, error);
    }
    VEC_EACH (rule, &policy->paths) {
        const struct path_rule *grant = enclosing_grant(policy, rule);

        if (grant)
            add_rule(new, rule, grant);
    }
    guard_git_init(new);
    if (result < 0 || (result = describe_review(new, error)) < 0) {
        guard_free(new);
        return result;
    }
    *guard = new;
    return 0;
}

const int *guard_fds(const struct guard *guard, size_t *count)
{
    *count = guard->fds.count;
    return guard->fds.items;
}

void guard_free(struct guard *guard)
{
    if (!guard)
        return;
    VEC_EACH (root, &guard->roots)
        close_fd(&root->fd);
    VEC_EACH (watch, &guard->watches)
        close_fd(watch);
    VEC_EACH (rule, &guard->rules) {
        close_fd(&rule->copy.fd);
        close_fd(&rule->copy.aside);
        buf_free(&rule->copy.base);
        buf_free(&rule->copy.seen);
    }
    VEC_FREE(&guard->roots);
    VEC_FREE(&guard->rules);
    VEC_FREE(&guard->fds);
    VEC_FREE(&guard->held);
    VEC_FREE(&guard->checkouts);
    VEC_FREE(&guard->watches);
    table_free(&guard->checkout_paths);
    pool_free(&guard->pool);
    free(guard);
}

/* When the host replaces a folder, the mount that kept it from being renamed goes with it. */
static void pin_folders(struct guard *guard, const struct guard_rule *rule)
{
    const char *path = rule->rule->path;

    for (const char *slash = path_below(rule->root->rule->path, path);
         (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *folder = xstrndup(path, slash - path);
        AUTO_FD int fd = open_direct(AT_FDCWD, folder, O_PATH | O_DIRECTORY);

        if (fd >= 0 && !mount_is_root(fd, "") && mount_bind(fd, fd, 0) < 0 && errno != ENOENT)
            guard_fail(guard, -errno, "cannot keep %s in its place", folder);
    }
}

static void cover(struct guard *guard, struct guard_rule *rule)
{
    const struct guard_root *root = rule->root;
    struct error error;
    struct stat inside;

    /* Covering goes by the path inside, and the tmpfs above a grant can be rearranged. */
    if (tree_stat(AT_FDCWD, root->rule->path, &inside) < 0 ||
        !file_id_equal((struct file_id){inside.st_dev, inside.st_ino}, root->inside)) {
        guard_fail(guard, -ESTALE, "%s has been moved, so %s cannot be guarded", root->rule->path,
                   rule->rule->path);
        return;
    }
    if (rule->rule->pin && root->rule->access == ACCESS_WRITE)
        pin_folders(guard, rule);
    if (rule->rule->git_config && guard_config_cover(guard, rule))
        return;
    if (view_cover(guard->view, rule->rule, &error) < 0 && error.code != ENOENT &&
        !guard->failure.code)
        guard->failure = error;
}

/* Only the host can remove what is covered. Unless it soon puts it back, the place is forbidden. */
static void check_rule(struct guard *guard, struct guard_rule *rule)
{
    bool is_protect = rule->rule->access == ACCESS_PROTECT;
    int64_t now = steady_ms();

    if (is_protect && rule->absent_since && now - rule->absent_since > REPLACEMENT_MS)
        rule->forbidden = true;
    if (rule->forbidden) {
        if (!guard_git_owns(guard, rule->rule->path))
            guard_sweep(guard, rule);
    } else if (guard->last && !rule->rule->git_config) {
        return;
    } else if (guard_reach(guard, rule->rule->path, false).st_mode) {
        rule->absent_since = 0;
        if (!guard->last)
            cover(guard, rule);
        if (rule->copy.folder)
            guard_config_exchange(guard, rule);
    } else if (!rule->absent_since) {
        rule->absent_since = now;
    }
}

static int outcome(struct guard *guard, struct error *error)
{
    int result = -guard->failure.code;

    if (result < 0)
        *error = guard->failure;
    guard->failure.code = 0;
    return result;
}

static void run_round(struct guard *guard)
{
    VEC_EACH (watch, &guard->watches)
        close_fd(watch);
    guard->watches.count = guard->steps = 0;
    guard->unwatched = guard->retry = false;
    VEC_EACH (rule, &guard->rules)
        check_rule(guard, rule);
    guard_git_check(guard);
    table_free(&guard->watched);
    table_free(&guard->git_folders);
    pool_free(&guard->round);
}

int guard_start(struct guard *guard, struct view *view, guard_report *report, void *context,
                struct error *error)
{
    guard->view = view;
    guard->report = report;
    guard->context = context;
    VEC_EACH (root, &guard->roots) {
        struct stat inside = {0};

        (void)stat(root->rule->path, &inside); /* if it is not there, cover() says so */
        root->inside = (struct file_id){inside.st_dev, inside.st_ino};
    }
    VEC_EACH (rule, &guard->rules)
        if (rule->rule->git_config && rule->rule->type)
            cover(guard, rule);
    guard->earliest_ms = guard->next_ms = steady_ms() + MIN_GAP_MS;
    return outcome(guard, error);
}

int guard_check(struct guard *guard, struct error *error)
{
    if (steady_ms() < guard->earliest_ms) {
        guard->next_ms = guard->earliest_ms;
        return 0;
    }

    clock_t before = clock();
    run_round(guard);

    int64_t gap = (int64_t)(clock() - before) * GAP_PER_ROUND * 1000 / CLOCKS_PER_SEC;
    int64_t tick = guard->retry ? 0 : guard->unwatched ? UNWATCHED_TICK_MS : TICK_MS;
    int64_t now = steady_ms();
    gap = gap < MIN_GAP_MS ? MIN_GAP_MS : gap > MAX_GAP_MS ? MAX_GAP_MS : gap;
    guard->earliest_ms = now + gap;
    guard->next_ms = now + (gap > tick ? gap : tick);
    return outcome(guard, error);
}

int guard_timeout_ms(const struct guard *guard)
{
    int64_t left = guard->next_ms - steady_ms();

    return guard->roots.count == 0 ? -1 : left > 0 ? (int)left : 0;
}

int guard_finish(struct guard *guard, struct error *error)
{
    if (!guard->view)
        return 0;
    guard->last = true;
    run_round(guard);
    guard_collect(guard);
    return outcome(guard, error);
}
