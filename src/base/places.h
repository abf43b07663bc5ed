/* Where the user's and weir's own files are. Each result that is not const is the caller's. */
#pragma once

#include "base/error.h"

/* $HOME, or the account's home folder. NULL if neither is an absolute path. */
char *place_home(void);

/* $XDG_STATE_HOME/weir and $XDG_CONFIG_HOME/weir, made or not. NULL if there is no home. */
char *place_state(void);
char *place_config(void);

/* The state folder, made with mode 0700 if need be, as a canonical path. */
int place_make_state(char **path, struct error *error);

/* The running program, which is looked up once, and its folder. NULL if /proc cannot tell. */
const char *place_own_program(void);
char *place_own_folder(void);

/*
 * A file that is installed with weir, such as weir-inspect in PKGLIBEXECDIR. In a build folder it
 * is beside the running program; a moved installation takes it along.
 */
char *place_installed(const char *name, const char *installed);

/* The shipped profiles, found in the same way. */
char *place_profiles(void);
