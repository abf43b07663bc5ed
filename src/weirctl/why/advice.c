/*
 * From a denial to the narrowest lines that allow it. The sandbox chose every name in a denial, so
 * each is checked, or quoted so that it matches only itself. An adviser returns NULL once it has
 * added lines, or else the reason why none should be added.
 */
#include "weirctl/why/why.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/addresses.h"
#include "policy/decide.h"
#include "policy/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_TEXT 2000 /* escaped, it still fits in a profile's line */
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define UNRESERVED CAPITALS "abcdefghijklmnopqrstuvwxyz0123456789-._"

static const char raised_run[] = "the run is above the lowest level, and only a person can say "
                                 "whether this may receive its data";

/* One denial, as it is being dealt with. */
struct matter {
    struct adviser *adviser;
    struct draft *draft;
    const struct log_entry *entry;
    const char *told; /* what happened, for a comment */
    struct destination to;
    char address[HOST_NAME_SIZE + 16];      /* HOST:PORT; empty if the log holds no valid one */
    const struct recorded_endpoint *listed; /* an endpoint that has this address, or NULL */
    const struct address_rule *rule;        /* by which it does */
};

static bool is_made_of(const char *text, const char *allowed)
{
    return text && *text && strlen(text) <= MAX_TEXT && !text[strspn(text, allowed)];
}

static bool is_one_address(const struct address_rule *rule)
{
    return address_is_exact(rule) && rule->first_port == rule->last_port;
}

/* A path that this machine lacks is made optional, or the whole profile would be refused. */
static void add_path(struct matter *matter, struct section *section, const char *key,
                     const char *path)
{
    AUTO_BUF struct buf value = {0};

    if (access(path, F_OK) < 0)
        buf_add_text(&value, "?");
    value_quote(&value, path, false);
    draft_line(matter->draft, section, key, value.data);
}

/* The section of the endpoint that was made to stand for `model` at this address, or NULL. */
static struct section *made_for(const struct matter *matter, const char *model)
{
    AUTO_FREE char *key = xformat("%s %s", matter->address, model);

    return table_get(&matter->adviser->made, key);
}

/* A new endpoint with just this address. `model` is the name of one it stands for, or "". */
static struct section *make_endpoint(struct matter *matter, const char *model, bool plain_http)
{
    struct section *section = made_for(matter, model);
    char stem[40];
    char name[64];

    if (section)
        return section;
    snprintf(stem, sizeof stem, "%.39s", *matter->to.name ? matter->to.name : matter->entry->ip);
    for (char *colon = strchr(stem, ':'); colon; colon = strchr(colon, ':'))
        *colon = '-';
    snprintf(name, sizeof name, "%s-%u", stem, matter->to.port);
    for (size_t n = matter->draft->sections.count;
         table_get(&matter->adviser->recorded->names, name) ||
         draft_has_section(matter->draft, "endpoint", name);
         n++)
        snprintf(name, sizeof name, "%s-%u-%zu", stem, matter->to.port, n);

    AUTO_FREE char *address = xformat("%s%s", plain_http ? "http://" : "", matter->address);
    section = draft_section(matter->draft, "endpoint", name);
    draft_line(matter->draft, section, "address", address);
    table_put(&matter->adviser->made,
              pool_keep(&matter->draft->pool, xformat("%s %s", matter->address, model)), section);
    return section;
}

static struct section *copy_endpoint(struct matter *matter, const struct recorded_endpoint *model,
                                     const struct address_rule *rule, bool with_programs)
{
    struct section *section = made_for(matter, model->endpoint.name);

    if (section)
        return section;
    section = make_endpoint(matter, model->endpoint.name, rule->plain_http);
    draft_comment(matter->draft, section, "As in [endpoint %s], but for this address alone.",
                  model->endpoint.name);
    VEC_EACH (line, &model->lines)
        if (!text_equal(line->key, "address") &&
            !recorded_is_default(matter->adviser->recorded, line) &&
            (with_programs ||
             !(text_equal(line->key, "program") || text_equal(line->key, "helpers"))))
            draft_line(matter->draft, section, line->key, line->value);
    return section;
}

/* The rule by which `endpoint` ties with the one that was found for this address, or NULL. */
static const struct address_rule *tying_rule(const struct matter *matter,
                                             const struct recorded_endpoint *endpoint)
{
    const struct address_rule *found = matter->rule;

    VEC_EACH (rule, &endpoint->endpoint.addresses)
        if (address_compare_hosts(rule, found) == 0 && rule->first_port <= matter->to.port &&
            rule->last_port >= matter->to.port &&
            rule->last_port - rule->first_port == found->last_port - found->first_port)
            return rule;
    return NULL;
}

