/*
 * What weir-inspect might tell the supervisor: notes, each after a byte for its size. Whatever
 * they say, each connection ends exactly once, and each event is about one that is open.
 */
#define audit_request check_request
#define audit_denied check_denial
#include "egress/inspector.c" // NOLINT(bugprone-suspicious-include)

#include <assert.h>

static struct audit_connection connections[3];
static unsigned ends[COUNT(connections)];

int check_denial(UNUSED struct audit *audit, const struct audit_connection *connection,
                 const char *cause, UNUSED bool expected)
{
    assert(ends[connection - connections] == 0 && strlen(cause) > 0);
    return 0;
}

int check_request(struct audit *audit, const struct audit_connection *connection,
                  const struct audit_request *request)
{
    const char *texts[] = {request->method, request->path, request->query_names, request->model};

    for (size_t i = 0; i < COUNT(texts); i++)
        assert(!texts[i] || strlen(texts[i]) < 256);
    assert(request->status >= 0 && request->status < 600);
    return check_denial(audit, connection, request->cause ? request->cause : "none", false);
}

static void count_end(void *count, UNUSED uint64_t out, UNUSED uint64_t in, const char *failure)
{
    assert(!failure || strlen(failure) < 256);
    ++*(unsigned *)count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct policy policy;
    static const struct destination destination = {.name = "a.test"};
    struct inspector inspector = {.policy = &policy};
    struct note note;

    for (size_t i = 0; i < COUNT(connections); i++) {
        ends[i] = 0;
        VEC_PUSH(&inspector.slots, (struct inspection){.destination = &destination,
                                                       .connection = &connections[i],
                                                       .done = count_end,
                                                       .context = &ends[i]});
    }
    for (size_t at = 0; at < size && data[at] < size - at; at += 1 + data[at])
        if (!note_decode(&note, (const char *)data + at + 1, data[at]) ||
            !handle(&inspector, &note))
            break;
    stop(&inspector);
    for (size_t i = 0; i < COUNT(connections); i++)
        assert(ends[i] == 1);
    VEC_FREE(&inspector.slots);
    return 0;
}
