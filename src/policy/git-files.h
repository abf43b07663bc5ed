/* The small files by which git finds its folders, and its index. */
#pragma once

#include "base/buf.h"
#include "base/strv.h"

#define GIT_POINTER_MAX_SIZE 8192
#define GIT_INDEX_MAX_SIZE (1 << 30)
#define GIT_MAX_DEPTH 32 /* of folders below modules/ */

/* What a linked worktree's `commondir` file holds. */
#define GIT_COMMON_POINTER "../.."

/* Reads a regular file; -EFBIG at once if it is over the limit. A negative `fd` is passed on. */
int git_read_fd(int fd, size_t limit, struct buf *text);

/* The path in a `.git` file (prefix "gitdir: "), or in `commondir` or `gitdir` (prefix ""). */
char *git_pointer(const struct buf *text, const char *prefix);

/*
 * `path` as seen from the canonical `folder`. NULL if a symlink could change the answer by more
 * than the result shows: ".." may only lead the path.
 */
char *git_resolve(const char *folder, const char *path);

/* The same for core.worktree, which only a submodule may set, and not to a git folder. */
char *git_resolve_worktree(const char *folder, const char *path);

/* Whether any component is ".git", in either case. */
bool git_path_is_internal(const char *path);

/* Whether git never runs a hook of this name. */
bool git_hook_is_sample(const char *name);

/* Whether a file in a git folder, named from that folder, could make `--continue` run a program. */
extern const char *const git_step_files[];
bool git_steps_run_program(const char *name, const struct buf *text);

struct git_index {
    struct strv gitlinks; /* the submodules' paths, from the top of the checkout */
    char shared[80];      /* the file that holds the rest of a split index, or "" */
    VEC(size_t) wanted;   /* the positions in that file of entries that are gitlinks now */
    const char *sought;   /* if the caller sets it, a path from the top of the checkout */
    bool has_sought;      /* whether an entry is at or below that path */
};

/*
 * Adds the gitlinks of an index; if `shared` is then set, call it again with that file. False if
 * git could read the file in another way than this does, or if a gitlink's path is not plain.
 */
bool git_index_parse(struct git_index *index, const struct buf *file, size_t hash_size);
void git_index_free(struct git_index *index);
#define AUTO_GIT_INDEX CLEANUP(git_index_free)

/* Reads a file of a git folder, as the caller's rights and caution require. */
typedef int git_reader(void *context, const char *path, size_t limit, struct buf *text);

/* Both parts of the index in `folder`, whose configuration is in `common`. An absent one is empty.
 */
bool git_index_read(struct git_index *index, const char *folder, const char *common,
                    git_reader *read, void *context);

/* True if a quick pass over a large index on the host shows that it has no gitlink. */
bool git_index_is_plain(const char *folder, const char *common, git_reader *read);
