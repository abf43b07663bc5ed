/*
 * Finds and reads the layers: base, each site.ini, each profile, then the options. A file's
 * includes are applied before its own keys, wherever they stand in it, and no file is applied
 * twice.
 */
#include "policy/loader.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/places.h"
#include "base/text.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

enum { FOLDER_USER, FOLDER_SYSTEM, FOLDER_SHIPPED, FOLDER_COUNT };

extern const char base_profile[]; /* profiles/base.ini */

struct profile {
    struct source source;
    const char *canonical;
    struct entries entries;
};

static void profile_free(struct profile *profile)
{
    VEC_FREE(&profile->entries);
}

void loader_locate_git(struct loader *loader)
{
    loader->git_located = true;
}

static const char *variable(void *context, const char *name)
{
    struct loader *loader = context;
    bool is_root = text_equal(name, "GIT_ROOT");

    if (text_equal(name, "PROFILE_DIR"))
        return loader->source.folder;
    if (!is_root && !text_equal(name, "GIT_COMMON_DIR"))
        return getenv(name);
    loader_locate_git(loader);
    return is_root ? loader->git_root : loader->git_common_dir;
}

void loader_init(struct loader *loader, struct policy *policy)
{
    *loader = (struct loader){
        .policy = policy,
        .resolver = {.policy = policy, .host = {.pool = &policy->pool, .directory = "/"}},
        .expander = {.pool = &policy->pool, .home = "/", .variable = variable, .context = loader},
    };
}

void loader_free(struct loader *loader)
{
    VEC_EACH (each, &loader->named) {
        VEC_FREE(&(*each)->levels);
        VEC_FREE(&(*each)->paths);
        if ((*each)->endpoint)
            endpoint_free((*each)->endpoint);
    }
    resolver_free(&loader->resolver);
    table_free(&loader->files_read);
    table_free(&loader->sections);
    table_free(&loader->values);
    VEC_FREE(&loader->open_files);
    VEC_FREE(&loader->profile_paths);
    VEC_FREE(&loader->named);
    VEC_FREE(&loader->paths);
    VEC_FREE(&loader->only);
    VEC_FREE(&loader->ca);
    VEC_FREE(&loader->allows);
}

static const char *profile_folder(struct loader *loader, size_t which)
{
    if (!loader->profile_folders[which]) {
        char *folder = which == FOLDER_USER     ? place_config()
                       : which == FOLDER_SYSTEM ? xstrdup(SYSCONFDIR "/weir")
                                                : place_profiles();

        loader->profile_folders[which] = pool_keep(&loader->policy->pool, folder);
    }
    return loader->profile_folders[which];
}

/* NULL if it is not there. One that cannot be looked at counts as there, and fails to open. */
static const char *file_in(struct loader *loader, size_t which, const char *name)
{
    const char *folder = profile_folder(loader, which);
    char *path =
        folder ? pool_keep(&loader->policy->pool, xformat("%s/%s.ini", folder, name)) : NULL;
    struct found found = path ? host_find(&loader->resolver.host, path) : (struct found){0};
    bool dangles = found.link_count > 0 &&
                   text_equal(path_name(found.links[found.link_count - 1].path), path_name(path));
    bool shut = found.failure == EACCES && host_find(&loader->resolver.host, folder).mode;

    return found.mode || dangles || shut ? path : NULL;
}

static bool is_open(const struct loader *loader, const char *canonical)
{
    VEC_EACH (file, &loader->open_files)
        if (text_equal(*file, canonical))
            return true;
    return false;
}

/* A file that is being read is passed over, so the user's claude.ini can include the shipped one.
 */
static const char *find_named(struct loader *loader, const char *name, enum layer *layer)
{
    const char *passed = NULL;

    for (size_t which = 0; which < FOLDER_COUNT; which++) {
        const char *path = file_in(loader, which, name);

        if (!path)
            continue;
        *layer = which == FOLDER_SHIPPED ? LAYER_SHIPPED : LAYER_USER;
        if (!is_open(loader, host_find(&loader->resolver.host, path).path))
            return path;
        passed = path;
    }
    return passed;
}

static int profile_read(struct loader *loader, const char *path, enum layer layer,
                        struct profile *profile, struct error *error)
{
    struct pool *pool = &loader->policy->pool;
    AUTO_BUF struct buf text = {0};
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int result = fd < 0 ? -errno : buf_read_fd(&text, fd, PROFILE_MAX_SIZE);

    if (result == -EFBIG)
        return error_set(error, EFBIG, "%s: a profile may not be larger than 1 MiB", path);
    if (result < 0)
        return error_set(error, -result, "cannot read the profile %s: %s", path, strerror(-result));

    /* Unlike the rules in it, a profile is named from where weir was started. */
    struct found found = host_find(&loader->resolver.host, loader_from_start(loader, path));
    profile->canonical = found.path;
    profile->source = (struct source){
        .file = path,
        .folder = S_ISREG(found.mode) ? pool_keep(pool, path_parent(found.path)) : NULL,
        .layer = layer,
    };
    return profile_parse(buf_text(&text), text.size, path, pool, &profile->entries, error);
}

