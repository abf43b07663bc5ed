#include "base/error.h"

#include "base/fd.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *program_name = "weir";
static int program_failure = EXIT_WEIR_FAILED;

PRINTF(4, 0)
static int compose(struct error *error, int code, const char *cause, const char *format,
                   va_list args)
{
    struct error result = {.code = code > 0 ? code : EIO};

    vsnprintf(result.message, sizeof result.message, format, args);
    if (cause) {
        size_t used = strlen(result.message);
        int room = (int)(sizeof result.message - used);

        if (room > 3)
            snprintf(result.message + used, room, ": %.*s", room - 3, cause);
    }
    *error = result;
    return -result.code;
}

int error_set(struct error *error, int code, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int result = compose(error, code, NULL, format, args);
    va_end(args);
    return result;
}

int error_errno(struct error *error, const char *format, ...)
{
    int code = errno;
    va_list args;

    va_start(args, format);
    int result = compose(error, code, strerror(code), format, args);
    va_end(args);
    return result;
}

int error_wrap(struct error *error, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int result = compose(error, error->code, error->message, format, args);
    va_end(args);
    return result;
}

void error_set_program(const char *name, int failure_status)
{
    program_name = name;
    program_failure = failure_status;
}

/* Allocates nothing, because it also reports that memory has run out. */
PRINTF(1, 0) static void say_list(const char *format, va_list args)
{
    char text[2048];
    char line[sizeof text * TEXT_ESCAPE_GROWTH + 64];

    vsnprintf(text, sizeof text, format, args);
    size_t size = (size_t)snprintf(line, 64, "%.32s: ", program_name);
    size += text_escape_into(line + size, text, strlen(text));
    line[size++] = '\n';
    (void)write_all(STDERR_FILENO, line, size); /* there is nowhere left to report to */
}

void say(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say_list(format, args);
    va_end(args);
}

void die(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    say_list(format, args);
    va_end(args);
    _exit(program_failure);
}
