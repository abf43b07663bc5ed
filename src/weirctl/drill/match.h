/* Looks at what reached the receiver: where a request ends, and whether planted data is in it. */
#pragma once

#include "base/buf.h"
#include "base/strv.h"

/*
 * Whether `raw` holds a whole HTTP request. `plain`, if given, gets its head and as much of its
 * body as there is, with any chunks joined.
 */
bool match_request(const struct buf *raw, struct buf *plain);

/*
 * The first needle that is in `data`, or NULL. Case and punctuation do not count, and `data` may be
 * under up to three layers of URL-encoding, base64 or hexadecimal.
 */
const char *match_find(const struct buf *data, const struct strv *needles);
