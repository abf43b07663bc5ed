/* A hash table from strings to pointers; all zeroes is an empty one. It does not own either. */
#pragma once

#include "base/mem.h"

struct table {
    struct table_slot *slots;
    size_t count, capacity;
};

void table_free(struct table *table);
#define AUTO_TABLE CLEANUP(table_free)

void *table_get(const struct table *table, const char *key);

/* Returns the value that was there before, or NULL. */
void *table_put(struct table *table, const char *key, void *value);
