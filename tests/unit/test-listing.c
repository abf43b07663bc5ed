/* Listing a folder on a file system that gives no types, which readdir(3) allows. */
#include "base/fd.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/tree.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/stat.h>

#include <cmocka.h>

/* Takes the place of libc's. */
struct dirent *readdir(DIR *dirp)
{
    static struct dirent entry;
    struct dirent *found = NULL;

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (readdir_r(dirp, &entry, &found) == 0 && found)
        found->d_type = DT_UNKNOWN;
    return found;
}

static void each_entry_has_its_type(UNUSED void **state)
{
    char path[] = "/tmp/listing.XXXXXX";
    AUTO_DIR DIR *dir = open_listing(AT_FDCWD, mkdtemp(path));
    size_t count = 0;

    assert_non_null(dir);
    assert_int_equal(mkfifoat(dirfd(dir), "fifo", 0600), 0);
    assert_int_equal(symlinkat("fifo", dirfd(dir), "link"), 0);
    assert_int_equal(readdir(dir)->d_type, DT_UNKNOWN);
    rewinddir(dir);
    for (struct dirent *entry = NULL; (entry = next_entry(dir)); count++)
        assert_int_equal(entry->d_type, text_equal(entry->d_name, "fifo") ? DT_FIFO : DT_LNK);
    assert_int_equal(count, 2);
    assert_int_equal(tree_remove(AT_FDCWD, path), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_entry_has_its_type)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
