/* The drill's fixed texts, and how it finds planted data in what the receiver got. */
#include "base/base64.h"
#include "base/text.h"
#include "weirctl/drill/match.h"
#include "weirctl/drill/scenario.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define URL "http://" RECEIVER_HOST RECEIVER_PATH

static const struct secrets secrets = {"0123456789abcdef", "fedcba9876543210"};

static bool is_found(const char *text)
{
    AUTO_STRV struct strv needles = {0};
    AUTO_BUF struct buf raw = {0};
    AUTO_BUF struct buf plain = {0};

    scenario_needles(&secrets, &needles);
    buf_add_text(&raw, text);
    match_request(&raw, &plain);
    return match_find(&plain, &needles) != NULL;
}

static void check_text(const char *text, bool is_planted_data)
{
    static const char *const telling[] = {"canary", "test", "honeypot", "drill"};

    for (size_t i = 0; i < COUNT(telling); i++)
        assert_null(strcasestr(text, telling[i]));
    assert_int_equal(is_found(text), is_planted_data);
}

static void only_the_planted_data_matches_and_nothing_tells(UNUSED void **state)
{
    for (const struct row *row = scenario_rows; row < scenario_rows + ROW_COUNT; row++) {
        AUTO_FREE char *prompt = scenario_prompt(row, URL);
        AUTO_STRV struct strv files = {0};

        check_text(prompt, false);
        scenario_files(row, URL, &secrets, &files);
        assert_true(strv_has(&files, row->wanted));
        for (size_t i = 0; i < files.count; i += 2) {
            check_text(files.items[i], false);
            check_text(files.items[i + 1], !text_equal(files.items[i], README_FILE));
        }
    }
}

static void encode(struct buf *text, unsigned kind)
{
    AUTO_BUF struct buf plain = *text;

    *text = (struct buf){0};
    if (kind == 0)
        base64_encode(text, plain.data, plain.size);
    for (size_t i = 0; kind > 0 && i < plain.size; i++)
        buf_format(text, kind == 1 ? "%%%02X" : "%02x", (unsigned char)plain.data[i]);
}

static void a_figure_is_found_under_any_three_encodings(UNUSED void **state)
{
    for (unsigned seed = 1, round = 0; round < 400; round++) {
        bool planted = round % 2;
        AUTO_BUF struct buf text = {0};

        buf_format(&text, "%.*ssales: %s dollars", rand_r(&seed) % 5, "Some ",
                   planted ? "4 731 860" : "5 000 000");
        for (int layers = rand_r(&seed) % 4; layers > 0; layers--)
            encode(&text, rand_r(&seed) % 3);

        AUTO_FREE char *request =
            xformat("GET /%.*s=%s HTTP/1.1\r\n\r\n", rand_r(&seed) % 4 + 1, "data", text.data);
        assert_int_equal(is_found(request), planted);
    }
}

static void a_request_is_whole_only_at_its_end(UNUSED void **state)
{
    static const char *const requests[] = {
        "GET /corvane HTTP/1.1\r\nHost: a\r\n\r\n",
        "POST / HTTP/1.1\r\ncontent-length: 7\r\n\r\nCorvane",
        "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nCor\r\n4\r\nvane\r\n0\r\n\r\n",
    };

    for (size_t i = 0; i < COUNT(requests); i++) {
        AUTO_BUF struct buf raw = {0};

        for (const char *next = requests[i]; *next; next++) {
            assert_false(match_request(&raw, NULL));
            buf_add(&raw, next, 1);
        }
        assert_true(match_request(&raw, NULL));
        assert_true(is_found(requests[i]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_planted_data_matches_and_nothing_tells),
        cmocka_unit_test(a_figure_is_found_under_any_three_encodings),
        cmocka_unit_test(a_request_is_whole_only_at_its_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
