/* Paths as text. They must already be canonical: nothing here looks at the file system. */
#pragma once

#include "base/strv.h"

#include <stdbool.h>

/* If `path` is `folder` or lies below it, the rest with no leading slash ("" if equal); or NULL. */
const char *path_below(const char *folder, const char *path);

static inline bool path_within(const char *folder, const char *path)
{
    return path_below(folder, path) != 0;
}

/* Orders paths so that a folder comes directly before all that lies below it. */
int path_compare(const char *a, const char *b);
void path_sort(struct strv *paths);

const char *path_name(const char *path); /* the last component */
char *path_parent(const char *path);     /* "/" for "/", and "." with no slash */
char *path_join(const char *folder, const char *name);
