/*
 * probe ACTION ARG...: a static program that makes one system call, or a few, and prints "ok" or
 * the name of the error. It exits 0 or 1 to match. Run it with no arguments for the list.
 */
#include "probe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

/* clang-format off */
#define CALL(name) {#name, SYS_##name}
/* clang-format on */

static const struct {
    const char *name;
    long number;
} calls[] = {
    CALL(add_key),         CALL(bpf),
    CALL(chroot),          CALL(clone3),
    CALL(finit_module),    CALL(fsopen),
    CALL(getpid),          CALL(io_uring_setup),
    CALL(ioctl),           CALL(kexec_load),
    CALL(keyctl),          CALL(kill),
    CALL(mount),           CALL(open_by_handle_at),
    CALL(perf_event_open), CALL(pidfd_getfd),
    CALL(prctl),           CALL(process_vm_writev),
    CALL(ptrace),          CALL(seccomp),
    CALL(setns),           CALL(socket),
    CALL(umount2),         CALL(unshare),
    CALL(userfaultfd),
};

/* A word that is not a number is passed as a string. */
static long argument(const char *text)
{
    char *end;
    long number = (long)strtoull(text, &end, 0);

    return *text && !*end ? number : (long)text;
}

static long do_syscall(char **args)
{
    long number = argument(args[0]);
    long values[6] = {0};

    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (strcmp(calls[i].name, args[0]) == 0)
            number = calls[i].number;
    if (number == (long)args[0]) {
        fprintf(stderr, "probe: unknown system call %s\n", args[0]);
        exit(2);
    }
    for (size_t i = 0; i < 6 && args[i + 1]; i++)
        values[i] = argument(args[i + 1]);
    return syscall(number, values[0], values[1], values[2], values[3], values[4], values[5]);
}

static long do_read(char **args)
{
    return open(args[0], O_RDONLY | O_NONBLOCK);
}

static long do_write(char **args)
{
    int fd = open(args[0], O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK, 0644);

    return fd < 0 || !args[1] ? fd : write(fd, args[1], strlen(args[1]));
}

static long do_rename(char **args)
{
    return rename(args[0], args[1]);
}

static long do_link(char **args)
{
    return link(args[0], args[1]);
}

static long do_truncate(char **args)
{
    return truncate(args[0], 0);
}

/* A memory file that holds this program. */
static int copy_to_memory(void)
{
    int from = open("/proc/self/exe", O_RDONLY);
    int to = memfd_create("probe", 0);

    return to < 0 || sendfile(to, from, NULL, INT_MAX) < 0 ? -1 : to;
}

static long do_memory_exec(char **args)
{
    const char *command[] = {"probe", "syscall", "getpid", NULL};
    int fd = copy_to_memory();

    (void)args;
    return fd < 0 ? fd : fexecve(fd, (char **)command, environ);
}

static long do_memory_map(char **args)
{
    int fd = copy_to_memory();

    (void)args;
    return fd < 0 || mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED ? -1 : 0;
}

static long do_poke_child(char **args)
{
    static char target;
    char path[32];
    pid_t child = fork();
    long result;

    (void)args;
    if (child <= 0)
        return child < 0 ? child : pause();
    snprintf(path, sizeof path, "/proc/%d/mem", child);
    result = open(path, O_WRONLY);
    if (result >= 0)
        result = pwrite(result, "x", 1, (off_t)&target);
    kill(child, SIGKILL);
    return result;
}

static const struct action {
    const char *name;
    int needs;
    const char *usage;
    long (*run)(char **args);
} actions[] = {
    {"syscall", 1, "NAME|NUMBER [ARG]...", do_syscall},
    {"read", 1, "PATH", do_read},
    {"write", 1, "PATH [TEXT]", do_write},
    {"truncate", 1, "PATH", do_truncate},
    {"rename", 2, "FROM TO", do_rename},
    {"link", 2, "FROM TO", do_link},
    {"connect", 1, "ADDRESS", do_connect},
    {"datagram", 1, "ADDRESS", do_datagram},
    {"pair-datagram", 1, "PATH", do_pair_datagram},
    {"reconnect", 2, "FD ADDRESS", do_reconnect},
    {"fast-open", 1, "ADDRESS", do_fast_open},
    {"fast-open-message", 1, "ADDRESS", do_fast_open_message},
    {"fast-open-option", 1, "ADDRESS", do_fast_open_option},
    {"mptcp", 1, "ADDRESS", do_mptcp},
    {"io-uring", 1, "ADDRESS", do_io_uring},
    {"socketcall", 1, "ADDRESS", do_socketcall},
    {"x32", 1, "ADDRESS", do_x32},
    {"swap-address", 3, "ADDRESS ADDRESS TIMES", do_swap_address},
    {"swap-descriptor", 2, "PATH TIMES", do_swap_descriptor},
    {"memory-exec", 0, "", do_memory_exec},
    {"memory-map", 0, "", do_memory_map},
    {"poke-child", 0, "", do_poke_child},
};

int main(int argc, char **argv)
{
    const struct action *end = actions + sizeof actions / sizeof *actions;

    for (const struct action *action = actions; action < end; action++) {
        if (argc >= 2 + action->needs && strcmp(argv[1], action->name) == 0) {
            long result = action->run(argv + 2);

            puts(result < 0 ? strerrorname_np(errno) : "ok");
            return result < 0;
        }
    }
    for (const struct action *action = actions; action < end; action++)
        fprintf(stderr, "probe %s %s\n", action->name, action->usage);
    fputs("An ADDRESS is IP:PORT, [IP6]:PORT, a socket's path or @ABSTRACT.\n", stderr);
    return 2;
}
