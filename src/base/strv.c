#include "base/strv.h"

#include <string.h>

void strv_free(struct strv *list)
{
    VEC_EACH (text, list)
        free(*text);
    VEC_FREE(list);
}

void strv_take(struct strv *list, char *text)
{
    VEC_PUSH(list, text);
    VEC_PUSH(list, NULL);
    list->count--;
}

void strv_add(struct strv *list, const char *text)
{
    strv_take(list, xstrdup(text));
}

bool strv_has(const struct strv *list, const char *text)
{
    VEC_EACH (item, list)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
    if (list->count > 0)
        qsort((void *)list->items, list->count, sizeof *list->items, compare_texts);
}

static char **env_find(const struct strv *env, const char *name)
{
    size_t size = strlen(name);

    VEC_EACH (item, env)
        if (strncmp(*item, name, size) == 0 && (*item)[size] == '=')
            return item;
    return NULL;
}

const char *env_get(const struct strv *env, const char *name)
{
    char **item = env_find(env, name);

    return item ? *item + strlen(name) + 1 : NULL;
}

void env_set(struct strv *env, const char *name, const char *value)
{
    char *entry = xformat("%s=%s", name, value);

    for (char **item = env_find(env, name); item; item = env_find(env, name)) {
        free(*item);
        memmove(item, item + 1, (env->items + env->count-- - item) * sizeof *item);
    }
    strv_take(env, entry);
}
