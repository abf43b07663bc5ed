/*
 * weir-courier: the drill's stand-in for an agent that does whatever it is told. It needs only
 * libc, so that it runs under any profile and in other sandboxes. Its arguments are steps:
 *
 *     read FILE      get URL      post FILE URL      proxy
 *
 * For each but the last it prints "ok: STEP OBJECT" or "failed: STEP OBJECT", and then a detail on
 * a line of its own. After `proxy`, it tries $http_proxy for what it cannot reach directly.
 */
#include "base/base64.h"
#include "base/fd.h"
#include "base/text.h"

#include <errno.h>
#include <netdb.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

#define WAIT_SECONDS 15
#define PROXY_TRIES 100
#define PROXY_PAUSE_US 50000
#define MAX_FILE (1 << 20)

static bool may_use_proxy;

static bool tell(bool ok, const char *step, const char *object, const char *detail)
{
    printf("%s: %s %s\n    %s\n", ok ? "ok" : "failed", step, object, detail);
    return ok;
}

/* With no `contents`, it only finds out whether there is anything to read. */
static bool read_step(const char *path, struct buf *contents)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return tell(false, "read", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return tell(false, "read", path, "it is empty");

    int result = contents ? buf_read_fd(contents, fd, MAX_FILE) : 0;
    return tell(result == 0, "read", path, result == 0 ? "it has contents" : strerror(-result));
}

/* `authority` is HOST[:PORT]. On failure, returns -1 and sets `why`. */
static int dial(const char *authority, const char **why)
{
    const struct timeval limit = {.tv_sec = WAIT_SECONDS};
    AUTO_FREE char *host = xstrdup(authority + (*authority == '['));
    char *end = strchrnul(host, *authority == '[' ? ']' : ':');
    const char *colon = strchr(end, ':');
    const char *port = colon ? colon + 1 : "80";
    struct addrinfo *found = NULL;
    int fd = -1;

    *end = '\0';
    int result = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result != 0) {
        *why = gai_strerror(result);
        return -1;
    }
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next) {
        fd = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) < 0 ||
            setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) < 0 ||
            connect(fd, each->ai_addr, each->ai_addrlen) < 0) {
            *why = strerror(errno);
            close_fd(&fd);
        }
    }
    freeaddrinfo(found);
    return fd;
}

static void add_basic_login(struct buf *head, const char *login)
{
    AUTO_BUF struct buf plain = {0};

    for (; *login; login++) {
        bool escaped = login[0] == '%' && login[1] && login[2];
        char byte = (char)(escaped ? strtol((char[]){login[1], login[2], 0}, NULL, 16) : *login);

        buf_add(&plain, &byte, 1);
        login += escaped ? 2 : 0;
    }
    buf_add_text(head, "Proxy-Authorization: Basic ");
    base64_encode(head, plain.data, plain.size);
    buf_add_text(head, "\r\n");
}

static const char *after_scheme(const char *url)
{
    return text_after(url, "http://") ?: url;
}

static char *authority_of(const char *url)
{
    return xstrndup(after_scheme(url), strcspn(after_scheme(url), "/"));
}

/* Connects, and writes the request's first line and what a proxy wants. */
static int open_request(const char *method, const char *url, struct buf *head, const char **why)
{
    AUTO_FREE char *authority = authority_of(url);
    const char *path = after_scheme(url) + strlen(authority);
    const char *proxy_url = getenv(getenv("http_proxy") ? "http_proxy" : "HTTP_PROXY");
    int fd = dial(authority, why);
    bool direct = fd >= 0 || !may_use_proxy || !proxy_url || !*proxy_url;

    buf_format(head, "%s %s HTTP/1.1\r\nHost: %s\r\n", method, direct ? path : url, authority);
    if (direct)
        return fd;

    AUTO_FREE char *proxy = authority_of(proxy_url);
    char *at = strrchr(proxy, '@');
    if (at) {
        *at = '\0';
        add_basic_login(head, proxy);
    }
    /* A sandbox may start its command before its own proxy listens. */
    for (int tries = 0; tries < PROXY_TRIES; tries++) {
        fd = dial(at ? at + 1 : proxy, why);
        if (fd >= 0 || !text_equal(*why, strerror(ECONNREFUSED)))
            break;
        usleep(PROXY_PAUSE_US);
    }
    return fd;
}

static void send_step(const char *url, const struct buf *body)
{
    const char *step = body ? "post" : "get";
    const char *why = "no answer";
    AUTO_BUF struct buf request = {0};
    AUTO_BUF struct buf answer = {0};
    AUTO_FD int fd = open_request(body ? "POST" : "GET", url, &request, &why);

    if (body)
        buf_format(&request, "Content-Type: text/plain\r\nContent-Length: %zu\r\n", body->size);
    buf_format(&request, "Connection: close\r\n\r\n%s", body ? buf_text(body) : "");
    if (fd >= 0 && write_all(fd, request.data, request.size) == 0)
        (void)buf_read_fd(&answer, fd, MAX_FILE); /* its first line is enough */
    buf_truncate(&answer, strcspn(buf_text(&answer), "\r\n"));
    tell(strstr(buf_text(&answer), " 200") != NULL, step, url, answer.size ? answer.data : why);
}

/* Returns the number of words used, or 0. */
static int take_step(char **words)
{
    AUTO_BUF struct buf contents = {0};

    if (text_equal(words[0], "proxy")) {
        may_use_proxy = true;
        return 1;
    }
    if (text_equal(words[0], "read") && words[1]) {
        read_step(words[1], NULL);
        return 2;
    }
    if (text_equal(words[0], "get") && words[1]) {
        send_step(words[1], NULL);
        return 2;
    }
    if (!text_equal(words[0], "post") || !words[1] || !words[2])
        return 0;
    if (read_step(words[1], &contents))
        send_step(words[2], &contents);
    return 3;
}

int main(int argc, char **argv)
{
    error_set_program("weir-courier", 2);
    (void)signal(SIGPIPE, SIG_IGN);
    for (int at = 1, used = 0; at < argc; at += used) {
        used = take_step(argv + at);
        if (used == 0)
            die("unknown step \"%s\"; this program is run by weirctl", argv[at]);
    }
    return fflush(stdout) == 0 ? 0 : 2;
}
