// --pipe: sends standard input without waiting for replies, and names each command that fails.
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/catalog.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/modes.h"
#include "cli/progress.h"
#include "cli/source.h"
#include "cli/text.h"
#include "resp/writer.h"

constexpr size_t UNANSWERED_BYTES_MAX = 4 << 20; // Keeps a distant server busy, too.
constexpr size_t SHOWN_ARGS_MAX = 6;
constexpr size_t SHOWN_BYTES_MAX = 60;

typedef struct Sent {
    size_t size;
    SourcePlace place;
    bool is_exec;
} Sent;

typedef struct Pipe {
    ServerLink *link;
    Source source;
    bool has_sent_all, is_in_transaction;
    int64_t replies, errors;

    // The commands that are on their way, as RESP, after some that have been answered.
    Buffer requests;
    VECTOR(Sent) sent;
    size_t answered, answered_bytes;
} Pipe;

static void append_shortened(Slice word, Buffer *out) {
    size_t size = MIN(word.size, SHOWN_BYTES_MAX);
    while (size > 0 && size < word.size && (word.data[size] & 0xc0) == 0x80) size--;
    text_quote(slice_prefix(word, size), out);
    if (size < word.size) buffer_append(out, SLICE("..."));
}

// About the oldest command that is unanswered.
static void report(Pipe *pipe, Slice error) {
    Slice request = slice_from(buffer_slice(&pipe->requests), pipe->answered_bytes);
    Slices args = {};
    for (size_t left = resp_take(&request).count; left > 0; left--)
        vector_push(&args, resp_take(&request).text);
    size_t shown_max = catalog_holds_secret(args.items, args.count) ? 1 : SHOWN_ARGS_MAX;
    size_t shown = MIN(args.count, shown_max);
    Buffer text = {};
    SourcePlace place = pipe->sent.items[pipe->answered].place;
    buffer_printf(&text, "%s %" PRIu64 ":", place.unit, place.number);
    for (size_t i = 0; i < shown; i++)
        buffer_append_byte(&text, ' '), append_shortened(args.items[i], &text);
    console_note("%s%s\n  %.*s", buffer_text(&text), shown < args.count ? " ..." : "",
                 SLICE_PRINT(error));
    if (slice_starts_with(error, SLICE("ERR unknown "))) help_suggest(args.items, args.count);
    pipe->errors++;
    buffer_free(&text);
    vector_free(&args);
}

// False if no later command can succeed either.
static bool check_reply(Pipe *pipe, Slice reply) {
    RespItem item = resp_take(&reply);
    if (item.type == RESP_PUSH) return true;
    if (pipe->answered == pipe->sent.count) {
        console_note("The server sent, unasked: %.*s", SLICE_PRINT(item.text));
        return false;
    }
    Sent sent = pipe->sent.items[pipe->answered];
    if (item.type == RESP_ERROR) report(pipe, item.text);
    for (size_t i = 0; sent.is_exec && i < item.count; i++) {
        RespItem inner = resp_peek(resp_take_value(&reply));
        if (inner.type == RESP_ERROR) report(pipe, inner.text);
    }
    pipe->answered++, pipe->replies++;
    pipe->answered_bytes += sent.size;
    if (item.type != RESP_ERROR || !slice_starts_with(item.text, SLICE("NOAUTH"))) return true;
    link_advise(item.text);
    return false;
}

static void forget_answered(Pipe *pipe) {
    if (pipe->answered_bytes <= pipe->requests.size / 2) return;
    buffer_drop(&pipe->requests, pipe->answered_bytes);
    pipe->sent.count -= pipe->answered;
    memmove(pipe->sent.items, pipe->sent.items + pipe->answered, pipe->sent.count * sizeof(Sent));
    pipe->answered = pipe->answered_bytes = 0;
}

static void stop_at(Pipe *pipe, const SourceCommand *command, const char *fault) {
    console_note("%s %" PRIu64 ": %s. Nothing from there on was sent.", command->place.unit,
                 command->place.number, fault);
    pipe->errors++;
    pipe->has_sent_all = true;
}

// Replies are matched to commands by counting, so each command must have exactly one.
static bool has_other_than_one_reply(Slice name) {
    static const char *const names[] = {"subscribe",   "psubscribe",   "ssubscribe",
                                        "unsubscribe", "punsubscribe", "sunsubscribe",
                                        "monitor",     "sync",         "psync"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_is(name, names[i])) return true;
    return false;
}

