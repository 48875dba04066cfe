#include "base/crew.h"

#include "base/heap.h"
#include "base/thread.h"
#include "base/vector.h"

struct Crew {
    const char *thread_name;
    size_t threads_max;
    pthread_mutex_t mutex; // Guards the rest.
    pthread_cond_t changed;
    VECTOR(pthread_t) threads;
    Link queue;
    size_t unfinished;
    bool stopping;
};

Crew *crew_new(const char *thread_name, size_t threads_max) {
    Crew *crew = mem_alloc(sizeof *crew);
    *crew = (Crew){.thread_name = thread_name,
                   .threads_max = threads_max,
                   .mutex = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER};
    link_init(&crew->queue);
    return crew;
}

// Returns null only when the thread is to stop.
static Task *await_task(Crew *crew, bool has_finished_one) {
    pthread_mutex_lock(&crew->mutex);
    crew->unfinished -= has_finished_one;
    while (link_is_alone(&crew->queue) && !crew->stopping)
        pthread_cond_wait(&crew->changed, &crew->mutex);
    Task *task = link_is_alone(&crew->queue) ? nullptr : CONTAINER_OF(crew->queue.next, Task, link);
    if (task) link_remove(&task->link);
    pthread_mutex_unlock(&crew->mutex);
    return task;
}

static void *work(void *crew) {
    heap_attach_thread();
    void *local = nullptr;
    for (Task *task = await_task(crew, false); task; task = await_task(crew, true)) {
        task->run(task, &local);
        heap_flush_thread();
    }
    return nullptr;
}

void crew_add(Crew *crew, Task *task) {
    pthread_mutex_lock(&crew->mutex);
    link_append(&crew->queue, &task->link);
    if (++crew->unfinished > crew->threads.count && crew->threads.count < crew->threads_max)
        vector_push(&crew->threads, thread_start(crew->thread_name, work, crew));
    pthread_mutex_unlock(&crew->mutex);
    pthread_cond_signal(&crew->changed);
}

void crew_free(Crew *crew) {
    pthread_mutex_lock(&crew->mutex);
    crew->stopping = true;
    pthread_cond_broadcast(&crew->changed);
    pthread_mutex_unlock(&crew->mutex);
    VECTOR_EACH (&crew->threads, thread) pthread_join(*thread, nullptr);
    vector_free(&crew->threads);
    mem_free(crew);
}
