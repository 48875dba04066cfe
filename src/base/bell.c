#include "base/bell.h"

#include <time.h>

#include "base/clock.h"

void bell_init(Bell *bell) {
    *bell = (Bell){.mutex = PTHREAD_MUTEX_INITIALIZER, .rung = PTHREAD_COND_INITIALIZER};
}

void bell_destroy(Bell *bell) {
    pthread_cond_destroy(&bell->rung);
    pthread_mutex_destroy(&bell->mutex);
}

void bell_ring(Bell *bell) {
    pthread_mutex_lock(&bell->mutex);
    bell->is_ringing = true;
    pthread_cond_signal(&bell->rung);
    pthread_mutex_unlock(&bell->mutex);
}

void bell_wait(Bell *bell, int64_t timeout_ms) {
    int64_t until_us = clock_monotonic_us() + timeout_ms * 1000;
    struct timespec until = {.tv_sec = until_us / 1000000, .tv_nsec = until_us % 1000000 * 1000};
    pthread_mutex_lock(&bell->mutex);
    while (!bell->is_ringing &&
           pthread_cond_clockwait(&bell->rung, &bell->mutex, CLOCK_MONOTONIC, &until) == 0) {
    }
    bell->is_ringing = false;
    pthread_mutex_unlock(&bell->mutex);
}
