/* Removing past runs. A live run is never removed, nor one with changes that wait for review. */
#pragma once

#include "state/run.h"

#include <stdint.h>

#define EXPIRY_DAYS 30
#define EXPIRY_RUNS 1000

struct expiry {
    int64_t max_age_s; /* since a run's last event */
    size_t max_runs;   /* the newest are kept */
    size_t max_steps;  /* files and folders to remove in one call */
};

struct expiry_result {
    size_t removed, live, with_changes; /* of the runs that were due */
    bool unfinished;                    /* the steps ran out */
};

/* Goes on after a run that cannot be removed, and returns the first such failure. */
int runs_expire(const char *state, const struct expiry *rule, struct expiry_result *result,
                struct error *error);
