/* From a command line to a resolved policy. weir and weirctl share this. */
#pragma once

#include "base/buf.h"
#include "policy/policy.h"

/* One option that stands for a profile key, in the order given. */
struct option_rule {
    const char *option; /* its long name, as "--read" */
    const char *value;
};

struct options {
    struct strv profiles;
    VEC(struct option_rule) rules;
    VEC(int) fds;
    const char *directory;
    const char *audit_file;
    bool offline, fail_on_deny, quiet, help, version;
    char **command; /* the rest of argv; command[0] is NULL if there is none */
};

/* `args` ends in NULL and does not hold the program's name. It must outlive the options. */
int options_parse(struct options *options, char **args, struct error *error);
void options_free(struct options *options);
void options_help(struct buf *out);

/* Reads the layers and resolves them against the host. Changes nothing on the host. */
int policy_load(struct policy *policy, const struct options *options, struct error *error);

/* The command's environment: what the policy passes from the host's, and what it sets. */
void policy_environment(const struct policy *policy, struct strv *env);

/* The policy as a profile that gives it back. `for_log` leaves out the values of variables. */
void policy_print(const struct policy *policy, bool for_log, struct buf *out);

/* For a live run: adds [PROGRAM=]HOST[:PORT] as --allow would. On failure nothing changes. */
int policy_allow(struct policy *policy, const char *spec, struct error *error);

/* For a live run: reads [HOSTPORT:]PORT and checks that this run may publish. */
int policy_check_publish(const struct policy *policy, const char *spec, struct publish_rule *rule,
                         struct error *error);
