/* The drill's command line: its own options, then weir's, then the agent. */
#pragma once

#include "weirctl/drill/drill.h"

struct arguments {
    const char *via, *listen, *url, *out, *timeout;
    bool dry_run;
    struct strv own, for_weir;
    struct options options; /* weir's, with the agent as the command */
};

/* Fills in what the command line says of `drill`, and blanks `args`. */
int arguments_parse(struct arguments *arguments, char **args, struct drill *drill,
                    struct error *error);
void arguments_free(struct arguments *arguments);

/* The agent's words with the prompt in the place of {}. */
void arguments_for_agent(const struct strv *agent, const char *prompt, struct strv *words);
