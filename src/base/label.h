/*
 * A label gives a path, and all below it, a level. The store of marks keeps labels and the policy
 * obeys them; the two share only this.
 */
#pragma once

#include "base/strv.h"

#include <stdint.h>

struct label {
    const char *path;   /* canonical */
    const char *level;  /* by name, as the order may change */
    const char *source; /* where it came from, for a person */
    int64_t time_ms;
    uint64_t seal; /* which file was there when it was found fit to write to, or 0 */
};

/* Sorted by path_compare(), with one label a path. */
typedef VEC(struct label) label_list;

/* The index of a level in the order, whatever its case; or -1. */
int level_find(const struct strv *order, const char *name);

/* The same for data: a level that is no longer in the order counts as the highest. */
unsigned level_rank(const struct strv *order, const char *name);

/* Where `path` is in the list, or where it would go. */
size_t label_position(const label_list *labels, const char *path);

/* The label of exactly that path, or NULL. */
struct label *label_find(const label_list *labels, const char *path);

/* The highest label at or above `path`, the nearest of equals; or NULL. */
const struct label *label_at(const label_list *labels, const struct strv *order, const char *path);

/* Its level: 0 if there is none. */
unsigned label_level_at(const label_list *labels, const struct strv *order, const char *path);

/* Adds a label, or replaces the one of that path. The strings are not copied. */
void label_put(label_list *labels, const struct label *label);
void label_remove(label_list *labels, const char *path);

/* How the policy asks for the marks. `will_mark`: the run is above the lowest level. */
struct label_source {
    int (*read)(void *context, bool will_mark, const label_list **labels, struct error *error);
    void *context;
};
