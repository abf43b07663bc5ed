/*
 * Runs during the build and prints the system call filters as C, because libseccomp needs longer
 * to compile them than weir has to start.
 *
 * A filter is a chain of parts. The first is an allow-list, so a call that nobody thought of gets
 * ENOSYS, as do all calls of the i386 and x32 interfaces. Each later part refuses or diverts some
 * of the listed calls, and where libseccomp wrote "allow" it falls through to the next.
 *
 * The constants used here are the same on x86-64 and arm64.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* The kernel ignores the upper half of an int argument, so the filter must too. */
#define INT_IS(index, value) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, 0xffffffff, value)
#define HAS_FLAG(index, flag) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, flag, flag)
#define LACKS_FLAG(index, flag) SCMP_CMP(index, SCMP_CMP_MASKED_EQ, flag, 0)
#define TYPE_IS(type) SCMP_CMP(1, SCMP_CMP_MASKED_EQ, 0xf, type)
#define REQUEST_IS(type, number) SCMP_CMP(1, SCMP_CMP_MASKED_EQ, 0xffff, (type) << 8 | (number))
#define ABOVE(index, value) SCMP_CMP(index, SCMP_CMP_GT, value, 0)
#define EXACTLY(index, value) SCMP_CMP(index, SCMP_CMP_EQ, value, 0)

#define RULE(action, call, ...) \
    add_rule(action, call, COUNT(((struct scmp_arg_cmp[]){__VA_ARGS__})), \
             (struct scmp_arg_cmp[]){__VA_ARGS__})
#define REFUSE(code, call, ...) RULE(SCMP_ACT_ERRNO(code), call, __VA_ARGS__)

enum { NUMBERS = 1024 };

static scmp_filter_ctx context;
static uint32_t target;
static bool examined[NUMBERS]; /* the calls for which a part has an answer other than "allow" */

static void check(int result, const char *step)
{
    if (result < 0) {
        fprintf(stderr, "filter-gen: %s: %s\n", step, strerror(-result));
        exit(1);
    }
}

static void add_rule(uint32_t action, const char *call, unsigned count,
                     const struct scmp_arg_cmp *tests)
{
    int number = seccomp_syscall_resolve_name(call);
    int on_target = seccomp_syscall_resolve_name_arch(target, call);

    if (action != SCMP_ACT_ALLOW && on_target >= 0 && on_target < NUMBERS)
        examined[on_target] = true;

    /* An older libseccomp lacks the newest names. The allow-list then leaves them out too. */
    if (number != __NR_SCMP_ERROR)
        check(seccomp_rule_add_array(context, action, number, count, tests), call);
}

static void add_calls(uint32_t action, const char *calls)
{
    char call[64];

    for (int size = 0; sscanf(calls, "%63s%n", call, &size) == 1; calls += size)
        add_rule(action, call, 0, NULL);
}

/* Every way to a network but TCP, UDP and Unix sockets, and every way round connect(). */
static void part_no_other_networks(void)
{
    static const int inet[] = {AF_INET, AF_INET6};
    static const int netlink[] = {NETLINK_XFRM, NETLINK_AUDIT, NETLINK_NETFILTER};

    REFUSE(EAFNOSUPPORT, "socket", ABOVE(0, AF_NETLINK));
    for (int family = AF_INET + 1; family < AF_NETLINK; family++)
        if (family != AF_INET6)
            REFUSE(EAFNOSUPPORT, "socket", EXACTLY(0, family));
    for (size_t i = 0; i < COUNT(inet); i++) {
        /* SCTP, MPTCP and SMC by number; raw, SCTP, DCCP and packet sockets by type. */
        REFUSE(EPROTONOSUPPORT, "socket", EXACTLY(0, inet[i]), ABOVE(2, IPPROTO_UDP));
        REFUSE(EPERM, "socket", EXACTLY(0, inet[i]), HAS_FLAG(1, SOCK_RAW));
        REFUSE(EPROTONOSUPPORT, "socket", EXACTLY(0, inet[i]), HAS_FLAG(1, 4));
        REFUSE(EPROTONOSUPPORT, "socket", EXACTLY(0, inet[i]), HAS_FLAG(1, 8));
    }
    for (size_t i = 0; i < COUNT(netlink); i++)
        REFUSE(EPROTONOSUPPORT, "socket", EXACTLY(0, AF_NETLINK), INT_IS(2, netlink[i]));
    REFUSE(EPROTONOSUPPORT, "socket", EXACTLY(0, AF_NETLINK), ABOVE(2, NETLINK_KOBJECT_UEVENT));
    REFUSE(EOPNOTSUPP, "socketpair", ABOVE(0, AF_UNIX));

    REFUSE(EOPNOTSUPP, "sendto", HAS_FLAG(3, MSG_FASTOPEN));
    REFUSE(EOPNOTSUPP, "sendmsg", HAS_FLAG(2, MSG_FASTOPEN));
    REFUSE(EOPNOTSUPP, "sendmmsg", HAS_FLAG(3, MSG_FASTOPEN));
    REFUSE(EOPNOTSUPP, "setsockopt", INT_IS(1, IPPROTO_TCP), INT_IS(2, TCP_FASTOPEN_CONNECT));
}

