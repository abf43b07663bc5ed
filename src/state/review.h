/* Changes kept for review in a run's folder: what a run needs of them. */
#pragma once

#include "state/run.h"

#include <stddef.h>

/* The host folders that an overlay over `path` writes to. Both are the caller's to free. */
struct review_layer {
    char *upper, *work;
};

int review_add_layer(const struct run *run, const char *path, struct review_layer *layer,
                     struct error *error);

/* After the sandbox has ended: tidies up, and returns how many changes wait for review. */
size_t review_finish(const struct run *run);
