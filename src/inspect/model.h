/* Finds the model that a request's body names. */
#pragma once

#include "base/buf.h"

/* The most that a body may be, both as sent and once inflated, if it must be read. */
#define MODEL_MAX_BODY ((size_t)64 << 20)
#define MODEL_NAME_SIZE 256

/* `coding` is a Content-Encoding. Returns 0, -EFBIG past `limit`, or -EBADMSG. */
int model_inflate(const char *coding, const char *data, size_t size, size_t limit, struct buf *out);

/*
 * Checks that all of `data` is one JSON object, and copies its top-level "model", or "" if it has
 * none. Returns a fault if parsers could disagree on either.
 */
const char *model_find(const char *data, size_t size, char name[MODEL_NAME_SIZE]);
