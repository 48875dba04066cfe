// Requests, the log and the configuration file.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/keyhash.h"
#include "base/setting.h"
#include "fuzz.h"
#include "persist/log_format.h"
#include "server/config_file.h"

#define REQUESTS "*1\r\n$5\r\nMULTI\r\n*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$0\r\n\r\n*1\r\n$4\r\nEXEC\r\n"

// Digests the requests that are read from an input that arrives `step` bytes at a time.
static uint64_t read_requests(Slice input, size_t step) {
    const RequestLimits limits = {.args_max = 1000, .bulk_max = 1000};
    RequestBatch batch = {};
    RequestProgress progress = {};
    uint64_t digest = 0;
    size_t start = 0, end = 0;
    for (bool is_sound = true; is_sound && (batch.count > 0 || end < input.size);) {
        if (batch.count == 0) end = MIN(end + step, input.size);
        Slice arrived = slice_from(slice_prefix(input, end), start);
        is_sound = request_read_batch(&batch, arrived, limits, &progress);
        for (size_t i = 0; i < batch.count; i++)
            for (size_t arg = 0; arg < batch.requests[i].arg_count; arg++)
                digest = digest * 31 + keyhash(request_args(&batch, i)[arg]);
        if (batch.count > 0) start += batch.requests[batch.count - 1].end;
        ASSERT(start <= end);
    }
    request_batch_free(&batch);
    return digest + start;
}

static void run_resp(Slice input) {
    size_t step = 1 + fuzz_take_byte(&input) % 16;
    uint64_t at_once = read_requests(input, input.size), in_pieces = read_requests(input, step);
    ASSERT(at_once == in_pieces);
}

static void seed_resp() {
    fuzz_add_seed(SLICE("0" REQUESTS "*0\r\n*-1\r\n"));
    fuzz_add_seed(SLICE("3SET \"a\\x41\\n\" 'b\\'c' d\r\n\nPING\n" REQUESTS));
}

FUZZ_TARGET(resp, .run = run_resp, .seed = seed_resp);

static LogReader read_log(Slice bytes) {
    LogReader reader;
    log_reader_open(&reader, bytes, 0);
    for (Slice commands; log_reader_next(&reader, &commands);)
        ASSERT(commands.size > 0 && reader.offset <= bytes.size);
    log_reader_close(&reader);
    return reader;
}

// A log that is cut to its sound part, as a repair does, is whole.
static void run_log(Slice input) {
    size_t whole_size = read_log(input).whole_size;
    LogReader repaired = read_log(slice_prefix(input, whole_size));
    ASSERT(repaired.state == LOG_WHOLE && repaired.whole_size == whole_size);
}

static void seed_log() {
    Buffer log = {};
    log.size = log_header_format(buffer_reserve(&log, LOG_HEADER_MAX), SLICE(REQUESTS));
    buffer_append(&log, SLICE(REQUESTS "#TS:1\r\n" REQUESTS "\0\0"));
    fuzz_add_seed(buffer_slice(&log));
    buffer_free(&log);
}

FUZZ_TARGET(log, .run = run_log, .seed = seed_log);

// These directives act on the file system as soon as they are read.
static bool reaches_files(Slice lines) {
    Slices words = {};
    Buffer unquoted = {};
    bool reaches =
        memmem(lines.data, lines.size, "\xef\xbb\xbf", 3) != nullptr; // Hides a first word.
    while (!reaches && lines.size > 0) {
        words.count = unquoted.size = 0;
        words_split(fuzz_take_until(&lines, '\n'), &words, &unquoted);
        Slice name = words.count > 0 ? words.items[0] : SLICE("");
        reaches = slice_is(name, "include") || slice_is(name, "dir") || slice_is(name, "logfile");
    }
    vector_free(&words);
    buffer_free(&unquoted);
    return reaches;
}

static void run_config(Slice input) {
    if (reaches_files(input)) return;
    int file = memfd_create("config", MFD_CLOEXEC);
    ssize_t written = write(file, input.data, input.size);
    ASSERT(written == (ssize_t)input.size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    config_load_file(path);
    close(file);

    Buffer shown = {};
    REGISTRY_EACH (ondol_settings, row) setting_format(*row, &shown);
    buffer_free(&shown);
    settings_reset();
}

static void seed_config() {
    REGISTRY_EACH (ondol_settings, row) {
        Buffer line = {};
        const char *value = (*row)->initial && *(*row)->initial ? (*row)->initial : "\"\"";
        buffer_printf(&line, "%s %s\r\n", (*row)->name, value);
        fuzz_add_seed(buffer_slice(&line));
        buffer_free(&line);
    }
    fuzz_add_seed(SLICE("# Who\nuser a on >b ~k* %R~c &d +@read -get +config|get (~e +set)\n"));
}

FUZZ_TARGET(config, .run = run_config, .seed = seed_config);
