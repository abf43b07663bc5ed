/* The sandbox as the supervisor sees it. protocol.h has what passes between them. */
#pragma once

#include "base/inside.h"
#include "sandbox/descriptors.h"
#include "sandbox/landlock.h"
#include "sandbox/protocol.h"
#include "sandbox/view.h"

#include <signal.h>
#include <sys/resource.h>

/* All that the sandbox is made from. */
struct sandbox_plan {
    struct view_plan view;
    struct descriptors *descriptors;
    struct landlock landlock;
    char **command;
    char **env;
    char **own_arguments; /* main()'s, which init wipes along with the environment after them */

    /* As weir was started; the command gets them back. */
    sigset_t signal_mask;
    bool ignores_children;
    struct rlimit descriptor_limit;
};

struct sandbox {
    pid_t init, command; /* on the host */
    int notes, requests;
    int listener; /* seccomp's */
    struct inside_sockets sockets;
};

/* The signals that the supervisor and init block and read: all that are not faults. */
void sandbox_signals(sigset_t *set);

/* Forks init, which starts building at once. Those signals must be blocked. */
int sandbox_start(struct sandbox *sandbox, const struct sandbox_plan *plan, struct error *error);

/* Waits until the command's process is there and filtered, and fills in the rest of `sandbox`. */
int sandbox_await(struct sandbox *sandbox, struct error *error);

/* Asks for one or two sockets in the sandbox's network. They come on `requests`. */
int sandbox_ask(const struct sandbox *sandbox, const struct socket_request *request);
int sandbox_take_sockets(const struct sandbox *sandbox, int *fds, int count);

/* Ends the sandbox if it still runs, and waits until nothing of it is left. */
void sandbox_stop(struct sandbox *sandbox);
