/* Finding the gitlinks in indexes that git itself wrote, in each of its formats. */
#include "base/path.h"
#include "base/text.h"
#include "base/tree.h"
#include "policy/git-files.h"
#include "policy/git.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* `add MODE PATH` puts an entry in the index. */
static const char prelude[] =
    "set -e; export GIT_CONFIG_GLOBAL=/dev/null; cd \"$REPOSITORY\"; git init -q $INIT; "
    "id=$(echo | git hash-object -w --stdin); "
    "add() { git update-index --add --cacheinfo \"$1,$id,$2\"; }; "
    "seq -f \"100644 $id\tdir/file%g\" 200 | git update-index --index-info; "
    "add 160000 dir/sub; add 160000 'z z'; ";

static int make_folder(void **state)
{
    char *folder = path_join(getenv("TMPDIR") ?: "/tmp", "weir-index-XXXXXX");

    *state = folder;
    return mkdtemp(folder) ? setenv("REPOSITORY", folder, 1) : -1;
}

static int remove_folder(void **state)
{
    AUTO_FREE char *folder = *state;

    return tree_remove(AT_FDCWD, folder);
}

static void make_index(const char *init, const char *script)
{
    AUTO_FREE char *command = xformat("INIT=%s; %s%s", init, prelude, script);

    assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
}

static void assert_gitlinks(void **state, const char *also)
{
    AUTO_FREE char *folder = path_join(*state, ".git");
    AUTO_GIT_INDEX struct git_index index = {0};

    assert_true(git_index_read(&index, folder, folder, git_read_host, NULL));
    assert_true(strv_has(&index.gitlinks, "dir/sub") && strv_has(&index.gitlinks, "z z"));
    assert_true(!also || strv_has(&index.gitlinks, also));
    assert_int_equal(index.gitlinks.count, also ? 3 : 2);
}

static void versions_2_to_4(void **state)
{
    make_index("", "");
    assert_gitlinks(state, NULL);
    make_index("", "git update-index --skip-worktree dir/file7");
    assert_gitlinks(state, NULL);
    make_index("", "git update-index --index-version 4");
    assert_gitlinks(state, NULL);
}

static void sha256(void **state)
{
    make_index("--object-format=sha256", "");
    assert_gitlinks(state, NULL);
}

static void a_split_index_that_turns_a_file_into_a_gitlink(void **state)
{
    make_index("", "git update-index --split-index; add 160000 dir/file150");
    assert_gitlinks(state, "dir/file150");
}

static void read_file(void **state, struct buf *file)
{
    AUTO_FREE char *path = path_join(*state, ".git/index");

    assert_int_equal(git_read_host(NULL, path, 1 << 20, file), 0);
}

static bool parses(const struct buf *file)
{
    AUTO_GIT_INDEX struct git_index index = {0};

    return git_index_parse(&index, file, 20);
}

static void offsets_for_threads_must_agree(void **state)
{
    AUTO_BUF struct buf file = {0};

    make_index("", "git -c index.threads=4 update-index --index-version 4");
    assert_gitlinks(state, NULL);
    read_file(state, &file);
    for (int i = 0; i < 2; i++) {
        char *found = memmem(file.data, file.size, i ? "EOIE" : "IEOT", 4);

        assert_non_null(found);
        found[i ? 11 : 23] ^= 1;
        assert_false(parses(&file));
        found[i ? 11 : 23] ^= 1;
    }
}

static void a_gitlink_that_leads_elsewhere_is_refused(void **state)
{
    AUTO_BUF struct buf file = {0};

    make_index("", "");
    read_file(state, &file);
    assert_true(parses(&file));

    char *name = memmem(file.data, file.size, "dir/sub", 7);
    assert_non_null(name);
    name[0] = name[1] = '.';
    name[2] = '/';
    assert_false(parses(&file));
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(versions_2_to_4),
        TEST(sha256),
        TEST(a_split_index_that_turns_a_file_into_a_gitlink),
        TEST(offsets_for_threads_must_agree),
        TEST(a_gitlink_that_leads_elsewhere_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