static bool is_profile_key(const struct entry *entry, const char *key)
{
    return entry->key && strcasecmp(entry->kind, "profile") == 0 &&
           strcasecmp(entry->key, key) == 0;
}

/* The last value of a [profile] key, or NULL. */
static const char *own_value(struct loader *loader, const struct profile *profile, const char *key)
{
    struct value value = {0};
    struct error ignored;

    VEC_EACH (entry, &profile->entries) {
        const char *cursor = entry->value;

        if (is_profile_key(entry, key))
            value_next(&cursor, SYNTAX_PROSE, &loader->expander, &value, &ignored);
    }
    return value.text;
}

static bool is_automatic(struct loader *loader, const struct profile *profile)
{
    const char *text = own_value(loader, profile, "auto");
    struct error ignored;
    bool on = true;

    /* With a bad value it is applied, and so the mistake is reported. */
    return text && (parse_switch(text, &on, &ignored) < 0 || on);
}

static void names_in(struct loader *loader, size_t which, struct strv *names)
{
    const char *folder = profile_folder(loader, which);
    AUTO_FREE char *escaped = glob_escape(folder ? folder : "/dev/null");
    AUTO_FREE char *pattern = path_join(escaped, "*.ini");
    AUTO_STRV struct strv paths = {0};

    host_glob(&loader->resolver.host, pattern, false, &paths);
    VEC_EACH (path, &paths) {
        const char *name = path_name(*path);

        if (!text_equal(name, "site.ini") && !text_equal(name, "base.ini"))
            strv_take(names, xstrndup(name, strlen(name) - strlen(".ini")));
    }
}

static int no_such_profile(struct loader *loader, const struct value *name, struct error *error)
{
    struct spelling spelling = {.word = name->text};
    AUTO_STRV struct strv names = {0};

    for (size_t which = 0; which < FOLDER_COUNT; which++)
        names_in(loader, which, &names);
    VEC_EACH (each, &names)
        spelling_offer(&spelling, *each);
    origin_error(error, name->origin, "there is no profile named \"%s\"%s", name->text,
                 spelling.best ? ""
                               : "; `weirctl profiles` lists them, and a file's name has a / or "
                                 "ends in .ini");
    return spelling_suggest(&spelling, error);
}

static bool is_file_name(const char *text)
{
    return strchr(text, '/') || text_ends(text, ".ini");
}

