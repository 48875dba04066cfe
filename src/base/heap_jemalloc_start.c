// Lets the server start with libfaketime preloaded, as it is by those who test with a false clock.
// That library allocates when it is first called, and jemalloc calls these two functions while it
// is not yet able to allocate, so each would wait for the other. Definitions in the program come
// before those of a preloaded library.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef int ReadClock(clockid_t clock, struct timespec *now);
typedef int InitCondition(pthread_cond_t *condition, const pthread_condattr_t *attributes);

static int ask_kernel(clockid_t clock, struct timespec *now) {
    return (int)syscall(SYS_clock_gettime, clock, now);
}

static ReadClock *_Atomic read_clock = ask_kernel;

// Ahead of the program's other constructors, and behind those of its libraries.
[[gnu::constructor(101)]] static void find_clock() {
    read_clock = (ReadClock *)dlsym(RTLD_NEXT, "clock_gettime");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
[[gnu::visibility("default")]] int clock_gettime(clockid_t clock, struct timespec *now) {
    return read_clock(clock, now);
}

[[gnu::visibility("default")]] int pthread_cond_init(pthread_cond_t *condition,
                                                     const pthread_condattr_t *attributes) {
    if (attributes) return ((InitCondition *)dlsym(RTLD_NEXT, __func__))(condition, attributes);
    *condition = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
