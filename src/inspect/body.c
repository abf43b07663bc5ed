/* Data is moved in runs. The framing of chunks is read a byte at a time. */
#include "inspect/body.h"

#include "base/text.h"

#include <errno.h>

#define MAX_SIZE_DIGITS 16

void body_begin(struct body *body, enum framing framing, uint64_t length, bool lenient)
{
    *body = (struct body){.framing = framing, .lenient = lenient};
    if (framing == FRAMING_CHUNKED) {
        body->state = BODY_SIZE;
    } else if (framing != FRAMING_NONE) {
        body->left = framing == FRAMING_LENGTH ? length : UINT64_MAX;
        body->state = body->left > 0 ? BODY_DATA : BODY_DONE;
    }
}

static bool end_line(struct body *body)
{
    bool empty = body->line == 0;

    body->line = 0;
    if (body->state == BODY_DATA_END) {
        body->state = BODY_SIZE;
    } else if (body->state == BODY_TRAILER) {
        body->state = empty ? BODY_DONE : BODY_TRAILER;
    } else {
        body->state = body->left > 0 ? BODY_DATA : BODY_TRAILER;
        body->extra = 0;
        return !empty;
    }
    return true;
}

static bool read_framing(struct body *body, char c)
{
    if (body->after_cr || c == '\n') {
        bool paired = body->after_cr && c == '\n';

        body->after_cr = false;
        return paired && end_line(body);
    }
    if (c == '\r')
        return body->after_cr = true;
    body->line++;
    if (body->state == BODY_SIZE) {
        int digit = text_hex_digit(c);

        if (digit >= 0) {
            body->left = body->left << 4 | digit;
            return body->line <= MAX_SIZE_DIGITS && body->left <= INT64_MAX;
        }
        if (body->line == 1 || (c != ';' && c != ' ' && c != '\t'))
            return false;
        body->state = BODY_EXTENSION;
    }
    return body->lenient && body->state != BODY_DATA_END && ++body->extra <= HTTP_MAX_HEAD;
}

ssize_t body_decode(struct body *body, char *data, size_t size, size_t *payload)
{
    size_t used = 0;

    *payload = 0;
    while (used < size && body->state != BODY_DONE) {
        if (body->state != BODY_DATA) {
            if (!read_framing(body, data[used++]))
                return -EBADMSG;
            continue;
        }

        size_t run = size - used < body->left ? size - used : body->left;
        if (used != *payload)
            memmove(data + *payload, data + used, run);
        used += run;
        *payload += run;
        body->total += run;
        body->left -= run;
        if (body->left == 0)
            body->state = body->framing == FRAMING_CHUNKED ? BODY_DATA_END : BODY_DONE;
    }
    return (ssize_t)used;
}
