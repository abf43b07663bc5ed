/*
 * A TCP server and its clients, for the benchmark and the stress tests. A connection's first byte
 * picks the service: echo, a sink or a source. Each client prints one line of result; run the
 * program alone for a list. Clients dial an HTTP proxy on $TRAFFIC_PROXY_PORT if that is set.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ECHO = 'E', SINK = 'U', SOURCE = 'D', MESSAGE_SIZE = 64, MOST_FDS = 1 << 20 };

static char block[256 * 1024];
static const char *host, *port;
static struct sockaddr_in target;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static long number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);

    if (end == text || *end || value < 0)
        errx(2, "not a number: %s", text);
    return value;
}

static bool look_up(const char *name, const char *service, struct sockaddr_in *address)
{
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, *found;

    if (getaddrinfo(name, service, &hints, &found) != 0)
        return false;
    memcpy(address, found->ai_addr, sizeof *address);
    freeaddrinfo(found);
    return true;
}

/* The server */

static void watch(int poller, int operation, int fd, unsigned events)
{
    if (epoll_ctl(poller, operation, fd, &(struct epoll_event){events, {.fd = fd}}) < 0)
        err(1, "epoll_ctl");
}

/* Returns false when the connection is over. */
static bool serve_one(int poller, int fd, char *service)
{
    if (*service == SOURCE)
        return send(fd, block, sizeof block, MSG_NOSIGNAL) >= 0 || errno == EAGAIN;

    ssize_t size = read(fd, block, sizeof block);
    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    if (!*service)
        *service = block[0];
    if (*service == SOURCE)
        watch(poller, EPOLL_CTL_MOD, fd, EPOLLOUT);
    return *service != ECHO || send(fd, block, (size_t)size, MSG_NOSIGNAL) == size;
}

static void serve(long backlog)
{
    static char services[MOST_FDS];
    int listener = socket(AF_INET, SOCK_STREAM, 0), poller = epoll_create1(0);
    struct epoll_event events[64];

    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&target, sizeof target) < 0 ||
        listen(listener, (int)backlog) < 0)
        err(1, "listen");
    watch(poller, EPOLL_CTL_ADD, listener, EPOLLIN);
    puts("listening");
    for (;;) {
        int count = epoll_wait(poller, events, 64, -1);
        for (int i = 0; i < count; i++) {
            int fd = events[i].data.fd;
            if (fd != listener) {
                if (!serve_one(poller, fd, &services[fd]))
                    close(fd);
            } else if ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0) {
                services[fd] = 0;
                watch(poller, EPOLL_CTL_ADD, fd, EPOLLIN);
            }
        }
    }
}

/* The clients */

static void tunnel(int fd)
{
    const char *login = getenv("TRAFFIC_PROXY_LOGIN");
    char reply[512] = "";

    dprintf(fd, "CONNECT %s:%s HTTP/1.1\r\nHost: %s:%s\r\nProxy-Authorization: Basic %s\r\n\r\n",
            host, port, host, port, login ? login : "");
    if (read(fd, reply, sizeof reply - 1) <= 0 || !strstr(reply, " 200 "))
        errx(1, "the proxy said: %s", reply);
}

/* Returns a descriptor, or -errno. */
static int try_dial(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (fd < 0)
        err(1, "socket");
    if (connect(fd, (struct sockaddr *)&target, sizeof target) < 0) {
        int cause = errno;
        close(fd);
        return -cause;
    }
    if (getenv("TRAFFIC_PROXY_PORT"))
        tunnel(fd);
    return fd;
}

static int dial(char service)
{
    int fd = try_dial();

    if (fd < 0)
        errx(1, "connect: %s", strerrorname_np(-fd));
    if (service != ECHO && write(fd, &service, 1) != 1)
        err(1, "write");
    return fd;
}

static void check_echo(int fd, long serial)
{
    char sent[MESSAGE_SIZE] = "", got[MESSAGE_SIZE];

    (void)snprintf(sent, sizeof sent, "%c%ld", ECHO, serial);
    if (send(fd, sent, sizeof sent, MSG_NOSIGNAL) != sizeof sent ||
        recv(fd, got, sizeof got, MSG_WAITALL) != sizeof got || memcmp(sent, got, sizeof got) != 0)
        errx(1, "message %ld did not come back", serial);
}

static void wait_for_end_of_input(void)
{
    while (getchar() != EOF)
        ;
}

