// Requests, the log and its manifest, the configuration file and ACL rules.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/keyhash.h"
#include "base/setting.h"
#include "commands/acl_user.h"
#include "instance.h"
#include "persist/log_format.h"
#include "persist/manifest.h"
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

// The path of a file in memory, which holds `contents` until the next call.
static const char *file_with(Slice contents) {
    static char path[32];
    static int file;
    if (!path[0]) {
        file = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    bool is_written = ftruncate(file, 0) == 0 &&
                      pwrite(file, contents.data, contents.size, 0) == (ssize_t)contents.size;
    ASSERT(is_written);
    return path;
}

// No part may lie outside the manifest's folder.
static void run_manifest(Slice input) {
    Manifest manifest = {};
    Buffer error = {};
    if (manifest_read(&manifest, file_with(input), &error))
        VECTOR_EACH (&manifest.parts, part) ASSERT(!strchr(part->name, '/'));
    else ASSERT(error.size > 0);
    manifest_free(&manifest);
    buffer_free(&error);
}

static void seed_manifest() {
    fuzz_add_seed(SLICE("#ondol-log 1f\nfile a.1.base.rdb seq 1 type b\nfile \"a b\" seq 1 type h\n"
                        "file a.2.incr.aof seq 2 type i startoffset 0\n"));
}

FUZZ_TARGET(manifest, .run = run_manifest, .seed = seed_manifest);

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
    config_load_file(file_with(input));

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

// Appends the description of a user with these rules, which have spaces between them.
static bool describe_user_with(Slice rules, Buffer *out) {
    Slices words = {};
    while (rules.size > 0) vector_push(&words, fuzz_take_until(&rules, ' '));
    User *user = user_new(SLICE("u"));
    bool is_valid = user_apply(user, instance_commands(), words.items, words.count, &(RuleError){});
    user_describe(user, out);
    user_release(user);
    vector_free(&words);
    return is_valid;
}

// What ACL SAVE writes of a user loads as the same user.
static void run_acl(Slice input) {
    Buffer saved = {}, loaded = {};
    if (describe_user_with(input, &saved)) {
        bool loads =
            describe_user_with(slice_from(buffer_slice(&saved), strlen("user u ")), &loaded);
        ASSERT(loads && slice_equal(buffer_slice(&saved), buffer_slice(&loaded)));
    }
    buffer_free(&saved);
    buffer_free(&loaded);
}

static void seed_acl() {
    fuzz_add_seed(SLICE("on >b <b nopass ~k* %R~c &d +@read -get +config|get +select|1 (~e +set)"));
    fuzz_add_seed(SLICE("allkeys resetkeys allchannels +@all -@admin (%W~a) clearselectors reset"));
}

FUZZ_TARGET(acl, .run = run_acl, .seed = seed_acl);
