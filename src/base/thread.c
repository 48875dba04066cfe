#include "base/thread.h"

#include <stdlib.h>
#include <string.h>

#include "base/heap.h"
#include "base/log.h"
#include "base/mem.h"

typedef struct Start {
    void *(*run)(void *argument);
    void *argument;
} Start;

static void *run_counted(void *argument) {
    heap_enter_thread();
    Start start = *(Start *)argument;
    mem_free(argument);
    void *result = start.run(start.argument);
    heap_leave_thread();
    return result;
}

pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument) {
    pthread_t thread;
    Start *start = mem_alloc(sizeof *start);
    *start = (Start){run, argument};
    int error = pthread_create(&thread, nullptr, run_counted, start);
    if (error) {
        log_warning("Cannot start the thread %s: %s", name, strerror(error));
        exit(EXIT_FAILURE);
    }
    pthread_setname_np(thread, name);
    return thread;
}