static void part_always(void)
{
    enum { IOPRIO_WHO_PGRP = 2 };

    /* Typing into the terminal, and changing its driver. */
    REFUSE(EPERM, "ioctl", INT_IS(1, TIOCSTI));
    REFUSE(EPERM, "ioctl", INT_IS(1, TIOCLINUX));
    REFUSE(EPERM, "ioctl", INT_IS(1, TIOCSETD));

    /* A swap of blocks can change a file and not its ctime, which the guard goes by. */
    REFUSE(EPERM, "ioctl", REQUEST_IS('f', 15));  /* EXT4_IOC_MOVE_EXT */
    REFUSE(EPERM, "ioctl", REQUEST_IS('X', 109)); /* XFS_IOC_SWAPEXT */
    REFUSE(EPERM, "ioctl", REQUEST_IS(0xf5, 9));  /* F2FS_IOC_MOVE_RANGE */

    /* The caller's process group has members outside. */
    REFUSE(EPERM, "setpriority", INT_IS(0, PRIO_PGRP), INT_IS(1, 0));
    REFUSE(EPERM, "ioprio_set", INT_IS(0, IOPRIO_WHO_PGRP), INT_IS(1, 0));

    /* Any process of the user may lower init's limits, which would stop the guard. */
    REFUSE(EPERM, "prlimit64", INT_IS(0, 1), ABOVE(2, 0));

    /* Changing /proc/PID/exe, and answering one's own connect() once the supervisor is dead. */
    REFUSE(EPERM, "prctl", INT_IS(0, PR_SET_MM));
    REFUSE(EBUSY, "seccomp", HAS_FLAG(1, SECCOMP_FILTER_FLAG_NEW_LISTENER));
}

static void part_broker(void)
{
    add_calls(SCMP_ACT_NOTIFY, "connect getpeername");
}

static void part_group_signals(void)
{
    RULE(SCMP_ACT_NOTIFY, "kill", INT_IS(0, 0));
}

/* A Unix datagram reaches a path with no connect(). SOCK_RAW is another name for one. */
static void part_no_unix_datagrams(void)
{
    static const int types[] = {SOCK_DGRAM, SOCK_RAW};

    for (size_t i = 0; i < COUNT(types); i++) {
        REFUSE(EAFNOSUPPORT, "socket", INT_IS(0, AF_UNIX), TYPE_IS(types[i]));
        RULE(SCMP_ACT_NOTIFY, "socketpair", TYPE_IS(types[i]));
    }
}

static void part_no_ptrace(void)
{
    add_calls(SCMP_ACT_ERRNO(EPERM), "ptrace process_vm_readv process_vm_writev pidfd_getfd");
}

/* The other namespaces need a capability, which only a new user namespace would give. */
static void part_no_namespaces(void)
{
    REFUSE(EPERM, "clone", HAS_FLAG(0, CLONE_NEWUSER));
    REFUSE(EPERM, "unshare", HAS_FLAG(0, CLONE_NEWUSER));
    add_calls(SCMP_ACT_ERRNO(ENOSYS), "clone3"); /* its flags are in memory; libc falls back */
    add_calls(SCMP_ACT_ERRNO(EPERM),
              "setns mount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount "
              "fspick mount_setattr");
}

static void part_no_memory_files(void)
{
    add_calls(SCMP_ACT_ERRNO(ENOSYS), "memfd_create");
}

