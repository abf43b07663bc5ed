/*
 * Covers what no rule names and a read-only mount leaves open: root's private files, and FIFOs.
 * Neither walk depends on the size of the project.
 */
#include "sandbox/view-private.h"

#include "base/path.h"
#include "base/text.h"

#include <errno.h>
#include <sys/stat.h>

enum { FIFO_SCAN_ENTRIES = 1000, FIFO_SCAN_FOLDERS = 32 };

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
