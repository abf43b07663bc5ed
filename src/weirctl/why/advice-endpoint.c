/* Which endpoint lists a denial's address, and which section of the draft stands for it. */
#include "weirctl/why/advice-private.h"

#include "base/text.h"
#include "policy/addresses.h"

#include <stdio.h>

bool is_one_address(const struct address_rule *rule)
{
    return address_is_exact(rule) && rule->first_port == rule->last_port;
}

struct section *made_for(const struct matter *matter, const char *model)
{
    AUTO_FREE char *key = xformat("%s %s", matter->address, model);

    return table_get(&matter->adviser->made, key);
}

struct section *make_endpoint(struct matter *matter, const char *model, bool plain_http)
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
 * Only the most specific address counts, so an exact one would cut off those whom a wider one
 * serves: their endpoints are then repeated for it.
 */
struct section *section_for_program(struct matter *matter)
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

void find_destination(struct matter *matter)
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
