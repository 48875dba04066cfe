// Times the dispatcher without sockets, from one thread and from several, and prints a table.
//
//     ondol-dispatch THREADS [ROW...]
#include <stdio.h>
#include <unistd.h>

#include "../check.h"
#include "base/heap.h"
#include "base/setting.h"
#include "base/thread.h"
#include "commands/janitor.h"
#include "driver.h"
#include "script/scripts.h"

constexpr int KEYS = 3'000'000;
constexpr int ROUNDS = 5;
constexpr int ROUND_US = 200'000;
constexpr int THREADS_MAX = 64;

#define KEY "key:<rand(3000000):8>"
#define COUNTER "counter:<rand(100000):8>"

typedef struct Row {
    const char *name;
    char *commands[4];
    bool is_logged;
} Row;

static const Row rows[] = {
    {"GET", {"GET " KEY}, false},
    {"SET", {"SET " KEY " <text:40>"}, false},
    {"INCR", {"INCR " COUNTER}, false},
    {"MGET", {"MGET " KEY " " KEY " " KEY " " KEY " " KEY}, false},
    {"Insert and delete", {"SET new:<seq+200000:10> <text:40>", "DEL new:<seq:10>"}, false},
    {"MULTI", {"MULTI", "INCR " COUNTER, "DECR " COUNTER, "EXEC"}, false},
    {"Script", {"EVAL return(redis.call('INCR',KEYS[1])) 1 " COUNTER}, false},
    {"SET with the log", {"SET " KEY " <text:40>"}, true},
};

// One thread's share of a round.
typedef struct Task {
    Driver *driver;
    const Template *template;
    Journal *journal;
    int64_t repetitions, end_us;
    Cost cost;
} Task;

static void *run_task(void *argument) {
    Task *task = argument;
    heap_attach_thread();
    task->cost =
        driver_run(task->driver, task->template, task->journal, task->repetitions, task->end_us);
    return nullptr;
}

typedef struct Rate {
    double commands_per_us; // Of all the threads together.
    double commit_ns;       // For each command.
} Rate;

static Rate run_round(Driver *const *drivers, int count, Task task) {
    Task tasks[THREADS_MAX];
    pthread_t threads[THREADS_MAX];
    for (int i = 0; i < count; i++) {
        tasks[i] = task;
        tasks[i].driver = drivers[i];
        threads[i] = thread_start("driver", run_task, &tasks[i]);
    }
    Rate rate = {};
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], nullptr);
        const Cost *cost = &tasks[i].cost;
        rate.commands_per_us += 1000.0 * (double)cost->commands / (double)cost->busy_ns;
        rate.commit_ns += (double)cost->commit_ns / (double)cost->commands / count;
    }
    return rate;
}

static int compare_rates(const void *left, const void *right) {
    double a = ((const Rate *)left)->commands_per_us, b = ((const Rate *)right)->commands_per_us;
    return (a > b) - (a < b);
}

static Rate median_rate(Driver *const *drivers, int count, Task task) {
    Rate rates[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        task.end_us = clock_monotonic_us() + ROUND_US;
        rates[i] = run_round(drivers, count, task);
    }
    qsort(rates, ROUNDS, sizeof *rates, compare_rates);
    return rates[ROUNDS / 2];
}

static void fail_on_error(void *, int error) { errx(EXIT_FAILURE, "log: %s", strerror(error)); }
static void ignore_sync(void *) {}

// The file is in the current folder, as a server's would be, and has no name by the time of use.
static Journal *start_log(Engine *engine) {
    char path[32];
    snprintf(path, sizeof path, "dispatch-%d.aof", getpid());
    LogFile file;
    Buffer error = {};
    if (!log_file_open(&file, path, 1, true, &error)) errx(EXIT_FAILURE, "%s", buffer_text(&error));
    unlink(path);
    Journal *journal = journal_new((JournalHooks){nullptr, fail_on_error, ignore_sync});
    journal_start_in(journal, file);
    journal_confirm(journal);
    engine_set_log(engine, (EffectSink){journal, journal_append});
    return journal;
}

static void stop_log(Engine *engine, Journal *journal) {
    engine_set_log(engine, (EffectSink){});
    journal_start_in(journal, LOG_FILE_NONE);
    journal_free(journal);
}

static void measure(Engine *engine, Driver *const *drivers, int threads, const Row *row) {
    size_t count = 0;
    while (count < COUNT_OF(row->commands) && row->commands[count]) count++;
    Template *template = template_new(row->commands, count);
    Task task = {.template = template, .repetitions = INT64_MAX};
    if (row->is_logged) task.journal = start_log(engine);
    Rate one = median_rate(drivers, 1, task);
    Rate all = threads > 1 ? median_rate(drivers, threads, task) : one;
    printf("| %s | %.0f ns | %.1f ns | %.2f× |\n", row->name, 1000 / one.commands_per_us,
           one.commit_ns, all.commands_per_us / one.commands_per_us);
    if (row->is_logged) stop_log(engine, task.journal);
    template_free(template);
}

static bool is_chosen(const Row *row, char *const *names) {
    if (!*names) return true;
    while (*names && strcmp(*names, row->name) != 0) names++;
    return *names;
}

int main(int argc, char **argv) {
    int threads = argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 0;
    if (threads < 1 || threads > THREADS_MAX) errx(EXIT_FAILURE, "usage: THREADS [ROW...]");
    settings_reset();
    Engine *engine = engine_new((uint32_t)threads, nullptr);
    engine->scripts = scripts_new((size_t)threads);
    Driver *drivers[THREADS_MAX];
    for (int i = 0; i < threads; i++) {
        drivers[i] = driver_new(engine);
        drivers[i]->cursor.ordinal = (uint64_t)i * 100'000'000;
    }
    engine->janitor = janitor_new(engine);

    Template *load = template_new((char *[]){"SET key:<seq:8> <text:40>"}, 1);
    run_round(drivers, 1, (Task){.template = load, .repetitions = KEYS, .end_us = NEVER});
    template_free(load);

    printf("| Without sockets | One thread | Of which writing the log | %d threads |\n", threads);
    puts("| --- | ---: | ---: | ---: |");
    for (const Row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (is_chosen(row, argv + 2)) measure(engine, drivers, threads, row);
    return EXIT_SUCCESS;
}
