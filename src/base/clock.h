/* The two clocks, in milliseconds, and files' times. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_ms(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline uint64_t time_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline int64_t steady_ms(void)
{
    return clock_ms(CLOCK_MONOTONIC);
}

static inline int64_t wall_ms(void)
{
    return clock_ms(CLOCK_REALTIME);
}
