/*
 * Finds the gitlinks in git's index, versions 2 to 4 (gitformat-index(5)). The file may come from
 * the sandbox, and git checks little of it. In particular git's threads start at the offsets that
 * two extensions give, so those must agree with a reading from the start.
 */
#include "policy/git-files.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/git-config.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum { MODE_GITLINK = S_IFDIR | S_IFLNK, FLAG_EXTENDED = 0x4000, NAME_MASK = 0xfff };

struct cursor {
    const unsigned char *data;
    size_t at, end;
    bool bad;
};

struct place {
    uint32_t offset;
    bool whole_name; /* it does not depend on the entry before */
    bool unnamed_gitlink;
};

struct parser {
    struct git_index *index;
    struct cursor in;
    size_t hash_size, next_wanted;
    unsigned version;
    bool is_shared;
    struct buf name;
    VEC(struct place) places;
};

static const unsigned char *take(struct cursor *in, size_t size)
{
    in->bad |= size > in->end - in->at;
    if (in->bad)
        return NULL;
    in->at += size;
    return in->data + in->at - size;
}

static uint64_t take_number(struct cursor *in, size_t size)
{
    const unsigned char *bytes = take(in, size);
    uint64_t number = 0;

    for (size_t i = 0; bytes && i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static size_t take_varint(struct cursor *in)
{
    size_t byte = take_number(in, 1);
    size_t number = byte & 127;

    while (byte & 128) {
        in->bad |= number > PATH_MAX;
        byte = take_number(in, 1);
        number = (number + 1) << 7 | (byte & 127);
    }
    return number;
}

static bool is_plain(const char *path)
{
    AUTO_FREE char *framed = xformat("/%s/", path);

    return !strstr(framed, "//") && !strstr(framed, "/./") && !strstr(framed, "/../") &&
           !git_path_is_internal(path);
}

/* Returns how much of the name before was kept. */
static size_t read_name(struct parser *parser, size_t start, size_t stated)
{
    struct cursor *in = &parser->in;
    size_t dropped = parser->version == 4 ? take_varint(in) : parser->name.size;
    size_t kept = parser->name.size - dropped;
    size_t size = strnlen((const char *)in->data + in->at, in->end - in->at);
    const unsigned char *text = take(in, size + 1);

    in->bad |= dropped > parser->name.size || kept + size >= (size_t)4 * PATH_MAX ||
               (stated != NAME_MASK && stated != kept + size);
    if (in->bad)
        return 0;
    buf_truncate(&parser->name, kept);
    buf_add(&parser->name, text, size);
    if (parser->version != 4)
        take(in, (start - in->at) % 8);
    return kept;
}

static void read_entry(struct parser *parser)
{
    struct git_index *index = parser->index;
    struct cursor *in = &parser->in;
    struct place place = {.offset = in->at};

    take(in, 24);
    bool is_gitlink = (take_number(in, 4) & S_IFMT) == MODE_GITLINK;
    take(in, 12 + parser->hash_size);
    size_t flags = take_number(in, 2);
    if (flags & FLAG_EXTENDED)
        take(in, 2);
    place.whole_name = read_name(parser, place.offset, flags & NAME_MASK) == 0;
    if (parser->is_shared && parser->next_wanted < index->wanted.count &&
        index->wanted.items[parser->next_wanted] == parser->places.count) {
        parser->next_wanted++;
        is_gitlink = true;
    }
    place.unnamed_gitlink = is_gitlink && parser->name.size == 0;
    VEC_PUSH(&parser->places, place);
    if (index->sought && path_within(index->sought, buf_text(&parser->name)))
        index->has_sought = true;
    if (!in->bad && is_gitlink && parser->name.size > 0) {
        in->bad = !is_plain(parser->name.data);
        strv_add(&index->gitlinks, parser->name.data);
    }
}

static bool offsets_agree(const struct parser *parser, struct cursor *in)
{
    size_t position = 0;

    take(in, 4);
    while (!in->bad && in->at < in->end) {
        size_t offset = take_number(in, 4);

        if (position >= parser->places.count || parser->places.items[position].offset != offset ||
            !parser->places.items[position].whole_name)
            return false;
        position += take_number(in, 4);
    }
    return !in->bad && position == parser->places.count;
}

/* The Nth bit that is set gives the position in the shared file that the Nth entry replaces. */
static bool note_replaced(struct parser *parser, size_t *entry, size_t position)
{
    if (*entry >= parser->places.count)
        return false;
    if (parser->places.items[(*entry)++].unnamed_gitlink)
        VEC_PUSH(&parser->index->wanted, position);
    return true;
}

/* An EWAH bitmap: a word that gives a run of equal words and a count, then that many words. */
static bool read_replaced(struct parser *parser, struct cursor *in)
{
    size_t entry = 0;
    size_t position = 0;

    take(in, 4);
    for (size_t left = take_number(in, 4); left > 0 && !in->bad;) {
        uint64_t marker = take_number(in, 8);
        size_t run_end = position + (marker >> 1 & UINT32_MAX) * 64;
        size_t words = marker >> 33;

        for (; (marker & 1) && position < run_end; position++)
            if (!note_replaced(parser, &entry, position))
                return false;
        position = run_end;
        in->bad |= words >= left;
        for (left -= words + 1; words > 0 && !in->bad; words--) {
            uint64_t word = take_number(in, 8);

            for (int bit = 0; bit < 64; bit++, position++)
                in->bad |= (word >> bit & 1) && !note_replaced(parser, &entry, position);
        }
    }
    return !in->bad;
}

static bool read_link(struct parser *parser, struct cursor *in)
{
    char *name = parser->index->shared;
    const unsigned char *hash = take(in, parser->hash_size);
    unsigned any = 0;

    if (!hash || *name || parser->is_shared)
        return false;
    size_t used = snprintf(name, sizeof parser->index->shared, "sharedindex.");
    for (size_t i = 0; i < parser->hash_size; i++) {
        used += snprintf(name + used, 3, "%02x", hash[i]);
        any |= hash[i];
    }
    if (!any)
        *name = '\0';
    if (in->at == in->end)
        return true;
    take(in, 4); /* the bitmap of deleted entries, which can only make the list too long */
    take(in, take_number(in, 4) * 8 + 4);
    return read_replaced(parser, in);
}

static bool read_extensions(struct parser *parser)
{
    struct cursor *in = &parser->in;
    struct cursor last = {in->data, 0, in->end, false};
    size_t last_size = 12 + parser->hash_size;

    if (in->end >= last_size && memcmp(in->data + in->end - last_size, "EOIE", 4) == 0) {
        take(&last, in->end - last_size + 8);
        if (take_number(&last, 4) != in->at)
            return false;
    }
    while (in->at < in->end) {
        const unsigned char *kind = take(in, 4);
        size_t size = take_number(in, 4);
        struct cursor body = {take(in, size), 0, size, false};

        if (in->bad || (memcmp(kind, "IEOT", 4) == 0 && !offsets_agree(parser, &body)) ||
            (memcmp(kind, "link", 4) == 0 && !read_link(parser, &body)))
            return false;
    }
    return true;
}

bool git_index_parse(struct git_index *index, const struct buf *file, size_t hash_size)
{
    struct parser parser = {.index = index, .hash_size = hash_size, .is_shared = *index->shared};

    if (file->size < 12 + hash_size || memcmp(file->data, "DIRC", 4) != 0)
        return false;
    parser.in =
        (struct cursor){(const unsigned char *)file->data, 4, file->size - hash_size, false};
    parser.version = take_number(&parser.in, 4);
    parser.in.bad = parser.version < 2 || parser.version > 4;
    for (size_t left = take_number(&parser.in, 4); left > 0 && !parser.in.bad; left--)
        read_entry(&parser);

    bool good = !parser.in.bad && read_extensions(&parser);
    buf_free(&parser.name);
    VEC_FREE(&parser.places);
    return good;
}

void git_index_free(struct git_index *index)
{
    strv_free(&index->gitlinks);
    VEC_FREE(&index->wanted);
}

static size_t hash_size_of(const char *common, git_reader *read, void *context)
{
    AUTO_FREE char *path = path_join(common, "config");
    AUTO_GIT_CONFIG struct git_config config = {0};
    AUTO_BUF struct buf text = {0};

    if (read(context, path, GIT_CONFIG_MAX_SIZE, &text) == 0)
        git_config_parse(&config, text.data, text.size);

    const char *format = git_config_get(&config, "extensions", "objectformat");
    return format && text_equal(format, "sha256") ? 32 : 20;
}

/* A window on the file, so that a large index costs no memory. */
struct window {
    int fd;
    size_t start, size;
    unsigned char bytes[65536];
};

/* A cursor on `size` bytes at that offset; a bad one if the file ends first. */
static struct cursor window_at(struct window *window, size_t offset, size_t size)
{
    if (offset + size > window->start + window->size) {
        ssize_t got = pread(window->fd, window->bytes, sizeof window->bytes, (off_t)offset);

        window->start = offset;
        window->size = got < 0 ? 0 : got;
    }
    return (struct cursor){window->bytes + (offset - window->start), 0, size,
                           offset + size > window->start + window->size};
}

static bool skim(struct window *window, size_t hash_size, size_t end)
{
    enum { HEADER = 12, MODE_AT = 26, HASH_AT = 40, EXTENSION_HEADER = 8 };
    struct cursor in = window_at(window, 0, HEADER);
    size_t fixed = HASH_AT + hash_size + 2;
    size_t offset = HEADER;

    take(&in, 4);
    if ((take_number(&in, 4) | 1) != 3)
        return false;
    for (size_t left = take_number(&in, 4); left > 0; left--) {
        in = window_at(window, offset, fixed);
        if (in.bad || (in.data[MODE_AT] << 8 & S_IFMT) == MODE_GITLINK)
            return false;

        size_t flags = (size_t)in.data[fixed - 2] << 8 | in.data[fixed - 1];
        if ((flags & NAME_MASK) == NAME_MASK)
            return false;
        offset += (fixed + (flags & FLAG_EXTENDED ? 2 : 0) + (flags & NAME_MASK) + 8) & ~(size_t)7;
    }
    while (offset < end) {
        in = window_at(window, offset, EXTENSION_HEADER);
        if (in.bad || memcmp(take(&in, 4), "link", 4) == 0)
            return false;
        offset += EXTENSION_HEADER + take_number(&in, 4);
    }
    return offset == end;
}

bool git_index_is_plain(const char *folder, const char *common, git_reader *read)
{
    AUTO_FREE char *path = path_join(folder, "index");
    AUTO_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;

    /* A small one is read as quickly in full. */
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        (size_t)status.st_size < sizeof(struct window))
        return false;

    AUTO_FREE struct window *window = xalloc(sizeof *window);
    size_t hash_size = hash_size_of(common, read, NULL);
    window->fd = fd;
    return skim(window, hash_size, status.st_size - hash_size);
}

bool git_index_read(struct git_index *index, const char *folder, const char *common,
                    git_reader *read, void *context)
{
    AUTO_FREE char *path = path_join(folder, "index");
    AUTO_BUF struct buf file = {0};
    int result = read(context, path, GIT_INDEX_MAX_SIZE, &file);

    if (result < 0)
        return result == -ENOENT;

    size_t hash_size = hash_size_of(common, read, context);
    if (!git_index_parse(index, &file, hash_size))
        return false;
    if (!*index->shared)
        return true;

    AUTO_FREE char *shared = path_join(folder, index->shared);
    buf_truncate(&file, 0);
    return read(context, shared, GIT_INDEX_MAX_SIZE, &file) == 0 &&
           git_index_parse(index, &file, hash_size);
}
