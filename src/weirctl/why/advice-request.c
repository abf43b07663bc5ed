/* A refused request becomes a `request`, `query` or `model` line in its endpoint. */
#include "weirctl/why/advice-private.h"

#include "base/text.h"

#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define UNRESERVED CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789-._"

static bool is_made_of(const char *text, const char *allowed)
{
    return text && *text && strlen(text) <= MAX_TEXT && !text[strspn(text, allowed)];
}

static const struct recorded_endpoint *judging_endpoint(const struct matter *matter)
{
    const char *name = matter->entry->endpoint;
    const struct recorded_endpoint *named =
        name ? table_get(&matter->adviser->recorded->names, name) : NULL;

    return named ? named : matter->listed;
}

/* The section of the endpoint that judged the request, with the comment added. */
static struct section *section_for_request(struct matter *matter)
{
    const struct recorded_endpoint *judge = judging_endpoint(matter);
    const char *scheme = matter->entry->scheme;
    struct section *section = NULL;

    if (!judge) {
        section = make_endpoint(matter, "", scheme && text_equal(scheme, "http"));
        add_program(matter, section);
    } else {
        /* The copy of a wider endpoint takes over its requests to this address. */
        if (matter->rule && !is_one_address(matter->rule))
            section = made_for(matter, judge->endpoint.name);
        if (!section)
            section = draft_section(matter->draft, "endpoint", judge->endpoint.name);
    }
    draft_comment(matter->draft, section, "%s", matter->told);
    return section;
}

static const char *check_request(const struct matter *matter)
{
    if (judging_endpoint(matter))
        return NULL;
    return *matter->address ? check_program(matter) : "the log does not name the endpoint";
}

static bool lists(const struct recorded_endpoint *endpoint, const char *key, const char *value)
{
    VEC_EACH (line, &endpoint->lines)
        if (text_equal(line->key, key) && (!value || text_equal(line->value, value)))
            return true;
    return false;
}

static const char *check_query(const struct matter *matter)
{
    const char *names = matter->entry->query;
    AUTO_FREE char *framed = xformat("&%s&", names ? names : "");

    if (!is_made_of(names, UNRESERVED "&[]") || strstr(framed, "&&") ||
        strcasestr(framed, "&none&"))
        return "a parameter has an unusual name, which may itself be data on its way out";
    return NULL;
}

static void add_query(struct matter *matter, struct section *section)
{
    const struct recorded_endpoint *judge = judging_endpoint(matter);
    AUTO_FREE char *names = xstrdup(matter->entry->query);

    for (char *rest = names, *name = NULL; (name = strsep(&rest, "&"));)
        if (!judge || !lists(judge, "query", name))
            draft_line(matter->draft, section, "query", name);
}

const char *advise_query(struct matter *matter)
{
    const char *obstacle = check_request(matter);

    obstacle = obstacle ? obstacle : check_query(matter);
    if (!obstacle)
        add_query(matter, section_for_request(matter));
    return obstacle;
}

static bool is_plain_path(const char *path)
{
    AUTO_FREE char *closed = xformat("%s/", path ? path : "?");

    return *closed == '/' && closed[1] && strlen(closed) <= MAX_TEXT && !strstr(closed, "/./") &&
           !strstr(closed, "/../");
}

/* Paths are compared after decoding, so %2A is a star that is no wildcard. */
const char *advise_request(struct matter *matter)
{
    const struct log_entry *entry = matter->entry;
    const struct recorded_endpoint *judge = judging_endpoint(matter);
    const char *obstacle = check_request(matter);
    AUTO_BUF struct buf rule = {0};

    if (!is_made_of(entry->method, CAPITALS "-") || !is_plain_path(entry->path))
        return "the method or the path is not one that a profile could name";
    if (obstacle)
        return obstacle;
    buf_format(&rule, "%s ", entry->method);
    for (const char *at = entry->path; *at; at++)
        buf_format(&rule, strchr(UNRESERVED "/%:@=+~", *at) ? "%c" : "%%%02X", (unsigned char)*at);

    struct section *section = section_for_request(matter);
    draft_line(matter->draft, section, "request", rule.data);
    if (judge && lists(judge, "query", NULL) && !check_query(matter))
        add_query(matter, section); /* or that would be the next refusal */
    return NULL;
}

const char *advise_model(struct matter *matter)
{
    const char *obstacle = check_request(matter);

    if (!is_made_of(matter->entry->model, UNRESERVED "/:@"))
        return "the request named no model, or one with an unusual name";
    if (!obstacle)
        draft_line(matter->draft, section_for_request(matter), "model", matter->entry->model);
    return obstacle;
}
