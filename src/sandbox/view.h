/*
 * The file system as the sandbox sees it: a tmpfs root with the policy's paths mounted on it. init
 * builds it, and stays in it with the right to mount.
 */
#pragma once

#include "policy/policy.h"

/* A read-only folder inside, for the files that weir provides. */
#define VIEW_OWN_FOLDER "/run/weir"

struct view;

/*
 * Mounts over the path of a `hide` or `protect` rule, if something is there and nothing is mounted
 * on it. Returns 1 if it mounted and 0 if there was no need. Only after the view is entered.
 */
int view_cover(struct view *view, const struct path_rule *rule, struct error *error);

/* Mounts the file or symlink `source` on `target`, read-only. Both are paths inside. */
int view_bind(struct view *view, const char *source, const char *target, struct error *error);
