/* A list of owned strings that ends in NULL, as exec wants it. All zeroes is an empty one. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

struct strv {
    char **items;
    size_t count, capacity;
};

void strv_free(struct strv *list);
#define AUTO_STRV CLEANUP(strv_free)

void strv_take(struct strv *list, char *text);
void strv_add(struct strv *list, const char *text);
bool strv_has(const struct strv *list, const char *text);
void strv_sort(struct strv *list); /* by bytes */

/* The list as an environment of NAME=VALUE strings. */
const char *env_get(const struct strv *env, const char *name);
void env_set(struct strv *env, const char *name, const char *value);
