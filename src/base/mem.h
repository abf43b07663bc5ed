/*
 * Memory. Allocation never returns NULL: running out ends the process, which fails closed. So
 * whatever a peer can make grow must be capped before it is allocated.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define UNUSED __attribute__((unused))

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

#define AUTO_FREE CLEANUP(free_pointer)

/* Moves a pointer out of a variable that would otherwise free it. */
#define TAKE(pointer) \
    __extension__({ \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL; \
        taken_; \
    })

#define NEVER_NULL __attribute__((returns_nonnull))

NEVER_NULL void *xalloc(size_t size); /* zeroed */
NEVER_NULL void *xresize(void *array, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t size);
NEVER_NULL PRINTF(1, 2) char *xformat(const char *format, ...);

/* A growing array; all zeroes is an empty one. Pushing may move the items. */
#define VEC(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

NEVER_NULL void *vec_grow(void *items, size_t count, size_t *capacity, size_t size);

#define VEC_PUSH(vec, ...) \
    ((vec)->items = vec_grow((vec)->items, (vec)->count, &(vec)->capacity, \
                             sizeof(__typeof__(*(vec)->items))), \
     (void)((vec)->items[(vec)->count] = (__VA_ARGS__)), (void)(vec)->count++)

/* Declares `item` as a pointer to each in turn. */
#define VEC_EACH(item, vec) \
    for (__typeof__((vec)->items + 0) item = (vec)->items; \
         item && item < (vec)->items + (vec)->count; item++)

#define VEC_FREE(vec) \
    (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

/* Allocations that are freed together; all zeroes is an empty pool. */
struct pool {
    VEC(void *) blocks;
};

/* Hands a block from malloc to the pool, and returns it. */
void *pool_keep(struct pool *pool, void *block);
void pool_free(struct pool *pool);
