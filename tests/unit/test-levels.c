/* What a level does to a policy, over random marks and grants in a small tree. */
#include "policy-fixture.h"

static const char *const tree[] = {"a", "a/b", "a/b/c", "a/d", "e", "e/f", "~/g", "~/g/h"};
static const char *const names[] = {"public", "internal", "confidential", "secret"};
static const char *const grants[] = {"--read", "--write", "--redirect", "--review", "--hide"};

static label_list marks;

static int give_marks(UNUSED void *context, UNUSED bool will_mark, const label_list **labels,
                      UNUSED struct error *failure)
{
    *labels = &marks;
    return 0;
}

static int load_with_marks(const struct strv *words, const char *level)
{
    CLEANUP(options_free) struct options options = {0};
    AUTO_STRV struct strv args = {0};

    VEC_EACH (word, words)
        strv_add(&args, *word);
    strv_take(&args, xformat("--level=%s", level));
    policy_free(&policy);
    assert_int_equal(options_parse(&options, args.items, &error), 0);
    options.marks.read = give_marks;
    return policy_load(&policy, &options, &error);
}

static bool is_to_be_marked(const char *path)
{
    VEC_EACH (marked, &policy.to_mark)
        if (path_within(*marked, path))
            return true;
    return false;
}

/* A folder cannot be renamed if it is a mount, or lies above a pinned one. */
static bool stays_in_place(const char *folder)
{
    const struct path_rule *cover = policy_rule_at(&policy, folder);

    VEC_EACH (rule, &policy.paths)
        if (rule->pin && path_within(folder, rule->path))
            return true;
    return !cover || cover->access != ACCESS_WRITE || text_equal(cover->path, folder);
}

static void check_policy(void)
{
    for (size_t i = 0; i < COUNT(tree); i++) {
        const char *path = at(tree[i]);
        const struct path_rule *rule = policy_rule_at(&policy, path);
        bool writable = rule && rule->access == ACCESS_WRITE;

        if (label_level_at(&marks, &policy.levels, path) > policy.level)
            assert_false(rule && access_shows_host(rule->access));
        assert_true(!writable || policy.level == 0 || is_to_be_marked(path));
        VEC_EACH (mark, &marks)
            if (path_within(path, mark->path))
                assert_true(stays_in_place(path));
    }
    assert_true(policy.level > 0 || policy.to_mark.count == 0);
}

static void nothing_higher_is_seen_and_all_that_is_written_is_marked(UNUSED void **state)
{
    unsigned refusals = 0;

    for (size_t i = 0; i < COUNT(tree); i++)
        make_folder(tree[i]);
    for (unsigned seed = 1, round = 0; round < 600; round++) {
        AUTO_STRV struct strv words = {0};

        for (unsigned count = pick(&seed, 4); count > 0; count--)
            label_put(&marks, &(struct label){.path = at(PICK(&seed, tree)),
                                              .level = names[1 + pick(&seed, 3)]});
        for (unsigned count = pick(&seed, 4); count > 0; count--) {
            strv_add(&words, PICK(&seed, grants));
            strv_add(&words, at(PICK(&seed, tree)));
        }
        if (load_with_marks(&words, PICK(&seed, names)) < 0) {
            const char *advice = strstr(error.message, "use --level ");

            assert_non_null(advice);
            assert_int_equal(load_with_marks(&words, TEXT("%s", strrchr(advice, ' ') + 1)), 0);
            refusals++;
        }
        check_policy();
        VEC_FREE(&marks);
    }
    assert_in_range(refusals, 30, 300);
}

static void only_the_users_grants_stay_writable(UNUSED void **state)
{
    make_folder("out/below");
    load(NULL, "--level internal --write out --write out/below");
    assert_access(".", "read");
    assert_access("out/below", "write");
    assert_null(rule_for(".envrc"));
    assert_int_equal(policy.to_mark.count, 1);
    assert_string_equal(policy.to_mark.items[0], at("out"));
}

static void an_absent_label_is_hidden_and_not_announced(UNUSED void **state)
{
    load("[data later]\npath = ?inbox\nlevel = secret\n", "");
    assert_access("inbox/file", "hide");
    assert_int_equal(policy.notices.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(nothing_higher_is_seen_and_all_that_is_written_is_marked),
        POLICY_TEST(only_the_users_grants_stay_writable),
        POLICY_TEST(an_absent_label_is_hidden_and_not_announced),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
