/* Any bytes as an index, and then as the shared file that it names. */
#include "policy/git-files.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct buf file = {.data = (char *)data, .size = size};
    AUTO_GIT_INDEX struct git_index index = {0};

    if (!git_index_parse(&index, &file, 20))
        return 0;
    VEC_EACH (path, &index.gitlinks)
        if (**path == '/' || strstr(*path, "/../"))
            abort();
    if (*index.shared)
        git_index_parse(&index, &file, 20);
    return 0;
}
