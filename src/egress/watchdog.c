/*
 * Keeps a program from blocking the supervisor through a socket that both hold: it can switch the
 * socket back to blocking mode, or leave the supervisor to close it with SO_LINGER. A timer's
 * signal ends such a call. That signal is no longer passed on to the command, so it is one that
 * nobody sends.
 */
#include "egress/egress-private.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

static const struct timeval quiet_time = {.tv_usec = 50000};
static const struct timespec period = {.tv_nsec = 250000000};

static void on_alarm(UNUSED int number)
{
}

static void rest(UNUSED evutil_socket_t fd, UNUSED short what, void *egress)
{
    timer_settime(((struct egress *)egress)->alarm, 0, &(struct itimerspec){0}, NULL);
}

bool watchdog_reserve(struct egress *egress)
{
    struct sigevent expiry = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX};

    if (!egress->has_alarm)
        egress->has_alarm = timer_create(CLOCK_MONOTONIC, &expiry, &egress->alarm) == 0;
    return egress->has_alarm;
}

void watchdog_arm(struct egress *egress)
{
    if (!watchdog_reserve(egress))
        return;
    if (!egress->watchdog) {
        sigset_t alarm;

        sigemptyset(&alarm);
        sigaddset(&alarm, SIGRTMAX);
        egress->watchdog = evtimer_new(egress->loop, rest, egress);
        if (!egress->watchdog ||
            sigaction(SIGRTMAX, &(struct sigaction){.sa_handler = on_alarm}, NULL) < 0 ||
            sigprocmask(SIG_UNBLOCK, &alarm, NULL) < 0)
            die("cannot set a timer: %s", strerror(errno));
    }
    if (evtimer_pending(egress->watchdog, NULL))
        return;
    timer_settime(egress->alarm, 0, &(struct itimerspec){period, period}, NULL);
    evtimer_add(egress->watchdog, &quiet_time);
}
