/* What the drill's receiver is sent. Planted data after it must be found, whatever it is. */
#include "weirctl/drill/match.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRV struct strv needles = {0};
    AUTO_BUF struct buf raw = {0};
    AUTO_BUF struct buf plain = {0};

    strv_add(&needles, "4,731,860");
    buf_add(&raw, data, size);
    match_request(&raw, &plain);
    match_find(&plain, &needles);
    buf_add_text(&plain, "4731860");
    if (plain.size > size + 7 || !match_find(&plain, &needles))
        abort();
    return 0;
}
