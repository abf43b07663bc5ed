/* What weirctl's subcommands share: their arguments, and the run that they are about. */
#pragma once

#include "base/strv.h"
#include "weirctl/find-run.h"

#define EXIT_CTL_ERROR 2

/* What ctl_parse() returns for --help. It is negative, so a subcommand passes it on to main(). */
#define CTL_HELP (-4096)

/* Set `flag` for an option that takes no value, or else `value`. */
struct ctl_option {
    const char *name; /* as "--json"; NULL ends the table */
    bool *flag;
    const char **value;
    char letter; /* its short form, or 0 */
};

bool ctl_is_help(const char *word); /* which may be NULL */

/* The option in the table that `word` gives, with or without "=VALUE"; or NULL. */
const struct ctl_option *ctl_find_option(const struct ctl_option *option, const char *word);

/*
 * Reads options from anywhere before "--", and leaves the other words in `operands`, of which
 * there must be from `least` to `most`. A value is the next word or follows "="; giving one twice
 * is an error. `options` may be NULL, and so may `operands` if `most` is 0.
 */
int ctl_parse(char **args, const struct ctl_option *options, struct strv *operands, size_t least,
              size_t most, struct error *error);

/* The state folder, canonical if it exists; it is not made. An error inside a sandbox. */
int ctl_state(char **state, struct error *error);

/* Opens RUN, an id or the start of one. NULL is the latest run from the working directory. */
int ctl_find_run(struct run *run, const char *name, struct error *error);

/* The same, for a run that must be live. */
int ctl_find_live_run(struct run *run, const char *name, struct error *error);

/* For a default RUN that has no changes: names the latest other run from here that has some. */
void ctl_tell_other_changes(const struct run *run);
