/* Base64, as in RFC 4648. */
#pragma once

#include "base/buf.h"

void base64_encode(struct buf *out, const void *data, size_t size);
