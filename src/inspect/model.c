/*
 * The JSON is checked in one pass and no tree is built: a library's tree costs many times the size
 * of a hostile body, and does not tell how a key was spelt.
 */
#include "inspect/model.h"

#include "base/text.h"

#include <errno.h>
#include <strings.h>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define INFLATE_STEP 65536
#define JSON_MAX_DEPTH 512
#define SURROGATE 0xd800
#define NOT_JSON "the body is not a JSON object"

/* Exactly one member, and nothing after it: servers differ on what to do with more. */
static int inflate_gzip(const char *data, size_t size, size_t limit, struct buf *out)
{
    z_stream stream = {.next_in = (const Bytef *)data, .avail_in = (uInt)size};
    int result = inflateInit2(&stream, 16 + MAX_WBITS);

    while (result == Z_OK && out->size <= limit) {
        stream.next_out = (Bytef *)buf_reserve(out, INFLATE_STEP);
        stream.avail_out = INFLATE_STEP;
        result = inflate(&stream, Z_NO_FLUSH);
        buf_commit(out, INFLATE_STEP - stream.avail_out);
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END && stream.avail_in == 0 ? 0 : -EBADMSG;
}

/* The library refuses a window above 128 MiB, and touches only as much of one as it fills. */
static int inflate_zstd(const char *data, size_t size, size_t limit, struct buf *out)
{
    ZSTD_inBuffer input = {data, size, 0};
    size_t wanted = 1;

    if (size < 4 || memcmp(data, "\x28\xb5\x2f\xfd", 4) != 0) /* no legacy or skippable frame */
        return -EBADMSG;

    ZSTD_DCtx *context = ZSTD_createDCtx();
    for (bool more = context != NULL; more && out->size <= limit;) {
        ZSTD_outBuffer output = {buf_reserve(out, INFLATE_STEP), INFLATE_STEP, 0};

        wanted = ZSTD_decompressStream(context, &output, &input);
        buf_commit(out, output.pos);
        more = wanted != 0 && !ZSTD_isError(wanted) && (input.pos < size || output.pos > 0);
    }
    ZSTD_freeDCtx(context);
    return wanted == 0 && input.pos == size ? 0 : -EBADMSG;
}

int model_inflate(const char *coding, const char *data, size_t size, size_t limit, struct buf *out)
{
    int result = -EBADMSG;

    if (strcasecmp(coding, "gzip") == 0)
        result = inflate_gzip(data, size, limit, out);
    else if (strcasecmp(coding, "zstd") == 0)
        result = inflate_zstd(data, size, limit, out);
    return out->size > limit ? -EFBIG : result;
}

struct json {
    const char *at, *end;
    char *model;
    const char *fault;
};

/*
 * The start of a string, decoded. A surrogate is dropped, as some parsers drop a lone one, and any
 * other escape but \/ or \u00XX becomes "?".
 */
struct string {
    char text[MODEL_NAME_SIZE];
    size_t size; /* of all of it */
    bool escaped;
};

static bool take(struct json *json, const char *any_of)
{
    bool found = json->at < json->end && *json->at && strchr(any_of, *json->at);

    json->at += found;
    return found;
}

static bool take_run(struct json *json, const char *any_of)
{
    const char *start = json->at;

    while (take(json, any_of))
        continue;
    return json->at > start;
}

static bool take_mark(struct json *json, const char *mark)
{
    take_run(json, " \t\r\n");
    return take(json, mark);
}

static bool take_word(struct json *json, const char *word)
{
    size_t size = strlen(word);
    bool found = (size_t)(json->end - json->at) >= size && memcmp(json->at, word, size) == 0;

    json->at += found ? size : 0;
    return found;
}

static bool take_number(struct json *json)
{
    static const char digits[] = "0123456789";

    take(json, "-");
    if ((!take(json, "0") && !take_run(json, digits)) ||
        (take(json, ".") && !take_run(json, digits)))
        return false;
    if (!take(json, "eE"))
        return true;
    take(json, "+-");
    return take_run(json, digits);
}

/* After the backslash. Returns the character, SURROGATE, or -1. */
static int take_escape(struct json *json, struct string *string)
{
    int code = 0;

    if (take(json, "/"))
        return '/';
    string->escaped = true;
    if (!take(json, "u"))
        return take(json, "\"\\bfnrt") ? '?' : -1;
    for (int i = 0; i < 4; i++) {
        int digit = json->at < json->end ? text_hex_digit(*json->at++) : -1;

        if (digit < 0)
            return -1;
        code = code << 4 | digit;
    }
    return code < 0x80 ? code : (code & 0xf800) == SURROGATE ? SURROGATE : '?';
}

/* After the opening quote. */
static bool take_string(struct json *json, struct string *string)
{
    string->size = 0;
    string->escaped = false;
    for (size_t tail = 0; json->at < json->end;) {
        int c = (unsigned char)*json->at++;

        if (c == '"') {
            string->text[string->size < MODEL_NAME_SIZE ? string->size : MODEL_NAME_SIZE - 1] = 0;
            return true;
        }
        if (c >= 0x80 && tail == 0)
            tail = text_utf8_length(json->at - 1, json->end - json->at + 1);
        if (c < ' ' || (c >= 0x80 && tail-- == 0))
            return false;
        if (c == '\\')
            c = take_escape(json, string);
        if (c < 0)
            return false;
        if (c == SURROGATE)
            continue;
        if (string->size < MODEL_NAME_SIZE)
            string->text[string->size] = (char)c;
        string->size++;
    }
    return false;
}

/* Go's parser ignores the case of a key, and one written in C may stop at an escaped NUL. */
static bool take_model(struct json *json, struct string *string)
{
    if (string->escaped || !text_equal(string->text, "model") || *json->model)
        json->fault = "the body's \"model\" key is repeated, escaped or in capitals";
    else if (!take_mark(json, "\"") || !take_string(json, string) || string->escaped ||
             string->size == 0 || string->size >= MODEL_NAME_SIZE)
        json->fault = "the body's \"model\" is not a plain string of 1 to 255 bytes";
    else
        memcpy(json->model, string->text, string->size + 1);
    return !json->fault;
}

static bool take_scalar(struct json *json, struct string *string)
{
    if (take(json, "\""))
        return take_string(json, string);
    return take_word(json, "true") || take_word(json, "false") || take_word(json, "null") ||
           take_number(json);
}

/* Reads one member or element. If that only opens a container, *closer is what will close it. */
static bool take_item(struct json *json, bool in_object, bool at_top, struct string *string,
                      const char **closer)
{
    *closer = NULL;
    if (in_object) {
        if (!take_mark(json, "\"") || !take_string(json, string) || !take_mark(json, ":"))
            return false;
        if (at_top && strcasecmp(string->text, "model") == 0)
            return take_model(json, string);
    }
    if (take_mark(json, "{["))
        *closer = json->at[-1] == '{' ? "}" : "]";
    return *closer || take_scalar(json, string);
}

static bool take_document(struct json *json)
{
    const char *closers[JSON_MAX_DEPTH] = {"}"};
    struct string string = {0};
    size_t depth = 1;

    if (!take_mark(json, "{"))
        return false;
    for (bool first = true; depth > 0;) {
        const char *closer = closers[depth - 1];

        if (take_mark(json, closer)) {
            depth--;
            first = false;
            continue;
        }
        if ((!first && !take_mark(json, ",")) ||
            !take_item(json, *closer == '}', depth == 1, &string, &closer))
            return false;
        first = closer != NULL;
        if (first && depth == JSON_MAX_DEPTH) {
            json->fault = "the body is nested more than 512 deep";
            return false;
        }
        if (first)
            closers[depth++] = closer;
    }
    take_run(json, " \t\r\n");
    return json->at == json->end;
}

const char *model_find(const char *data, size_t size, char name[MODEL_NAME_SIZE])
{
    struct json json = {data, data + size, name, NULL};

    *name = '\0';
    if (take_document(&json))
        return NULL;
    *name = '\0';
    return json.fault ? json.fault : NOT_JSON;
}