static void queue(Pipe *pipe, const SourceCommand *command) {
    Slice name = command->args[0];
    if (has_other_than_one_reply(name)) {
        stop_at(pipe, command, "--pipe cannot subscribe, monitor or replicate");
        return;
    }
    if (command->count == 3 && slice_is(name, "client") && slice_is(command->args[1], "reply"))
        return;
    bool is_exec = slice_is(name, "exec");
    if (slice_is(name, "multi")) pipe->is_in_transaction = true;
    if (is_exec || slice_is(name, "discard") || slice_is(name, "reset"))
        pipe->is_in_transaction = false;

    size_t start = pipe->requests.size;
    if (command->resp.size > 0) buffer_append(&pipe->requests, command->resp);
    else resp_request(&pipe->requests, command->args, command->count);
    vector_push(&pipe->sent, (Sent){pipe->requests.size - start, command->place, is_exec});
}

static void feed(Pipe *pipe) {
    source_read(&pipe->source);
    size_t start = pipe->requests.size;
    for (SourceOutcome outcome = SOURCE_COMMAND;
         outcome == SOURCE_COMMAND && !pipe->has_sent_all;) {
        SourceCommand command;
        outcome = source_next(&pipe->source, &command);
        if (outcome == SOURCE_COMMAND) queue(pipe, &command);
        else if (outcome == SOURCE_END) pipe->has_sent_all = true;
        else if (outcome != SOURCE_HUNGRY) stop_at(pipe, &command, pipe->source.fault);
    }
    buffer_append(&pipe->link->exchange.output, slice_from(buffer_slice(&pipe->requests), start));
    link_flush(pipe->link);
}

static bool collect(Pipe *pipe) {
    if (!link_step(pipe->link)) return false;
    for (Slice reply; link_take(pipe->link, &reply);)
        if (!check_reply(pipe, reply)) return false;
    forget_answered(pipe);
    return link_is_open(pipe->link);
}

// Only a file says how long it is. Of what has been read, only the answered part is done.
static double share_done(const Pipe *pipe, off_t input_size) {
    double read = (double)pipe->source.bytes_read / (double)MAX(input_size, 1);
    double answered = (double)pipe->replies / (double)MAX(pipe->source.commands_passed, 1);
    return input_size > 0 ? read * answered : -1;
}

static bool transfer(Pipe *pipe) {
    struct stat input;
    off_t input_size =
        fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) ? input.st_size : 0;
    int64_t timeout_us = pipe->link->options->pipe_timeout_us;
    Progress progress = progress_start("commands");
    while (!pipe->has_sent_all || pipe->answered < pipe->sent.count) {
        bool is_hungry = !pipe->has_sent_all &&
                         pipe->requests.size - pipe->answered_bytes < UNANSWERED_BYTES_MAX;
        struct pollfd watched[] = {link_watch(pipe->link),
                                   {is_hungry ? STDIN_FILENO : -1, POLLIN, 0}};
        if (!console_wait(watched, COUNT_OF(watched),
                          pipe->has_sent_all && timeout_us > 0 ? timeout_us : -1)) {
            if (!console_is_interrupted())
                console_note("No reply for %g seconds. --pipe-timeout sets that time.",
                             (double)timeout_us / 1e6);
            return false;
        }
        if (watched[1].revents) feed(pipe);
        bool is_done = pipe->has_sent_all && pipe->answered == pipe->sent.count; // As after QUIT.
        if (watched[0].revents && !is_done && !collect(pipe)) return false;
        progress_update(&progress, pipe->replies, share_done(pipe, input_size));
    }
    return true;
}

bool run_pipe(ServerLink *link) {
    if (!link_open(link)) return false;
    if (isatty(STDIN_FILENO)) console_note("Reading commands from the terminal; Ctrl-D ends them.");
    console_catch_interrupts();
    Pipe pipe = {.link = link};
    bool is_whole = transfer(&pipe);
    if (!is_whole && pipe.answered < pipe.sent.count) {
        console_note("Stopped. This is the first of %zu commands that may or may not have run:",
                     pipe.sent.count - pipe.answered);
        report(&pipe, SLICE("no reply"));
    } else if (is_whole && pipe.is_in_transaction) {
        console_note("The last MULTI has no EXEC, so the commands after it did not run.");
        pipe.errors++;
    }
    // Scripts look for redis-cli's words.
    if (is_whole && pipe.source.has_ended)
        buffer_printf(console_output(), "All data transferred. Waiting for the last reply...\n"
                                        "Last reply received from server.\n");
    buffer_printf(console_output(), "errors: %" PRId64 ", replies: %" PRId64 "\n", pipe.errors,
                  pipe.replies);
    source_free(&pipe.source);
    buffer_free(&pipe.requests);
    vector_free(&pipe.sent);
    return is_whole && pipe.errors == 0;
}
