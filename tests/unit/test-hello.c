/* The server name of a ClientHello, however it is split, and what is refused as one. */
#include "base/buf.h"
#include "egress/hello.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static char name[HOST_NAME_SIZE];

static void add_number(struct buf *out, size_t number, size_t width)
{
    while (width-- > 0)
        buf_add(out, &(char){(char)(number >> 8 * width)}, 1);
}

/* A server_name extension with `count` entries. */
static void add_names(struct buf *out, const char *host, size_t size, size_t count)
{
    add_number(out, 0, 2);
    add_number(out, 2 + count * (size + 3), 2);
    add_number(out, count * (size + 3), 2);
    while (count-- > 0) {
        add_number(out, size, 3);
        buf_add(out, host, size);
    }
}

static void add_padding(struct buf *out, size_t size)
{
    add_number(out, 21, 2);
    add_number(out, size, 2);
    while (size-- > 0)
        add_number(out, 0, 1);
}

/* Appends a hello, in records of `most` bytes or, with a seed, of up to that many. */
static void add_hello(struct buf *out, const struct buf *extensions, size_t most, unsigned *seed)
{
    static const char start[] = "\3\3"
                                "0123456789abcdef0123456789abcdef"
                                "\0\0\2\x13\1\1\0";
    AUTO_BUF struct buf message = {0};

    add_number(&message, 1, 1);
    add_number(&message, sizeof start - 1 + 2 + extensions->size, 3);
    buf_add(&message, start, sizeof start - 1);
    add_number(&message, extensions->size, 2);
    buf_add(&message, extensions->data, extensions->size);
    for (size_t at = 0, size; at < message.size; at += size) {
        size = seed ? 1 + rand_r(seed) % most : most;
        size = size < message.size - at ? size : message.size - at;
        add_number(out, 0x160301, 3);
        add_number(out, size, 2);
        buf_add(out, message.data + at, size);
    }
}

/* Empties `extensions`. */
static enum hello read_with(struct buf *extensions, size_t record_size)
{
    AUTO_BUF struct buf wire = {0};

    add_hello(&wire, extensions, record_size, NULL);
    buf_free(extensions);
    return hello_read(wire.data, wire.size, name);
}

static void any_split_gives_the_same_name(UNUSED void **state)
{
    for (unsigned round = 0, seed = 1; round < 300; round++) {
        AUTO_BUF struct buf extensions = {0};
        AUTO_BUF struct buf wire = {0};

        add_padding(&extensions, rand_r(&seed) % 300);
        add_names(&extensions, "API.Example.com.", 16, 1);
        add_hello(&wire, &extensions, 1 + round, &seed);
        for (size_t size = 0; size < wire.size; size++)
            assert_int_equal(hello_read(wire.data, size, name), HELLO_INCOMPLETE);
        buf_add(&wire, "\x14\3\3\0\1\1", round % 7);
        assert_int_equal(hello_read(wire.data, wire.size, name), HELLO_NAMED);
        assert_string_equal(name, "api.example.com");
    }
}

static void a_hello_may_name_nothing_or_an_address(UNUSED void **state)
{
    struct buf extensions = {0};

    add_padding(&extensions, 10);
    assert_int_equal(read_with(&extensions, 512), HELLO_UNNAMED);
    add_names(&extensions, "203.0.113.10", 12, 1);
    assert_int_equal(read_with(&extensions, 512), HELLO_NAMED);
    assert_string_equal(name, "203.0.113.10");
}

static void a_name_that_could_be_read_two_ways_is_malformed(UNUSED void **state)
{
    struct buf extensions = {0};

    add_names(&extensions, "a.test", 6, 2);
    assert_int_equal(read_with(&extensions, 512), HELLO_MALFORMED);
    add_names(&extensions, "a.test", 6, 1);
    add_names(&extensions, "b.test", 6, 1);
    assert_int_equal(read_with(&extensions, 512), HELLO_MALFORMED);
    add_names(&extensions, "a.test\0.b.test", 14, 1);
    assert_int_equal(read_with(&extensions, 512), HELLO_MALFORMED);
    add_names(&extensions, "", 0, 1);
    assert_int_equal(read_with(&extensions, 512), HELLO_MALFORMED);
    add_padding(&extensions, 1);
    add_padding(&extensions, 2);
    assert_int_equal(read_with(&extensions, 512), HELLO_MALFORMED);
}

static void records_that_a_server_might_skip_are_malformed(UNUSED void **state)
{
    static const char *const starts[] = {"\x15\3\1\0\2", "\x14\3\3\0\1", "\x16\3\1\0\0",
                                         "\x17\3\3\0\1", "\x16\3\1\x40\1"};

    for (size_t i = 0; i < COUNT(starts); i++)
        assert_int_equal(hello_read(starts[i], 5, name), HELLO_MALFORMED);
    assert_int_equal(hello_read("\x16\3\1\0\1\1\x15\3\1\0\2", 11, name), HELLO_MALFORMED);
    assert_int_equal(hello_read("\x16\0\0\0\4\1", 6, name), HELLO_MALFORMED);
    assert_int_equal(hello_read("\x15\4\0\0\2\1", 6, name), HELLO_MALFORMED);
    assert_int_equal(hello_read("\x16\3\1\0\4\2\0\0\1", 9, name), HELLO_MALFORMED);
}

static void other_protocols_are_known_at_once(UNUSED void **state)
{
    assert_int_equal(hello_read("G", 1, name), HELLO_NOT_TLS);
    assert_int_equal(hello_read("\0", 1, name), HELLO_NOT_TLS);
    assert_int_equal(hello_read("\x16 ", 2, name), HELLO_NOT_TLS);
    assert_int_equal(hello_read("\x16\1\0\0\1\0", 6, name), HELLO_NOT_TLS); /* a length first */
}

static void there_is_a_limit_to_the_waiting(UNUSED void **state)
{
    struct buf extensions = {0};

    add_padding(&extensions, 65000);
    add_names(&extensions, "a.test", 6, 1);
    assert_int_equal(read_with(&extensions, 16384), HELLO_NAMED);
    add_padding(&extensions, 5000);
    assert_int_equal(read_with(&extensions, 1), HELLO_MALFORMED);
    assert_int_equal(hello_read("\x16\3\1\0\4\1\1\0\1", 9, name), HELLO_MALFORMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_split_gives_the_same_name),
        cmocka_unit_test(a_hello_may_name_nothing_or_an_address),
        cmocka_unit_test(a_name_that_could_be_read_two_ways_is_malformed),
        cmocka_unit_test(records_that_a_server_might_skip_are_malformed),
        cmocka_unit_test(other_protocols_are_known_at_once),
        cmocka_unit_test(there_is_a_limit_to_the_waiting),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
