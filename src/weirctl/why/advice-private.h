/* What the files of advice share. advice.c picks an adviser by the denial's cause. */
#pragma once

#include "policy/decide.h"
#include "weirctl/why/why.h"

#define MAX_TEXT 2000 /* escaped, it still fits in a profile's line */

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

/* Returns NULL once it has added lines, or else the reason why none should be added. */
typedef const char *advice_function(struct matter *matter);

/* advice-endpoint.c */

/* Fills in `to`, `address`, `listed` and `rule`, as far as the log allows. */
void find_destination(struct matter *matter);
bool is_one_address(const struct address_rule *rule);

/* A new endpoint with just this address. `model` is the name of one it stands for, or "". */
struct section *make_endpoint(struct matter *matter, const char *model, bool plain_http);

/* The section of the endpoint that was made to stand for `model` at this address, or NULL. */
struct section *made_for(const struct matter *matter, const char *model);

/* The section in which a program gets this one address, under the rules that it already has. */
struct section *section_for_program(struct matter *matter);

/* advice-connection.c */

advice_function advise_connection, advise_socket;

/* Why the program cannot be named, or NULL. Ask before add_program(). */
const char *check_program(const struct matter *matter);
void add_program(struct matter *matter, struct section *section);

/* advice-request.c */

advice_function advise_request, advise_query, advise_model;
