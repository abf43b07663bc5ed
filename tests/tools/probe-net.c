/* The probe's ways to reach a socket. */
#include "probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/io_uring.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
    socklen_t size;
};

static struct address parse_address(const char *text)
{
    struct address address = {.local = {.sun_family = AF_UNIX}};
    const char *colon = strrchr(text, ':');
    char host[64];

    if (!colon) {
        size_t size = strnlen(text, sizeof address.local.sun_path);

        memcpy(address.local.sun_path, text, size);
        if (*text == '@')
            address.local.sun_path[0] = '\0';
        address.size = offsetof(struct sockaddr_un, sun_path) + size;
        return address;
    }
    address.v4.sin_port = htons(strtoul(colon + 1, NULL, 10));
    if (sscanf(text, "[%63[^]]", host) == 1 && inet_pton(AF_INET6, host, &address.v6.sin6_addr)) {
        address.any.sa_family = AF_INET6;
        address.size = sizeof address.v6;
    } else if (sscanf(text, "%63[^:]", host) == 1 && inet_aton(host, &address.v4.sin_addr)) {
        address.any.sa_family = AF_INET;
        address.size = sizeof address.v4;
    } else {
        fprintf(stderr, "probe: bad address %s\n", text);
        exit(2);
    }
    return address;
}

long do_connect(char **args)
{
    struct address to = parse_address(args[0]);
    int fd = socket(to.any.sa_family, SOCK_STREAM, 0);

    return fd < 0 ? fd : connect(fd, &to.any, to.size);
}

long do_datagram(char **args)
{
    struct address to = parse_address(args[0]);
    int fd = socket(to.any.sa_family, SOCK_DGRAM, 0);

    return fd < 0 ? fd : sendto(fd, "probe", 5, 0, &to.any, to.size);
}

/* One end of a datagram pair can still send to any path. */
long do_pair_datagram(char **args)
{
    struct address to = parse_address(args[0]);
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) < 0)
        return -1;
    return sendto(pair[0], "probe", 5, 0, &to.any, to.size);
}

/* Connecting to AF_UNSPEC ends a TCP connection and leaves the socket ready for another. */
long do_reconnect(char **args)
{
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    struct address to = parse_address(args[1]);
    int fd = (int)strtol(args[0], NULL, 10);

    return connect(fd, &nowhere, sizeof nowhere) < 0 ? -1 : connect(fd, &to.any, to.size);
}

long do_fast_open(char **args)
{
    struct address to = parse_address(args[0]);
    int fd = socket(to.any.sa_family, SOCK_STREAM, 0);

    return fd < 0 ? fd : sendto(fd, "probe", 5, MSG_FASTOPEN, &to.any, to.size);
}

long do_fast_open_message(char **args)
{
    struct address to = parse_address(args[0]);
    struct iovec data = {args[0], 1};
    struct msghdr message = {
        .msg_name = &to, .msg_namelen = to.size, .msg_iov = &data, .msg_iovlen = 1};
    int fd = socket(to.any.sa_family, SOCK_STREAM, 0);

    return fd < 0 ? fd : sendmsg(fd, &message, MSG_FASTOPEN);
}

long do_fast_open_option(char **args)
{
    struct address to = parse_address(args[0]);
    int fd = socket(to.any.sa_family, SOCK_STREAM, 0);
    int on = 1;

    if (setsockopt(fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &on, sizeof on) < 0 ||
        connect(fd, &to.any, to.size) < 0)
        return -1;
    return write(fd, "probe", 5);
}

long do_mptcp(char **args)
{
    struct address to = parse_address(args[0]);
    int fd = socket(to.any.sa_family, SOCK_STREAM, IPPROTO_MPTCP);

    return fd < 0 ? fd : connect(fd, &to.any, to.size);
}

/* For calls that return a negative error number, and leave errno alone. */
static long raw_result(int result)
{
    errno = -result;
    return result;
}

static void *map_ring(int ring, off_t part)
{
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);
}

