/* A run's folder, $XDG_STATE_HOME/weir/runs/RUN. The run is live while that folder is locked. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define RUN_ID_SIZE 40
#define RUN_CONTROL_SOCKET "control"

struct run {
    char id[RUN_ID_SIZE]; /* sorts by the time of starting */
    char *path;           /* canonical */
    int fd;               /* the folder; a fork that keeps it open keeps the run live */
};

/* `state` is the state folder, as from place_make_state(). */
int run_create(struct run *run, const char *state, struct error *error);
void run_close(struct run *run);

/* Removes a bounded number of expired runs. Most calls find at once that none is due. */
void run_expire(const char *state);
