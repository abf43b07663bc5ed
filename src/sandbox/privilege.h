/* Giving up capabilities, in each of the three processes. */
#pragma once

#include "base/error.h"

/* The command: none in any set, and none to be had from exec, not even as uid 0. */
int privilege_drop_for_command(struct error *error);

/* init: only what it needs in the sandbox's namespaces while the command runs. */
int privilege_drop_for_init(struct error *error);

/* A process on the host: no capability, and closed to the user's other processes. */
int privilege_drop_all(struct error *error);

/* The supervisor, before it reads anything that the sandbox sent. */
int privilege_drop_for_supervisor(struct error *error);