static void part_allow_list(void)
{
    add_calls(
        SCMP_ACT_ALLOW,
        /* Files */
        "access cachestat chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 "
        "faccessat faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchmodat2 fchown "
        "fchownat fcntl fdatasync fgetxattr flistxattr flock fremovexattr fsetxattr fstat fstatfs "
        "fsync ftruncate futimesat getcwd getdents getdents64 getxattr ioctl lchown lgetxattr "
        "link linkat listxattr llistxattr lremovexattr lseek lsetxattr lstat memfd_create mkdir "
        "mkdirat mknod mknodat newfstatat open openat openat2 pipe pipe2 pread64 preadv preadv2 "
        "pwrite64 pwritev pwritev2 read readahead readlink readlinkat readv removexattr rename "
        "renameat renameat2 rmdir sendfile setxattr splice stat statfs statx symlink symlinkat "
        "sync sync_file_range syncfs tee truncate umask unlink unlinkat utime utimensat utimes "
        "vmsplice write writev io_cancel io_destroy io_getevents io_pgetevents io_setup io_submit "
        /* Waiting and time */
        "alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl "
        "epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 futex futex_requeue futex_wait "
        "futex_waitv futex_wake getitimer gettimeofday inotify_add_watch inotify_init "
        "inotify_init1 inotify_rm_watch nanosleep pause poll ppoll pselect6 restart_syscall "
        "select setitimer time timer_create timer_delete timer_getoverrun timer_gettime "
        "timer_settime timerfd_create timerfd_gettime timerfd_settime times "
        /* Memory */
        "brk get_mempolicy madvise map_shadow_stack mbind membarrier mincore mlock mlock2 "
        "mlockall mmap mprotect mremap msync munlock munlockall munmap pkey_alloc pkey_free "
        "pkey_mprotect set_mempolicy "
        /* Processes and signals */
        "arch_prctl capget capset clone clone3 execve execveat exit exit_group fork "
        "get_robust_list getcpu getegid geteuid getgid getgroups getpgid getpgrp getpid getppid "
        "getpriority getrandom getresgid getresuid getrlimit getrusage getsid gettid getuid "
        "ioprio_get ioprio_set kill personality pidfd_open pidfd_send_signal prctl prlimit64 rseq "
        "rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn rt_sigsuspend "
        "rt_sigtimedwait rt_tgsigqueueinfo sched_get_priority_max sched_get_priority_min "
        "sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval "
        "sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield "
        "set_robust_list set_tid_address setfsgid setfsuid setgid setgroups setpgid setpriority "
        "setregid setresgid setresuid setreuid setrlimit setsid setuid sigaltstack signalfd "
        "signalfd4 sysinfo tgkill tkill uname vfork wait4 waitid "
        /* Sockets and IPC, all within the sandbox's namespaces */
        "accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
        "recvmsg sendmmsg sendmsg sendto setsockopt shutdown socket socketpair mq_getsetattr "
        "mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd "
        "semctl semget semop semtimedop shmat shmctl shmdt shmget "
        /* Confining oneself further */
        "landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp "
        /* Refused by other parts unless [syscalls] allow opens them */
        "ptrace process_vm_readv process_vm_writev pidfd_getfd unshare setns mount umount2 "
        "pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr "
        "sethostname setdomainname");
}

/* A whole filter, for weir-inspect: no file, no new socket or peer, no process, no new code. */
static void part_inspector(void)
{
    add_calls(SCMP_ACT_ALLOW,
              "brk madvise mremap munmap futex getpid getrandom sysinfo clock_gettime gettimeofday "
              "time exit exit_group restart_syscall rt_sigreturn close epoll_ctl epoll_pwait "
              "epoll_pwait2 epoll_wait poll ppoll recvfrom recvmsg shutdown");
    RULE(SCMP_ACT_ALLOW, "mmap", LACKS_FLAG(2, PROT_EXEC));
    RULE(SCMP_ACT_ALLOW, "mprotect", LACKS_FLAG(2, PROT_EXEC));
    RULE(SCMP_ACT_ALLOW, "sendto", LACKS_FLAG(3, MSG_FASTOPEN));
    RULE(SCMP_ACT_ALLOW, "sendmsg", LACKS_FLAG(2, MSG_FASTOPEN));
    RULE(SCMP_ACT_ALLOW, "setsockopt", INT_IS(1, IPPROTO_TCP), INT_IS(2, TCP_NODELAY));
    RULE(SCMP_ACT_ALLOW, "setsockopt", INT_IS(1, SOL_SOCKET), INT_IS(2, SO_LINGER));
}

static const struct part {
    const char *name;
    void (*add_rules)(void);
    bool is_allow_list;
} parts[] = {
    {"always", part_always, false},
    {"no_other_networks", part_no_other_networks, false},
    {"broker", part_broker, false},
    {"group_signals", part_group_signals, false},
    {"no_unix_datagrams", part_no_unix_datagrams, false},
    {"no_ptrace", part_no_ptrace, false},
    {"no_namespaces", part_no_namespaces, false},
    {"no_memory_files", part_no_memory_files, false},
    {"allow_list", part_allow_list, true}, /* after all that it leads to */
    {"inspector", part_inspector, true},
};

