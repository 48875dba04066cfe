#include "driver.h"

#include "../clock.h"
#include "commands/batch.h"

// A turn of a busy worker: so many clients, each with a pipeline of so many commands.
constexpr size_t TURN_CLIENTS = 16;
constexpr size_t PIPELINE = 64;

Driver *driver_new(Engine *engine) {
    Driver *driver = mem_zalloc_aligned(sizeof *driver);
    driver->executor = executor_new(engine);
    driver->cursor.random_state = rng_next(&driver->executor->rng);
    return driver;
}

static void run_pipeline(Driver *driver, Slice input) {
    const RequestLimits limits = {.args_max = INT32_MAX, .bulk_max = INT32_MAX};
    Session *session = &driver->session;
    RequestBatch *batch = &driver->batch;
    while (input.size > 0) {
        bool is_read = request_read_batch(batch, input, limits, &(RequestProgress){});
        if (!is_read || batch_run(driver->executor, session, batch) < batch->count)
            errx(EXIT_FAILURE, "a pipeline did not run to its end");
        input = slice_from(input, batch->requests[batch->count - 1].end);
    }
    if (driver->executor->stats.error_replies > 0)
        errx(EXIT_FAILURE, "an error among the replies: %.200s", buffer_text(&session->output));
    session->output.size = 0;
}

Cost driver_run(Driver *driver, const Template *template, Journal *journal, int64_t repetitions,
                int64_t end_us) {
    size_t each = PIPELINE / template_commands(template), size = each * template_size(template);
    char *requests = template_copies(template, each * TURN_CLIENTS);
    Cost cost = {};
    session_init(&driver->session, driver->executor);
    for (; repetitions > 0 && clock_monotonic_us() < end_us; repetitions -= each * TURN_CLIENTS) {
        template_patch(template, requests, each * TURN_CLIENTS, &driver->cursor);
        uint64_t start_ns = clock_read_ns(CLOCK_MONOTONIC);
        for (size_t i = 0; i < TURN_CLIENTS; i++)
            run_pipeline(driver, (Slice){requests + i * size, size});
        uint64_t run_ns = clock_read_ns(CLOCK_MONOTONIC);
        if (journal && !journal_commit(journal)) errx(EXIT_FAILURE, "cannot write the log");
        uint64_t end_ns = clock_read_ns(CLOCK_MONOTONIC);
        cost.commands += (int64_t)(each * TURN_CLIENTS * template_commands(template));
        cost.busy_ns += (int64_t)(end_ns - start_ns);
        cost.commit_ns += (int64_t)(end_ns - run_ns);
    }
    session_close(&driver->session, driver->executor);
    free(requests);
    return cost;
}
