/* weir-inspect's confinement, in two stages. */
#pragma once

#include "base/error.h"

/*
 * Gives up capabilities, privileges, being traced or dumped, outliving the supervisor, and every
 * descriptor but the channel, the set-up and the standard three. Where there is Landlock, every
 * file too.
 */
int confine_process(struct error *error);

/* Gives up those three, and every system call but those for memory and the sockets it is given. */
int confine_calls(struct error *error);
