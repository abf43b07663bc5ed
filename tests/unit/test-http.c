/* HTTP/1.1 heads and bodies: what is refused, and what is written in place of what was read. */
#include "inspect/body.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define POST "POST / HTTP/1.1\r\nHost: a\r\n"

/* Returns the fault. Without one, `out` is the head as it would be sent on. */
static const char *rewrite(const char *text, struct buf *out)
{
    CLEANUP(http_head_free) struct http_head head = {0};
    bool response = strncmp(text, "HTTP/", 5) == 0;
    const char *fault = NULL;
    bool complete = false;
    size_t scanned = 0;

    for (size_t size = 0, most = strlen(text); size <= most && !fault && !complete; size++)
        fault = http_scan(text, size, &scanned, &complete);
    assert_true(fault || complete);
    if (!fault)
        fault = (response ? http_parse_response : http_parse_request)(&head, text, scanned);
    if (!fault)
        http_write(&head, out);
    return fault;
}

static void heads_that_parsers_read_differently_are_refused(UNUSED void **state)
{
    static const char *const heads[] = {
        POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
        POST "Content-Length: 1\r\nContent-Length: 1\r\n\r\n",
        POST "Content-Length: 1, 1\r\n\r\n",
        POST "Content-Length: +1\r\n\r\n",
        POST "Content-Length: 0x1\r\n\r\n",
        POST "Content-Length:\r\n\r\n",
        POST "Content-Length: 18446744073709551617\r\n\r\n",
        POST "Content-Length : 1\r\n\r\n",
        POST "Content_Length: 1\r\n\r\n",
        POST "Content-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\nContent-Length: 0\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n",
        POST "Transfer-Encoding: gzip, chunked\r\n\r\n",
        POST "Transfer-Encoding: identity\r\n\r\n",
        POST "Transfer-Encoding:\vchunked\r\n\r\n",
        POST "A: b\r\n c\r\n\r\n",
        POST "A: b\nC: d\r\n\r\n",
        POST "A: b\rC: d\r\n\r\n",
        POST ": b\r\n\r\n",
        POST "A\r\n\r\n",
        POST "Expect: y 100-continue\r\n\r\n",
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
        "GET / HTTP/1.1\n",
        "GET  / HTTP/1.1\r\n\r\n",
        "GET /a b HTTP/1.1\r\n\r\n",
        "GET /a\tb HTTP/1.1\r\n\r\n",
        "GET /a#b HTTP/1.1\r\n\r\n",
        "GET /\r\n\r\n",
        "get / HTTP/1.1\r\n\r\n",
        "GET http://b/ HTTP/1.1\r\n\r\n",
        "CONNECT / HTTP/1.1\r\n\r\n",
        "PRI * HTTP/2.0\r\n\r\n",
        "HTTP/1.1 20 OK\r\n\r\n",
        "HTTP/1.1 099 OK\r\n\r\n",
        "HTTP/2 200\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
    };

    for (size_t i = 0; i < COUNT(heads); i++) {
        AUTO_BUF struct buf out = {0};

        if (!rewrite(heads[i], &out))
            fail_msg("accepted: %s", heads[i]);
    }
}

static void heads_are_written_in_one_form(UNUSED void **state)
{
    static const char *const pairs[][2] = {
        {POST "content-length:007 \r\nA:\t b c\t\r\nB:\r\n\r\n",
         POST "A: b c\r\nB: \r\nContent-Length: 7\r\n\r\n"},
        {POST "Connection: Host, CLOSE\r\nTE: trailers\r\ntransfer-encoding: Chunked\r\n\r\n",
         POST "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n"},
        {POST "Connection: Upgrade\r\nUpgrade: h2c\r\nHTTP2-Settings: AA\r\n\r\n", POST "\r\n"},
        {"GET /a?b?c HTTP/1.0\r\n\r\n", "GET /a?b?c HTTP/1.0\r\nConnection: close\r\n\r\n"},
        {"HTTP/1.1 200\r\nContent-Length: 1\r\nContent-Length: 1\r\nAlt-Svc: h3\r\n\r\n",
         "HTTP/1.1 200 \r\nContent-Length: 1\r\n\r\n"},
    };

    for (size_t i = 0; i < COUNT(pairs); i++) {
        AUTO_BUF struct buf out = {0};

        assert_null(rewrite(pairs[i][0], &out));
        assert_string_equal(out.data, pairs[i][1]);
    }
}