/*
 * The section in which a program gets this one address, under the rules that it already has. Only
 * the most specific address counts, so an exact one would cut off those whom a wider one serves:
 * their endpoints are then repeated for it.
 */
static struct section *section_for_program(struct matter *matter)
{
    const struct recorded_endpoint *listed = matter->listed;

    if (!listed)
        return make_endpoint(matter, "", false);
    if (is_one_address(matter->rule))
        return listed->endpoint.addresses.count == 1
                   ? draft_section(matter->draft, "endpoint", listed->endpoint.name)
                   : copy_endpoint(matter, listed, matter->rule, false);
    VEC_EACH (each, &matter->adviser->recorded->endpoints) {
        const struct address_rule *rule = tying_rule(matter, *each);

        if (rule)
            copy_endpoint(matter, *each, rule, true);
    }
    return made_for(matter, listed->endpoint.name);
}

static const char *access_at(const struct matter *matter, const char *path)
{
    const struct run_start *start = matter->adviser->recorded->start;
    const struct audit_path_rule *rule = start ? recorded_rule_at(start, path) : NULL;

    if (!start)
        return "read";
    return rule ? rule->access : "";
}

/* Naming a program makes it visible, so a path that only the sandbox made must never be named. */
static const char *check_program(const struct matter *matter)
{
    const char *program = matter->entry->program;

    if (!program || *program != '/' || strlen(program) > MAX_TEXT ||
        text_ends(program, " (deleted)"))
        return "the program has no path that a profile could name";

    const char *access = access_at(matter, program);
    if (!text_equal(access, "read") && !text_equal(access, "protect") &&
        !text_equal(access, "write"))
        return "the program may have been made inside the sandbox; install it on the host first";
    return NULL;
}

static void add_program(struct matter *matter, struct section *section)
{
    if (text_equal(access_at(matter, matter->entry->program), "write"))
        draft_comment(matter->draft, section, "Take care: the sandbox could write this program.");
    add_path(matter, section, "program", matter->entry->program);
}

static const char *advise_connection(struct matter *matter)
{
    const struct recorded *recorded = matter->adviser->recorded;
    enum ip_scope scope = *matter->to.name ? IP_PUBLIC : ip_scope(&matter->to.ip);
    const char *obstacle = check_program(matter);

    if (recorded->offline)
        return "the run was offline";
    if (!*matter->address)
        return "that is not an address that a profile could name";
    if (scope != IP_PUBLIC && scope != IP_PRIVATE)
        return "that is no ordinary server: such addresses hand out a cloud machine's credentials, "
               "or reach a whole network or this machine";
    if (matter->listed ? matter->listed->closed : recorded->above_lowest)
        return raised_run;
    if (obstacle)
        return obstacle;

    struct section *section = section_for_program(matter);
    draft_comment(matter->draft, section, "%s", matter->told);
    add_program(matter, section);
    return NULL;
}

