/* An answer, once given, is the same for any longer input, and a name is in its normal form. */
#include "base/mem.h"
#include "egress/hello.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char name[HOST_NAME_SIZE];
    char again[HOST_NAME_SIZE];
    enum hello whole = hello_read(data, size, name);
    enum hello part = hello_read(data, size ? data[size - 1] * size / 256 : 0, again);
    struct ip ip;

    assert(part == HELLO_INCOMPLETE || part == whole);
    assert(whole != HELLO_INCOMPLETE || size < HELLO_MAX_SIZE);
    if (whole == HELLO_NAMED && !ip_parse(name, &ip))
        assert(host_name_normalise(name, again) && strcmp(name, again) == 0);
    return 0;
}
