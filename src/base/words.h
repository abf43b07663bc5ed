/* Command lines as text. */
#pragma once

#include "base/buf.h"

/* Appends a word, after a space unless it is the first, quoted if a POSIX shell would need that. */
void words_add(struct buf *out, const char *word);
