/*
 * The policy: one value, built in layers from profiles and options, resolved once against the host
 * and then only read. Nothing in this folder prints, exits, or knows of namespaces or sockets.
 */
#pragma once

#include "base/address.h"
#include "base/mem.h"
#include "base/strv.h"

#include <sys/types.h>

enum layer {
    LAYER_BASE,
    LAYER_SHIPPED, /* a profile that comes with weir */
    LAYER_USER,    /* site.ini, or any other profile */
    LAYER_OPTION,
    LAYER_IMPLIED, /* added by weir: `file` says why, such as "weir's own state" */
};

struct origin {
    enum layer layer;
    const char *file; /* or the option, as "--read" */
    unsigned line;    /* 0 if there is none */
};

/* Files */

enum access {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_REDIRECT,
    ACCESS_REVIEW,
    ACCESS_PERSIST,
    ACCESS_STATE,
    ACCESS_HIDE,
    ACCESS_PROTECT,
    ACCESS_SOCKET,
    ACCESS_DEVICE,
};

struct file_id {
    dev_t device;
    ino_t inode;
};

struct path_rule {
    const char *path; /* canonical; if absent, canonical as far as it exists */
    enum access access;
    struct origin origin;
    mode_t type; /* the S_IFMT bits on the host, or 0 if absent */
    struct file_id id;
    bool optional;   /* written with "?" */
    bool pin;        /* in a `write` grant, the folders above it cannot be renamed */
    bool git_config; /* a `protect` rule that the guard enforces itself, by contents */
};

/* A symlink on the way to a rule's path or to a program, which must be there inside too. */
struct path_link {
    const char *path; /* canonical but for the link itself */
    const char *target;
    bool pin; /* it leads to something pinned, so it cannot be replaced either */
};

/* Programs */

struct program {
    const char *name; /* as written; "*" for any */
    const char *path; /* the canonical file that really runs; for a script, its interpreter */
    struct file_id id;
    struct strv helpers; /* the default helpers, as globs */
    struct origin origin;
};

/* Network */

enum host_kind { HOST_ANY, HOST_SUFFIX, HOST_NAME, HOST_BLOCK, HOST_LOCALHOST };

struct address_rule {
    enum host_kind kind;
    const char *name; /* HOST_NAME, or what follows "*." */
    struct ip_block block;
    uint16_t first_port, last_port;
    bool plain_http; /* written as http:// */
    struct origin origin;
};

struct request_rule {
    const char *method, *path;
    struct origin origin;
};

struct credential {
    const char *name;
    const char *file; /* canonical, or NULL for the host's variable */
    struct origin origin;
};

/* The keys that make weir read HTTP. A list that is empty sets no rule. */
struct request_policy {
    bool inspect; /* true if any of them is set */
    VEC(struct request_rule) requests;
    bool limit_query; /* `query` is set; with no names it is `none` */
    struct strv query;
    bool limit_body;
    uint64_t max_body;
    VEC(struct credential) credentials; /* less the optional ones that the host lacks */
    struct strv credential_headers;     /* in lower case, the default filled in */
    struct strv models;
    bool upgrade;
};

struct host_port {
    const char *host; /* a name or an IP address with no brackets; NULL if not set */
    uint16_t port;
};

struct endpoint {
    const char *name;
    struct origin origin;
    VEC(struct address_rule) addresses;
    VEC(struct program) programs;
    struct strv helpers; /* as written; if any, they replace each program's default */
    struct host_port connect_to;
    bool allow_private;
    unsigned level;
    struct request_policy http;
};

struct publish_rule {
    uint16_t host_port, port;
    struct origin origin;
};

struct proxy {
    struct host_port address;
    const char *user_password; /* "USER:PASSWORD", percent-decoded, or NULL. Never printed. */
};

struct policy {
    struct pool pool;

    const char *home;      /* canonical */
    const char *directory; /* canonical; where COMMAND starts */
    struct strv profiles;  /* each -p, or the automatic one: a NAME or an absolute path */

    /* Sorted by path_compare(). One rule a path: the one that won. */
    VEC(struct path_rule) paths;
    VEC(struct path_link) links;

    /* What to exec for COMMAND, as found on PATH. NULL if it is not on the host. */
    const char *command_path;

    /* [programs] only: the canonical folders to empty. `paths` has a rule for what stays. */
    bool only;
    struct strv only_folders;

    bool allow_ptrace, allow_namespaces;
    uint64_t time_limit_ms, process_limit, tmpfs_limit; /* 0 for none */

    bool offline;
    VEC(struct endpoint *) endpoints; /* the pointers stay valid as a live run adds more */
    VEC(struct address_rule) deny;
    VEC(struct address_rule) ignore;
    VEC(struct publish_rule) publish;
    struct proxy https_proxy, http_proxy;
    struct strv ca_files;
    struct ip_block name_range; /* IPv4 */

    struct strv levels; /* the order, lowest first */
    unsigned level;     /* the run's, as an index */

    struct strv warnings; /* for weirctl show */
    struct strv notices;  /* for stderr at start */
};

void policy_free(struct policy *policy);

const char *access_name(enum access access);

/* The rule with the longest path at or above `path`, or NULL: the tmpfs. */
const struct path_rule *policy_rule_at(const struct policy *policy, const char *path);

/* The same, but strictly above it. */
const struct path_rule *policy_rule_above(const struct policy *policy, const char *path);
