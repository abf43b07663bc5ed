/*
 * Errors. A function that can fail returns a negative errno value and, if it takes a struct error,
 * leaves there one line for a person: the step, the cause and, where there is one, the fix. Only
 * the programs print.
 */
#pragma once

#define PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))

#define EXIT_WEIR_FAILED 125

struct error {
    int code; /* a positive errno value */
    char message[1024];
};

/* Sets the message as given. Returns -code. */
PRINTF(3, 4) int error_set(struct error *error, int code, const char *format, ...);

/* Sets "MESSAGE: strerror(errno)". Returns -errno. */
PRINTF(2, 3) int error_errno(struct error *error, const char *format, ...);

/* Puts "CONTEXT: " before the message. Returns -code. */
PRINTF(2, 3) int error_wrap(struct error *error, const char *format, ...);

/* Prints "PROGRAM: MESSAGE" as one line on stderr, with control characters escaped. */
PRINTF(1, 2) void say(const char *format, ...);

/* The name that say() prints, and the status with which die() exits. weir's are the default. */
void error_set_program(const char *name, int failure_status);

/* For a broken invariant or no memory: says so and exits at once. */
PRINTF(1, 2) _Noreturn void die(const char *format, ...);