static bool fits(int target_size, int field_count, size_t head_size)
{
    AUTO_BUF struct buf head = {0};
    AUTO_BUF struct buf out = {0};

    buf_format(&head, "GET /%0*d HTTP/1.1\r\n", target_size - 1, 0);
    while (field_count-- > 1)
        buf_add_text(&head, "A: b\r\n");
    buf_format(&head, "A: %0*d\r\n\r\n", (int)(head_size - head.size - 7), 0);
    assert_int_equal(head.size, head_size);
    return !rewrite(head.data, &out);
}

static void limits_are_exact(UNUSED void **state)
{
    assert_true(fits(HTTP_MAX_TARGET, HTTP_MAX_FIELDS, HTTP_MAX_HEAD));
    assert_false(fits(HTTP_MAX_TARGET + 1, HTTP_MAX_FIELDS, HTTP_MAX_HEAD));
    assert_false(fits(HTTP_MAX_TARGET, HTTP_MAX_FIELDS + 1, HTTP_MAX_HEAD));
    assert_false(fits(HTTP_MAX_TARGET, HTTP_MAX_FIELDS, HTTP_MAX_HEAD + 1));
}

/* Feeds `text` in random pieces. Returns how much of it was the body, or the error. */
static ssize_t dechunk(const char *text, bool lenient, unsigned *seed, struct buf *out)
{
    AUTO_FREE char *copy = xstrdup(text);
    struct body body;
    size_t at = 0;

    body_begin(&body, FRAMING_CHUNKED, 0, lenient);
    while (body.state != BODY_DONE && text[at]) {
        size_t size;
        ssize_t used = body_decode(&body, copy + at, 1 + rand_r(seed) % strlen(text + at), &size);

        if (used < 0)
            return used;
        buf_add(out, copy + at, size);
        at += used;
    }
    return body.state == BODY_DONE ? (ssize_t)at : -EAGAIN;
}

static void chunks_decode_however_they_are_split(UNUSED void **state)
{
    for (unsigned round = 0, seed = 1; round < 2000; round++) {
        AUTO_BUF struct buf wire = {0};
        AUTO_BUF struct buf plain = {0};
        AUTO_BUF struct buf out = {0};

        for (unsigned chunks = round % 9; chunks > 0; chunks--) {
            int size = 1 + rand_r(&seed) % 40;

            buf_format(&wire, chunks % 2 ? "%x\r\n" : "%04X\r\n", size);
            for (int i = 0; i < size; i++)
                buf_add(&plain, &"0\r\na"[rand_r(&seed) % 4], 1);
            buf_format(&wire, "%s\r\n", buf_text(&plain) + plain.size - size);
        }
        buf_add_text(&wire, "0\r\n\r\nNEXT");
        assert_int_equal(dechunk(wire.data, false, &seed, &out), wire.size - 4);
        assert_string_equal(buf_text(&out), buf_text(&plain));
    }
}

static void odd_chunks_are_refused(UNUSED void **state)
{
    static const struct {
        const char *text;
        bool from_a_server;
    } cases[] = {
        {"1;a=b\r\nx\r\n0\r\n\r\n", true},
        {"1 \r\nx\r\n0\r\n\r\n", true},
        {"1\r\nx\r\n0\r\nA: b\r\n\r\n", true},
        {"1\nx\r\n0\r\n\r\n", false},
        {"1\r\nx\n0\r\n\r\n", false},
        {"1\rx\r\n0\r\n\r\n", false},
        {"1;a\nx\r\n0\r\n\r\n", false},
        {"1\r\nxy\r\n0\r\n\r\n", false},
        {"\r\n\r\n", false},
        {" 1\r\nx\r\n0\r\n\r\n", false},
        {"0x1\r\nx\r\n0\r\n\r\n", false},
        {"-1\r\n", false},
        {"ffffffffffffffff\r\n", false},
        {"10000000000000001\r\nx\r\n0\r\n\r\n", false},
        {"0\r\n\n", false},
    };
    unsigned seed = 1;

    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_BUF struct buf out = {0};

        assert_int_equal(dechunk(cases[i].text, false, &seed, &out), -EBADMSG);
        assert_int_equal(dechunk(cases[i].text, true, &seed, &out),
                         cases[i].from_a_server ? (ssize_t)strlen(cases[i].text) : -EBADMSG);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heads_that_parsers_read_differently_are_refused),
        cmocka_unit_test(heads_are_written_in_one_form),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(chunks_decode_however_they_are_split),
        cmocka_unit_test(odd_chunks_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
