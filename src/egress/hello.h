/* Finds the server name in the first bytes that a client sends, if they are a TLS ClientHello. */
#pragma once

#include "base/address.h"

#include <stddef.h>

/* With this many bytes the answer is never HELLO_INCOMPLETE. */
#define HELLO_MAX_SIZE 131072

enum hello {
    HELLO_INCOMPLETE,
    HELLO_NOT_TLS,
    HELLO_MALFORMED,
    HELLO_UNNAMED,
    HELLO_NAMED, /* `name` holds it, normalised */
};

/* Called again with all the bytes so far each time that more arrive. */
enum hello hello_read(const void *data, size_t size, char name[HOST_NAME_SIZE]);
