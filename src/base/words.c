#include "base/words.h"

#include <string.h>

static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                            "%+,-./:=@_";

void words_add(struct buf *out, const char *word)
{
    if (out->size > 0)
        buf_add_text(out, " ");
    if (*word && !word[strspn(word, plain)]) {
        buf_add_text(out, word);
        return;
    }
    buf_add_text(out, "'");
    for (const char *quote = strchr(word, '\''); quote; quote = strchr(word, '\'')) {
        buf_add(out, word, quote - word);
        buf_add_text(out, "'\\''");
        word = quote + 1;
    }
    buf_add_text(out, word);
    buf_add_text(out, "'");
}
