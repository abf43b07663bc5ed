/*
 * A system call that seccomp has stopped and handed to the supervisor. The listener does not use
 * SYNC_WAKE_UP: it puts both on one processor, which makes a connection a tenth slower.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct notice {
    int listener;
    uint64_t id;
    pid_t thread;
    int call;
    uint64_t args[6];
};

/* 1 with a notice, 0 if there is none now, and -EPIPE if there never will be. */
int notice_receive(int listener, struct notice *notice);

/* Whether the thread still waits, which shows that what was read of it by number was its own. */
bool notice_is_valid(const struct notice *notice);

/* The call returns `result`; a negative one is an errno value. False if it was withdrawn. */
bool notice_answer(const struct notice *notice, int result);

/* The kernel makes the call, with arguments that the program may have changed since. */
void notice_continue(const struct notice *notice);

int notice_read(const struct notice *notice, uint64_t address, void *data, size_t size);
int notice_write(const struct notice *notice, uint64_t address, const void *data, size_t size);

/* Gives the program a copy of `fd`, and returns its number there. */
int notice_give(const struct notice *notice, int fd, bool close_on_exec);