static size_t compile(const struct part *part, struct sock_filter *code)
{
    FILE *file = tmpfile();

    context = seccomp_init(part->is_allow_list ? SCMP_ACT_ERRNO(ENOSYS) : SCMP_ACT_ALLOW);
    check(file && context ? 0 : -ENOMEM, "starting");
    if (target != seccomp_arch_native()) {
        check(seccomp_arch_add(context, target), "adding the architecture");
        check(seccomp_arch_remove(context, SCMP_ARCH_NATIVE), "removing this architecture");
    }
    check(seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)), "BADARCH");
    part->add_rules();
    check(seccomp_export_bpf(context, fileno(file)), part->name);
    seccomp_release(context);

    rewind(file);
    size_t count = fread(code, sizeof *code, BPF_MAXINSNS, file);
    fclose(file);
    return count;
}

/* Runs a program that looks only at the architecture and the call's number. */
static bool allows(const struct sock_filter *step, uint32_t call)
{
    for (uint32_t value = 0;; step++) {
        switch (step->code) {
        case BPF_LD | BPF_W | BPF_ABS:
            check(step->k <= offsetof(struct seccomp_data, arch) ? 0 : -EINVAL, "an argument");
            value = step->k == offsetof(struct seccomp_data, arch) ? target : call;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            step += value == step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JGE | BPF_K:
            step += value >= step->k ? step->jt : step->jf;
            break;
        case BPF_JMP | BPF_JA:
            step += step->k;
            break;
        default:
            check(step->code == (BPF_RET | BPF_K) ? 0 : -EINVAL, "an unknown instruction");
            return step->k == SECCOMP_RET_ALLOW;
        }
    }
}

enum fate { REFUSED, ALLOWED, EXAMINED };

/* The calls from `first` up to the next run's. */
struct run {
    uint32_t first;
    enum fate fate;
};

/* A binary search among the runs takes count - 1 steps. `ends` is the step for the first fate. */
static void add_search(struct sock_filter *code, size_t at, const struct run *runs, size_t count,
                       size_t ends)
{
    size_t half = count / 2;
    size_t below = half > 1 ? at + 1 : ends + runs[0].fate;
    size_t above = count - half > 1 ? at + half : ends + runs[half].fate;

    code[at] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, runs[half].first,
                                            above - at - 1, below - at - 1);
    if (half > 1)
        add_search(code, below, runs, half, ends);
    if (count - half > 1)
        add_search(code, above, runs + half, count - half, ends);
}

/*
 * Writes the allow-list again as a search among runs of numbers, which falls through only for the
 * calls that another part examines. At each start the kernel compiles every instruction and tries
 * the filter on every number, so this takes a third of the time.
 */
static size_t condense(struct sock_filter *code)
{
    enum { HEAD = 3, LONGEST_JUMP = 250 };
    struct run runs[NUMBERS];
    size_t count = 0;

    for (uint32_t call = 0; call < NUMBERS; call++) {
        enum fate fate = !allows(code, call) ? REFUSED : examined[call] ? EXAMINED : ALLOWED;

        if (count == 0 || runs[count - 1].fate != fate)
            runs[count++] = (struct run){call, fate};
    }
    check(count > 1 && count < LONGEST_JUMP && runs[count - 1].fate == REFUSED ? 0 : -E2BIG,
          "condensing the allow-list");

    size_t ends = HEAD + count - 1;
    code[0] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch));
    code[1] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, target, 0, ends + REFUSED - 2);
    code[2] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    add_search(code, HEAD, runs, count, ends);
    code[ends + REFUSED] =
        (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
    code[ends + ALLOWED] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    return ends + EXAMINED;
}

static void print_part(const struct part *part)
{
    static struct sock_filter code[BPF_MAXINSNS];
    size_t count = compile(part, code);

    if (part->add_rules == part_allow_list)
        count = condense(code);
    printf("static const struct sock_filter filter_%s[] __attribute__((unused)) = {\n", part->name);
    for (size_t i = 0; i < count; i++) {
        struct sock_filter step = code[i];

        if (!part->is_allow_list && step.code == (BPF_RET | BPF_K) && step.k == SECCOMP_RET_ALLOW)
            step = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, count - i - 1);
        printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
    }
    printf("};\n");
}

int main(int argc, char **argv)
{
    enum { API_WITH_NOTIFY = 6 };

    target = argc == 2 ? seccomp_arch_resolve_name(argv[1]) : 0;

    check(target ? 0 : -EINVAL, "usage: filter-gen ARCHITECTURE");
    check(seccomp_api_set(API_WITH_NOTIFY), "ignoring the build machine's kernel");
    for (size_t i = 0; i < COUNT(parts); i++)
        print_part(&parts[i]);
    return fflush(stdout) == 0 ? 0 : 1;
}
