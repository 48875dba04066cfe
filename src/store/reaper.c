#include "store/reaper.h"

#include <stdatomic.h>

#include "base/crew.h"
#include "base/heap.h"
#include "base/mem.h"
#include "types/type.h"

// Freeing less takes under a tenth of a millisecond, and little more than handing it over. The
// allocator gives a very large allocation's pages back to the system as it frees it.
constexpr size_t FREED_AT_ONCE_BYTES = 4 << 20;
constexpr size_t MANY_ELEMENTS = 4096;
constexpr size_t MANY_FREED_AT_ONCE_BYTES = 512 << 10; // They may be in many small allocations.
constexpr size_t TOO_MANY_TO_MEASURE = 1 << 16;

struct Reaper {
    Crew *crew;
    _Atomic int64_t backlog, finished;
    void (*rested)(void *context);
    void *context;
};

typedef struct Job {
    Task task;
    Reaper *reaper;
    void (*dispose)(void *garbage);
    void *garbage;
} Job;

Reaper *reaper_new(void (*rested)(void *context), void *context) {
    Reaper *reaper = mem_alloc(sizeof *reaper);
    *reaper = (Reaper){.crew = crew_new("ondol-reaper", 1), .rested = rested, .context = context};
    return reaper;
}

void reaper_free(Reaper *reaper) {
    crew_free(reaper->crew);
    mem_free(reaper);
}

static void reap(Task *task, void **) {
    Job *job = CONTAINER_OF(task, Job, task);
    Reaper *reaper = job->reaper;
    job->dispose(job->garbage);
    mem_free(job);
    heap_flush_thread(); // Those who wait for the memory look for it as soon as they are told.
    reaper->finished++;
    if (--reaper->backlog == 0) reaper->rested(reaper->context);
}

void reaper_add(Reaper *reaper, void (*dispose)(void *garbage), void *garbage) {
    Job *job = mem_alloc(sizeof *job);
    *job = (Job){{.run = reap}, reaper, dispose, garbage};
    reaper->backlog++;
    crew_add(reaper->crew, &job->task);
}

static void free_boxed_value(void *box) {
    value_free(*(Value *)box);
    mem_free(box);
}

static bool is_slow_to_free(Value value) {
    if (value.form != VALUE_OBJECT) return value.size > FREED_AT_ONCE_BYTES;
    const ValueType *type = value_type(value);
    size_t count = type->count(value);
    size_t bytes_max = count > MANY_ELEMENTS ? MANY_FREED_AT_ONCE_BYTES : FREED_AT_ONCE_BYTES;
    return count > TOO_MANY_TO_MEASURE ||
           (value.root && type->memory(value, SAMPLES_FEW) > bytes_max);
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