static const char *advise_socket(struct matter *matter)
{
    const char *path = matter->entry->socket;

    if (matter->adviser->recorded->above_lowest)
        return "no socket can be granted above the lowest level";
    if (!path || *path != '/' || strlen(path) > MAX_TEXT)
        return "the socket has no path that a profile could name";

    struct section *section = draft_section(matter->draft, "files", "");
    draft_comment(matter->draft, section, "%s", matter->told);
    draft_comment(matter->draft, section,
                  "Take care: every program inside could then do all that this service allows.");
    add_path(matter, section, "socket", path);
    return NULL;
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

static const char *advise_query(struct matter *matter)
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
static const char *advise_request(struct matter *matter)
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

static const char *advise_model(struct matter *matter)
{
    const char *obstacle = check_request(matter);

    if (!is_made_of(matter->entry->model, UNRESERVED "/:@"))
        return "the request named no model, or one with an unusual name";
    if (!obstacle)
        draft_line(matter->draft, section_for_request(matter), "model", matter->entry->model);
    return obstacle;
}

static const struct remedy {
    const char *(*adviser)(struct matter *matter);
    const char *none; /* why there is no line, if there is no adviser */
} remedies[CAUSE_COUNT] = {
    [CAUSE_NONE] = {NULL, "this version does not know that cause"},
    [CAUSE_ENDPOINT_NOT_LISTED] = {advise_connection, NULL},
    [CAUSE_PROGRAM_NOT_PAIRED] = {advise_connection, NULL},
    [CAUSE_SOCKET_NOT_GRANTED] = {advise_socket, NULL},
    [CAUSE_REQUEST_NOT_ALLOWED] = {advise_request, NULL},
    [CAUSE_QUERY_NOT_ALLOWED] = {advise_query, NULL},
    [CAUSE_MODEL_NOT_ALLOWED] = {advise_model, NULL},
    [CAUSE_ADDRESS_DENIED] = {NULL, "[network] deny lists it, and no endpoint can undo that"},
    [CAUSE_ADDRESS_NOT_PUBLIC] = {NULL, "the name led to this machine, or to a link-local or "
                                        "private address; if that is meant, grant localhost:PORT "
                                        "or the exact name, or use connect-to"},
    [CAUSE_PROTOCOL_NOT_ALLOWED] = {NULL, "only TCP leaves, and only with TLS where requests are "
                                          "read, unless the address is http://"},
    [CAUSE_NAME_MISMATCH] = {NULL, "it connected to one name, and asked the server for another"},
    [CAUSE_BODY_TOO_LARGE] = {NULL, "the body outgrew a limit, and the log lacks its size"},
    [CAUSE_FOREIGN_CREDENTIAL] = {NULL, "the request held a key other than the one granted, so it "
                                        "was for someone else's account"},
    [CAUSE_MALFORMED_REQUEST] = {NULL, "servers could read that request in different ways"},
    [CAUSE_LEVEL_TOO_HIGH] = {NULL, "the endpoint is rated below the run, and only a person can "
                                    "say whether it may receive such data"},
};

static void read_destination(struct matter *matter)
{
    const struct log_entry *entry = matter->entry;
    const struct recorded *recorded = matter->adviser->recorded;
    struct destination *to = &matter->to;

    if (entry->port < 1 || entry->port > UINT16_MAX ||
        !(entry->hostname ? host_name_normalise(entry->hostname, to->name)
                          : entry->ip && ip_parse(entry->ip, &to->ip)))
        return;
    to->port = (uint16_t)entry->port;
    snprintf(matter->address, sizeof matter->address,
             *to->name || ip_is_v4(&to->ip) ? "%s:%u" : "[%s]:%u",
             *to->name ? to->name : ip_text(&to->ip).text, to->port);

    struct verdict verdict = decide_connect(&recorded->policy, to, &(struct caller){0});
    matter->rule = verdict.address;
    if (!verdict.endpoint)
        return;
    matter->listed = table_get(&recorded->names, verdict.endpoint->name);
    VEC_EACH (each, &recorded->endpoints)
        if (matter->listed->closed && !(*each)->closed && tying_rule(matter, *each)) {
            matter->rule = tying_rule(matter, *each);
            matter->listed = *each;
        }
}

static void tell(const struct refusal *refusal, struct buf *out)
{
    const struct log_entry *entry = &refusal->entry;
    const char *host = entry->hostname ? entry->hostname : entry->ip;

    buf_format(out, "%.100s -> ", entry->program ? entry->program : "?");
    if (entry->socket || !host)
        buf_format(out, "%.110s", entry->socket ? entry->socket : "?");
    else
        buf_format(out, strchr(host, ':') ? "[%.100s]:%lld" : "%.100s:%lld", host, entry->port);
    if (entry->method && entry->path)
        buf_format(out, " %.20s %.100s", entry->method, entry->path);
    buf_format(out, ": %s", entry->detail ? entry->detail : "denied");
    if (refusal->count > 1)
        buf_format(out, ", %" PRIu64 " times", refusal->count);
}

void advise(struct adviser *adviser, const struct refusal *refusal)
{
    const struct log_entry *entry = &refusal->entry;
    const struct remedy *remedy = &remedies[CAUSE_NONE];
    AUTO_BUF struct buf told = {0};

    tell(refusal, &told);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (entry->detail && text_equal(entry->detail, cause_name(cause)))
            remedy = &remedies[cause];

    struct matter matter = {
        .adviser = adviser, .draft = &adviser->draft, .entry = entry, .told = told.data};
    const char *obstacle = entry->expected ? "that denial is expected" : remedy->none;
    read_destination(&matter);
    obstacle = obstacle ? obstacle : remedy->adviser(&matter);
    if (obstacle) {
        draft_comment(&adviser->draft, NULL, "%s", told.data);
        draft_comment(&adviser->draft, NULL, "  No line is given: %s.", obstacle);
        if (entry->reason)
            draft_comment(&adviser->draft, NULL, "  The program was told: %s.", entry->reason);
    }
}
