/* Base64, as in RFC 4648. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>

void base64_encode(struct buf *out, const void *data, size_t size);

/* Blanks are passed over, and the padding may be left out. False if anything else is no digit. */
bool base64_decode(struct buf *out, const char *text);

int base64_digit(char c); /* its value, or -1 */
