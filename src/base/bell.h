// Wakes one thread that has gone to sleep. A ring is remembered until that thread next waits.
#pragma once
#include <pthread.h>
#include <stdint.h>

typedef struct Bell {
    pthread_mutex_t mutex;
    pthread_cond_t rung;
    bool is_ringing;
} Bell;

void bell_init(Bell *bell);
void bell_destroy(Bell *bell);
void bell_ring(Bell *bell); // With any locks held.
void bell_wait(Bell *bell, int64_t timeout_ms);