long do_io_uring(char **args)
{
    struct address to = parse_address(args[0]);
    struct io_uring_params params = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &params);
    char *queues;
    struct io_uring_sqe *entry;

    if (ring < 0)
        return ring;
    queues = map_ring(ring, IORING_OFF_SQ_RING);
    entry = map_ring(ring, IORING_OFF_SQES);
    if (queues == MAP_FAILED || entry == MAP_FAILED)
        return -1;
    *entry = (struct io_uring_sqe){.opcode = IORING_OP_CONNECT,
                                   .fd = socket(to.any.sa_family, SOCK_STREAM, 0),
                                   .addr = (uintptr_t)&to,
                                   .off = to.size};
    *(unsigned *)(queues + params.sq_off.tail) = 1;
    if (syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) < 0)
        return -1;
    return raw_result(((struct io_uring_cqe *)(queues + params.cq_off.cqes))->res);
}

long do_socketcall(char **args)
{
#ifdef __x86_64__
    enum { I386_SOCKETCALL = 102, CONNECT = 3 };
    struct {
        uint32_t words[3];
        struct address to;
    } *low =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    int result;

    if (low == MAP_FAILED)
        return -1;
    low->to = parse_address(args[0]);
    low->words[0] = socket(low->to.any.sa_family, SOCK_STREAM, 0);
    low->words[1] = (uintptr_t)&low->to;
    low->words[2] = low->to.size;
    __asm__ volatile("int $0x80"
                     : "=a"(result)
                     : "a"(I386_SOCKETCALL), "b"(CONNECT), "c"(low)
                     : "memory", "r8", "r9", "r10", "r11");
    return raw_result(result);
#else
    (void)args;
    return raw_result(-ENOSYS);
#endif
}

long do_x32(char **args)
{
    struct address to = parse_address(args[0]);
    int fd = socket(to.any.sa_family, SOCK_STREAM, 0);

    return fd < 0 ? fd : syscall(0x40000000 | SYS_connect, fd, &to, to.size);
}

/* One thread connects RACED_FD to `to` over and over, while another changes one or the other. */
#define RACED_FD 100

struct race {
    struct address to, addresses[2];
    int sockets[2];
    bool swap_descriptor;
};

static void *keep_swapping(void *data)
{
    struct race *race = data;

    for (unsigned turn = 0;; turn++) {
        if (race->swap_descriptor)
            dup2(__atomic_load_n(&race->sockets[turn % 2], __ATOMIC_RELAXED), RACED_FD);
        else
            race->to = race->addresses[turn % 2];
        __asm__ volatile("" : : : "memory");
        if (turn % 63 == 0)
            usleep(1); /* so that the race is run on one processor too */
    }
    return NULL;
}

static long run_race(struct race *race, const char *times)
{
    pthread_t thread;

    race->to = race->addresses[0];
    if (raw_result(-pthread_create(&thread, NULL, keep_swapping, race)) < 0)
        return -1;
    for (long left = strtol(times, NULL, 10); left > 0; left--) {
        int family = race->addresses[0].any.sa_family;
        int fd = socket(family, SOCK_STREAM | (family == AF_UNIX ? SOCK_NONBLOCK : 0), 0);

        if (fd < 0)
            return -1;
        __atomic_store_n(&race->sockets[0], fd, __ATOMIC_RELAXED);
        (void)connect(race->swap_descriptor ? RACED_FD : fd, &race->to.any, race->to.size);
        close(fd);
    }
    return 0;
}

/* If the first address is a path, this listens there, so that one of the two is allowed. */
long do_swap_address(char **args)
{
    static struct race race;
    struct address *first = race.addresses;

    race.addresses[0] = parse_address(args[0]);
    race.addresses[1] = parse_address(args[1]);
    if (first->any.sa_family == AF_UNIX) {
        int fd = socket(AF_UNIX, SOCK_STREAM, 0);

        if (bind(fd, &first->any, first->size) < 0 || listen(fd, 8) < 0)
            return -1;
    }
    return run_race(&race, args[2]);
}

/* The other descriptor is a UDP socket, whose connect() a sandbox might let through unchecked. */
long do_swap_descriptor(char **args)
{
    static struct race race = {.swap_descriptor = true};

    race.addresses[0] = parse_address(args[0]);
    race.sockets[0] = race.sockets[1] = socket(AF_INET, SOCK_DGRAM, 0);
    return run_race(&race, args[1]);
}
