/* The three walks over the view. None of them depends on the size of the project. */
#include "sandbox/view-private.h"

#include "base/path.h"
#include "base/text.h"
#include "sandbox/mount.h"

#include <errno.h>
#include <fnmatch.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum { FIFO_SCAN_ENTRIES = 1000, FIFO_SCAN_FOLDERS = 32 };
enum { LOST_SCAN_ENTRIES = 10000, LOST_SCAN_DEPTH = 32 };

static bool has_own_rule(const struct view *view, const char *path)
{
    const struct path_rule *rule = policy_rule_at(view->policy, path);

    return rule && text_equal(rule->path, path);
}

static bool leads_to_rule(const struct view *view, const char *folder)
{
    VEC_EACH (rule, &view->policy->paths)
        if (path_within(folder, rule->path))
            return true;
    return false;
}

/* `closed`: the folder is itself private, and is entered only on the way to a grant. */
static int hide_private(struct view *view, DIR *dir, const char *folder, bool closed,
                        struct error *error)
{
    int result = 0;

    for (struct dirent *entry = NULL; result == 0 && (entry = next_entry(dir));) {
        struct stat info;

        if (entry->d_type == DT_LNK)
            continue;
        if (fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0) {
            if (!is_path_error(errno))
                result = error_errno(error, "cannot look at %s/%s", folder, entry->d_name);
            continue;
        }

        bool is_folder = S_ISDIR(info.st_mode);
        mode_t needed = is_folder ? S_IROTH | S_IXOTH : S_IROTH;
        bool private = closed || (info.st_mode & needed) != needed;
        if (!private && !is_folder)
            continue;

        AUTO_FREE char *path = path_join(folder, entry->d_name);
        if (has_own_rule(view, path))
            continue;
        if (private && !leads_to_rule(view, path)) {
            result = view_mask(view, is_folder ? VIEW_EMPTY_FOLDER : VIEW_CLOSED_FILE, path, error);
            strv_take(&view->private_files, TAKE(path));
            continue;
        }

        AUTO_DIR DIR *below = open_listing(dirfd(dir), entry->d_name);
        if (below)
            result = hide_private(view, below, path, private, error);
        else if (!is_path_error(errno))
            result = error_errno(error, "cannot list %s", path);
    }
    return result;
}

int view_hide_private(struct view *view, const char *folder, struct error *error)
{
    AUTO_DIR DIR *dir = open_listing(view->root, folder + 1);

    if (!dir)
        return errno == ENOENT ? 0 : error_errno(error, "cannot list %s", folder);
    return hide_private(view, dir, folder, false, error);
}

/*
 * A read-only mount does not stop a write to a FIFO. Nor can Landlock, whose right to write the
 * tmpfs extends to all that is mounted below it. So those near the top are covered.
 */
int view_hide_fifos(struct view *view, const struct path_rule *rule, struct error *error)
{
    AUTO_STRV struct strv folders = {0};
    size_t entries = 0;
    int result = 0;

    strv_add(&folders, rule->path);
    for (size_t i = 0; result == 0 && i < folders.count && entries < FIFO_SCAN_ENTRIES; i++) {
        AUTO_DIR DIR *dir = open_listing(view->root, folders.items[i] + 1);
        struct dirent *entry = NULL;

        if (!dir && !is_path_error(errno))
            result = error_errno(error, "cannot list %s", folders.items[i]);
        while (result == 0 && dir && entries++ < FIFO_SCAN_ENTRIES && (entry = next_entry(dir))) {
            if (entry->d_type == DT_DIR && folders.count < FIFO_SCAN_FOLDERS) {
                strv_take(&folders, path_join(folders.items[i], entry->d_name));
            } else if (entry->d_type == DT_FIFO) {
                AUTO_FREE char *path = path_join(folders.items[i], entry->d_name);

                result = view_mask(view, VIEW_CLOSED_FILE, path, error);
            }
        }
    }
    return result;
}

struct lost {
    const char *home;
    struct buf path;
    struct buf *first;
    size_t count, entries;
};

/* What programs keep for themselves and nobody misses. */
static bool is_disposable(const struct lost *lost, const char *name)
{
    static const char *const places[] = {"/tmp", "/var/tmp", "/dev", "/run", "/var/cache"};
    static const char *const in_home[] = {
        ".cache",
        ".npm",
        ".local/state",
        ".config/go",
        "go/pkg",
        ".*history",
        ".*hst",
        ".*-hsts",
        ".viminfo",
        ".zcompdump*",
        ".pki",
        ".nv",
        ".*/.*cache*",
        ".cargo/git",
        ".cargo/registry",
        ".config/*[Cc]hrom*",
        ".config/mimeapps.list",
        ".local/share/applications",
    };
    const char *below_home = path_below(lost->home, lost->path.data);

    for (size_t i = 0; i < COUNT(places); i++)
        if (text_equal(lost->path.data, places[i]))
            return true;
    for (size_t i = 0; below_home && i < COUNT(in_home); i++)
        if (fnmatch(in_home[i], below_home, FNM_PATHNAME) == 0)
            return true;
    /* A home folder has a walk of its own, since it may be under /tmp. */
    return (below_home && !*below_home) || text_equal(name, "__pycache__") ||
           strcasecmp(name, "cache") == 0;
}

static void find_lost(struct lost *lost, int parent, const char *name, unsigned depth)
{
    AUTO_DIR DIR *dir = depth < LOST_SCAN_DEPTH ? open_listing(parent, name) : NULL;
    size_t size = lost->path.size;
    struct dirent *entry = NULL;

    while (dir && lost->entries++ < LOST_SCAN_ENTRIES && (entry = next_entry(dir))) {
        buf_truncate(&lost->path, size);
        buf_add_text(&lost->path, "/");
        buf_add_text(&lost->path, entry->d_name);
        if ((entry->d_type != DT_DIR && entry->d_type != DT_REG) ||
            is_disposable(lost, entry->d_name) || mount_is_root(dirfd(dir), entry->d_name))
            continue;
        if (entry->d_type == DT_DIR)
            find_lost(lost, dirfd(dir), entry->d_name, depth + 1);
        else if (lost->count++ == 0)
            buf_add_text(lost->first, lost->path.data);
    }
}

static void find_lost_from(struct lost *lost, int parent, const char *name, const char *path)
{
    buf_truncate(&lost->path, 0);
    buf_add_text(&lost->path, path);
    find_lost(lost, parent, name, 0);
}

static uint64_t count_files(const struct view *view)
{
    struct statfs info;

    return fstatfs(view->root, &info) < 0 ? 0 : info.f_files - info.f_ffree;
}

void view_mark_start(struct view *view)
{
    view->files_at_start = count_files(view);
}

size_t view_lost_work(const struct view *view, struct buf *first)
{
    const char *home = view->policy->home;
    struct lost lost = {.home = home, .first = first};

    if (view->redirected.count == 0 && count_files(view) == view->files_at_start)
        return 0;
    if (home[1] && !policy_rule_at(view->policy, home))
        find_lost_from(&lost, view->root, home + 1, home);
    find_lost_from(&lost, view->root, ".", "");
    VEC_EACH (redirected, &view->redirected)
        find_lost_from(&lost, redirected->upper, ".", redirected->path);
    buf_free(&lost.path);
    return lost.count;
}
