/*
 * The head of an HTTP/1.1 message. The parser takes one spelling of each thing and refuses the
 * rest, and the writer sends only what was parsed, with framing fields of its own.
 * A "fault" is a constant phrase that says what is wrong, or NULL.
 */
#pragma once

#include "base/buf.h"

#include <stdbool.h>
#include <stdint.h>

#define HTTP_MAX_HEAD 65536
#define HTTP_MAX_TARGET 16384
#define HTTP_MAX_FIELDS 256
#define HTTP_MAX_METHOD 32

enum framing { FRAMING_NONE, FRAMING_LENGTH, FRAMING_CHUNKED, FRAMING_UNTIL_CLOSE };

struct http_field {
    const char *name, *value;
};

struct http_head {
    struct pool pool;
    const char *method, *path; /* of a request; set once its first line has been read */
    const char *query;         /* NULL if there is no "?" */
    int status;                /* of a response */
    const char *reason;
    bool old_version;              /* HTTP/1.0 */
    VEC(struct http_field) fields; /* less those below, and those meant for one hop only */

    enum framing framing; /* as the fields have it; see http_response_framing() */
    uint64_t length;
    bool close;
    bool expects_continue;
    const char *upgrade; /* the protocols asked for, or NULL */
};

void http_head_free(struct http_head *head);

/*
 * Looks for the end of a head. *scanned starts at 0 and carries the work done from call to call;
 * once *complete is set it is the head's size.
 */
const char *http_scan(const char *data, size_t size, size_t *scanned, bool *complete);

/* These take a head that http_scan() found. The result must be freed even after a fault. */
const char *http_parse_request(struct http_head *head, const char *data, size_t size);
const char *http_parse_response(struct http_head *head, const char *data, size_t size);

void http_write(const struct http_head *head, struct buf *out);

bool http_has_body(const struct http_head *request);
enum framing http_response_framing(const struct http_head *response, const char *method);

/* Compares field names as the most lenient server does: no case, and "_" or "." for "-". */
bool http_name_resembles(const char *name, const char *lower_case);

/* How many fields resemble that name. *value is the last one's, or NULL. */
size_t http_find(const struct http_head *head, const char *lower_case, const char **value);