static void stream(char service, long milliseconds)
{
    int fd = dial(service);
    double start = now(), bytes = 0;

    while (now() < start + (double)milliseconds / 1e3) {
        ssize_t size =
            service == SINK ? write(fd, block, sizeof block) : read(fd, block, sizeof block);
        if (size <= 0)
            errx(1, "the stream ended early");
        bytes += (double)size;
    }
    /* The sink closes once it has read everything. */
    if (service == SINK && (shutdown(fd, SHUT_WR) < 0 || read(fd, block, 1) != 0))
        errx(1, "the sink did not finish");
    printf("%.1f\n", bytes / (now() - start) / 1e6);
}

static void upload(long milliseconds)
{
    stream(SINK, milliseconds);
}

static void download(long milliseconds)
{
    stream(SOURCE, milliseconds);
}

static void one_by_one(long count)
{
    double start = now();

    for (long i = 0; i < count; i++) {
        int fd = dial(ECHO);
        check_echo(fd, i);
        close(fd);
    }
    printf("%.1f\n", (now() - start) / (double)count * 1e6);
}

static void hold(long count)
{
    static int fds[MOST_FDS];
    long held = 0;
    int fd = 0;

    while (held < count && held < MOST_FDS && (fd = try_dial()) >= 0) {
        check_echo(fd, held);
        fds[held++] = fd;
    }
    printf("held %ld %s\n", held, fd < 0 ? strerrorname_np(-fd) : "all");
    wait_for_end_of_input();
    for (long i = 0; i < held; i++)
        check_echo(fds[i], -i);
}

static void stall(long bytes)
{
    int fd = dial(SOURCE);

    puts("stalled");
    wait_for_end_of_input();
    for (ssize_t size; bytes > 0; bytes -= size) {
        if ((size = read(fd, block, sizeof block)) <= 0)
            errx(1, "the stream ended early");
    }
    puts("resumed");
}

static void denied(long count)
{
    for (long i = 0; i < count; i++) {
        int fd = try_dial();
        if (fd != -EACCES)
            errx(1, "attempt %ld: %s", i, fd < 0 ? strerrorname_np(-fd) : "connected");
    }
    printf("denied %ld\n", count);
}

static void names(long count)
{
    long found = 0;

    for (long i = 0; i < count; i++) {
        char name[300];
        (void)snprintf(name, sizeof name, "n%ld.%s", i, host);
        found += look_up(name, port, &(struct sockaddr_in){0});
    }
    printf("found %ld\n", found);
    one_by_one(1); /* at the address that HOST had before */
}

/* A process's peak counts what it was forked from, so this is done by a small program. */
static int peak(char **command)
{
    struct rusage usage;
    int status;
    pid_t child = fork();

    if (child == 0) {
        execvp(command[0], command);
        err(127, "%s", command[0]);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        err(1, "fork");
    (void)fprintf(stderr, "%ld\n", usage.ru_maxrss);
    return status != 0;
}

static const struct action {
    const char *name;
    void (*run)(long n);
    const char *help;
} actions[] = {
    {"serve", serve, "be the server, with a backlog of N"},
    {"up", upload, "send for N ms; print MB/s"},
    {"down", download, "receive for N ms; print MB/s"},
    {"connect", one_by_one, "N connections in turn, with one echo each; print microseconds each"},
    {"hold", hold, "open up to N connections; check each again at the end of input"},
    {"stall", stall, "ask for a stream; read N bytes of it only at the end of input"},
    {"denied", denied, "N attempts that must each fail with EACCES"},
    {"names", names, "look up N names below HOST, then connect to HOST"},
    {0},
};

static void prepare(void)
{
    const char *proxy_port = getenv("TRAFFIC_PROXY_PORT");
    struct rlimit limit;

    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < MOST_FDS ? limit.rlim_max : MOST_FDS;
    setrlimit(RLIMIT_NOFILE, &limit);
    if (!look_up(proxy_port ? "127.0.0.1" : host, proxy_port ? proxy_port : port, &target))
        errx(1, "cannot look up %s", host);
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "peak") == 0)
        return peak(argv + 2);
    for (const struct action *action = actions; argc == 5 && action->name; action++) {
        if (strcmp(argv[1], action->name) == 0) {
            host = argv[2];
            port = argv[3];
            prepare();
            action->run(number(argv[4]));
            return 0;
        }
    }
    puts("traffic peak COMMAND...: run it; print its peak memory in KiB, on stderr");
    puts("traffic ACTION HOST PORT N");
    for (const struct action *action = actions; action->name; action++)
        printf("  %-8s %s\n", action->name, action->help);
    return 2;
}
