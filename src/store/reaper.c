#include "store/reaper.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/heap.h"
#include "base/thread.h"
#include "base/vector.h"
#include "types/type.h"

// Freeing less than either takes under a tenth of a millisecond. The allocator gives a very large
// allocation's pages back to the system as it frees it.
constexpr size_t FREED_AT_ONCE_COUNT = 4096;
constexpr size_t FREED_AT_ONCE_BYTES = 4 << 20;

typedef struct Job {
    void (*dispose)(void *garbage);
    void *garbage;
} Job;

typedef VECTOR(Job) Jobs;

struct Reaper {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    Jobs jobs;
    bool stopping;
    _Atomic int64_t backlog, finished;
    void (*rested)(void *context);
    void *context;
};

// Returns no jobs only when the reaper is to stop.
static Jobs await_jobs(Reaper *reaper) {
    pthread_mutex_lock(&reaper->mutex);
    while (reaper->jobs.count == 0 && !reaper->stopping)
        pthread_cond_wait(&reaper->changed, &reaper->mutex);
    Jobs jobs = reaper->jobs;
    reaper->jobs = (Jobs){};
    pthread_mutex_unlock(&reaper->mutex);
    return jobs;
}

static void *reap(void *argument) {
    Reaper *reaper = argument;
    for (Jobs jobs; (jobs = await_jobs(reaper)).count > 0; vector_free(&jobs)) {
        VECTOR_EACH (&jobs, job) job->dispose(job->garbage);
        heap_flush_thread();
        reaper->finished += (int64_t)jobs.count;
        int64_t done = (int64_t)jobs.count;
        if (atomic_fetch_sub(&reaper->backlog, done) == done) reaper->rested(reaper->context);
    }
    return nullptr;
}

Reaper *reaper_new(void (*rested)(void *context), void *context) {
    Reaper *reaper = mem_alloc(sizeof *reaper);
    *reaper = (Reaper){.mutex = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER,
                       .rested = rested,
                       .context = context};
    reaper->thread = thread_start("ondol-reaper", reap, reaper);
    return reaper;
}

void reaper_free(Reaper *reaper) {
    pthread_mutex_lock(&reaper->mutex);
    reaper->stopping = true;
    pthread_cond_signal(&reaper->changed);
    pthread_mutex_unlock(&reaper->mutex);
    pthread_join(reaper->thread, nullptr);
    mem_free(reaper);
}

void reaper_add(Reaper *reaper, void (*dispose)(void *garbage), void *garbage) {
    pthread_mutex_lock(&reaper->mutex);
    reaper->backlog++;
    vector_push(&reaper->jobs, (Job){dispose, garbage});
    pthread_cond_signal(&reaper->changed);
    pthread_mutex_unlock(&reaper->mutex);
}

static void free_boxed_value(void *box) {
    value_free(*(Value *)box);
    mem_free(box);
}

// Where a value may be empty, its count says little of its size.
static bool is_slow_to_free(Value value) {
    if (value.form != VALUE_OBJECT) return value.size > FREED_AT_ONCE_BYTES;
    const ValueType *type = value_type(value);
    return type->count(value) > FREED_AT_ONCE_COUNT ||
           (type->may_be_empty && value.root && type->memory(value) > FREED_AT_ONCE_BYTES);
}

void reaper_free_value(Reaper *reaper, Value value) {
    if (LIKELY(!is_slow_to_free(value))) {
        value_free(value);
        return;
    }
    Value *box = mem_alloc(sizeof *box);
    *box = value;
    reaper_add(reaper, free_boxed_value, box);
}

void reaper_free_buffer(Reaper *reaper, Buffer *buffer) {
    if (buffer->capacity > FREED_AT_ONCE_BYTES) reaper_add(reaper, mem_free, buffer->data);
    else mem_free(buffer->data);
    *buffer = (Buffer){};
}

int64_t reaper_backlog(const Reaper *reaper) { return reaper->backlog; }

int64_t reaper_finished(const Reaper *reaper) { return reaper->finished; }

void reaper_reset_finished(Reaper *reaper) { reaper->finished = 0; }