static int apply_named(struct loader *loader, const struct value *name, struct error *error);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than PROFILE_MAX_DEPTH */
static int apply_includes(struct loader *loader, const struct profile *profile,
                          const struct entry *entry, struct error *error)
{
    struct value name = {.origin = {profile->source.layer, profile->source.file, entry->line}};

    for (const char *cursor = entry->value;;) {
        loader->source = profile->source;

        int result = value_next(&cursor, SYNTAX_LIST, &loader->expander, &name, error);
        if (result <= 0)
            return result < 0 ? origin_wrap(error, name.origin) : 0;
        if (name.missing || !*name.text)
            continue; /* entries_apply() reports it, if it is a mistake */
        if (is_file_name(name.text) && *name.text != '/' && profile->source.folder)
            name.text =
                pool_keep(&loader->policy->pool, path_join(profile->source.folder, name.text));
        if (apply_named(loader, &name, error) < 0)
            return -error->code;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int profile_apply(struct loader *loader, const struct profile *profile, struct error *error)
{
    const struct key *format = key_find(SECTION_PROFILE, "format");
    int result = 0;

    if (profile->source.layer != LAYER_BASE) {
        table_put(&loader->files_read, profile->canonical, loader);
        strv_add(&loader->policy->profile_files, profile->canonical);
        VEC_PUSH(&loader->profile_paths, loader_from_start(loader, profile->source.file));
    }
    VEC_EACH (entry, &profile->entries)
        if (result >= 0 && is_profile_key(entry, "format"))
            result = key_apply(loader, format, format->syntax, entry->value,
                               (struct origin){.file = profile->source.file, .line = entry->line},
                               error);
    VEC_PUSH(&loader->open_files, profile->canonical);
    VEC_EACH (entry, &profile->entries)
        if (result >= 0 && is_profile_key(entry, "include"))
            result = apply_includes(loader, profile, entry, error);
    loader->open_files.count--;
    loader->source = profile->source;
    return result < 0 ? result : entries_apply(loader, &profile->entries, error);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int apply_named(struct loader *loader, const struct value *name, struct error *error)
{
    CLEANUP(profile_free) struct profile profile = {0};
    enum layer layer = LAYER_USER;

    if (text_equal(name->text, "base"))
        return 0;

    const char *path =
        is_file_name(name->text) ? name->text : find_named(loader, name->text, &layer);
    if (!path)
        return name->optional ? 0 : no_such_profile(loader, name, error);

    struct found found = host_find(&loader->resolver.host, loader_from_start(loader, path));
    if (name->optional && found.failure == ENOENT)
        return 0;
    if (is_open(loader, found.path))
        return origin_error(error, name->origin, "%s includes itself", path);
    if (table_get(&loader->files_read, found.path))
        return 0;
    if (loader->open_files.count > PROFILE_MAX_DEPTH)
        return origin_error(error, name->origin, "includes are more than %d deep",
                            PROFILE_MAX_DEPTH);
    if (profile_read(loader, path, layer, &profile, error) < 0)
        return name->origin.line && !profile.canonical ? origin_wrap(error, name->origin)
                                                       : -error->code;
    return profile_apply(loader, &profile, error);
}

static int apply_base(struct loader *loader, struct error *error)
{
    CLEANUP(profile_free)
    struct profile base = {
        .source = {.file = "base", .layer = LAYER_BASE},
        .canonical = "",
    };
    int result = profile_parse(base_profile, strlen(base_profile), base.source.file,
                               &loader->policy->pool, &base.entries, error);

    return result < 0 ? result : profile_apply(loader, &base, error);
}

static int apply_site(struct loader *loader, size_t which, struct error *error)
{
    CLEANUP(profile_free) struct profile site = {0};
    const char *path = file_in(loader, which, "site");

    if (!path)
        return 0;
    if (profile_read(loader, path, LAYER_USER, &site, error) < 0)
        return -error->code;
    site.source.is_site = true;
    return profile_apply(loader, &site, error);
}

/* Applies the profile named like COMMAND; or, if others were chosen, points out its absence. */
static int apply_automatic(struct loader *loader, const struct options *options,
                           struct error *error)
{
    CLEANUP(profile_free) struct profile profile = {0};
    struct policy *policy = loader->policy;
    const char *name =
        options->command && options->command[0] ? path_name(options->command[0]) : "";
    enum layer layer = LAYER_USER;
    const char *path = *name ? find_named(loader, name, &layer) : NULL;

    if (!path || table_get(&loader->files_read, host_find(&loader->resolver.host, path).path))
        return 0;
    if (profile_read(loader, path, layer, &profile, error) < 0)
        return options->profiles.count ? 0 : -error->code;
    if (!is_automatic(loader, &profile))
        return 0;
    if (options->profiles.count) {
        strv_take(&policy->notices,
                  xformat("with -p, the profile %s is not used by itself; add -p %s", name, name));
        return 0;
    }
    strv_add(&policy->profiles, name);
    return profile_apply(loader, &profile, error);
}

int layers_read(struct loader *loader, const struct options *options, struct error *error)
{
    struct policy *policy = loader->policy;

    if (apply_base(loader, error) < 0 || apply_site(loader, FOLDER_SYSTEM, error) < 0 ||
        apply_site(loader, FOLDER_USER, error) < 0)
        return -error->code;
    VEC_EACH (each, &options->profiles) {
        const char *under_home = text_after(*each, "~/");
        struct value name = {
            .text =
                pool_keep(&policy->pool, under_home ? path_join(loader->expander.home, under_home)
                                                    : xstrdup(*each)),
            .origin = {LAYER_OPTION, "--profile", 0},
        };

        if (apply_named(loader, &name, error) < 0)
            return -error->code;
        strv_add(&policy->profiles,
                 is_file_name(name.text) ? loader_from_start(loader, name.text) : name.text);
    }
    if (apply_automatic(loader, options, error) < 0)
        return -error->code;
    loader->source = (struct source){.layer = LAYER_OPTION};
    return options_apply(loader, options, error);
}

static void list_one(struct loader *loader, const char *name, size_t which, profile_visitor *visit,
                     void *context)
{
    CLEANUP(profile_free) struct profile profile = {0};
    struct error error = {0};
    struct profile_summary summary = {
        .name = name,
        .path = file_in(loader, which, name),
        .shipped = which == FOLDER_SHIPPED,
    };

    if (!summary.path)
        return;
    if (profile_read(loader, summary.path, LAYER_USER, &profile, &error) < 0) {
        summary.problem = error.message;
    } else {
        summary.description = own_value(loader, &profile, "description");
        summary.automatic = is_automatic(loader, &profile);
    }
    visit(&summary, context);
}

void profiles_list(profile_visitor *visit, void *context)
{
    CLEANUP(policy_free) struct policy policy = {0};
    CLEANUP(loader_free) struct loader loader;
    AUTO_TABLE struct table seen = {0};

    loader_init(&loader, &policy);
    for (size_t which = 0; which < FOLDER_COUNT; which++) {
        AUTO_STRV struct strv names = {0};

        names_in(&loader, which, &names);
        VEC_EACH (name, &names)
            if (!table_put(&seen, pool_keep(&policy.pool, xstrdup(*name)), &seen))
                list_one(&loader, *name, which, visit, context);
    }
}
