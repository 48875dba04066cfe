// Commands that come without a prompt: from the command line, or from standard input.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/console.h"
#include "cli/conversation.h"
#include "cli/modes.h"
#include "cli/source.h"

static bool read_whole(int fd, const char *name, Buffer *out) {
    constexpr size_t READ_BYTES = 64 << 10;
    ssize_t size = -1;
    while (fd >= 0 && (size = read(fd, buffer_reserve(out, READ_BYTES), READ_BYTES)) > 0)
        out->size += (size_t)size;
    if (size < 0) console_note("Cannot read %s: %s", name, strerror(errno));
    return size == 0;
}

static bool read_script(const char *path, Buffer *script) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = read_whole(fd, path, script);
    if (fd >= 0) close(fd);
    if (slice_starts_with(buffer_slice(script), BYTE_ORDER_MARK))
        buffer_drop(script, BYTE_ORDER_MARK.size);
    return is_read;
}

// For --eval, the first lone comma parts the keys from the arguments.
static void gather_words(const Options *options, Slice script, Digits *digits, Slices *args) {
    size_t comma = options->word_count;
    if (options->script_path) {
        for (comma = 0; comma < options->word_count && strcmp(options->words[comma], ",") != 0;)
            comma++;
        vector_push(args, SLICE("EVAL"));
        vector_push(args, script);
        vector_push(args, slice_from_uint64(digits, comma));
    }
    for (size_t i = 0; i < options->word_count; i++)
        if (i != comma) vector_push(args, slice_of(options->words[i]));
}

static bool place_input(const Options *options, Buffer *input, Slices *args) {
    if (!options->appends_input && !options->input_tag) return true;
    if (!read_whole(STDIN_FILENO, "standard input", input)) return false;
    if (options->appends_input) {
        vector_push(args, buffer_slice(input));
        return true;
    }
    VECTOR_EACH (args, arg) {
        if (!slice_equal(*arg, slice_of(options->input_tag))) continue;
        *arg = buffer_slice(input);
        return true;
    }
    console_note("No argument is '%s', which -X names.", options->input_tag);
    return false;
}

// With nobody to type more, a subscription or MONITOR goes on until the connection ends.
static RunOutcome run_to_end(Conversation *conversation, const Slice *args, size_t count,
                             int64_t repeats) {
    RunOutcome outcome = conversation_run(conversation, args, count, repeats);
    if (!conversation_is_subscribed(conversation) && !conversation->state.is_monitoring)
        return outcome;
    if (conversation->link->options->printer.is_for_terminal)
        console_note("Reading messages... (press Ctrl-C to quit)");
    conversation_listen(conversation);
    return RUN_FAILED;
}

bool run_arguments(ServerLink *link) {
    const Options *options = link->options;
    Conversation conversation = {.link = link, .errors_are_notes = options->fails_on_error};
    link->may_block = true;
    Buffer script = {}, input = {};
    Digits digits;
    Slices args = {};
    RunOutcome outcome = RUN_FAILED;
    if (!options->script_path || read_script(options->script_path, &script)) {
        gather_words(options, buffer_slice(&script), &digits, &args);
        if (place_input(options, &input, &args))
            outcome = run_to_end(&conversation, args.items, args.count,
                                 options->repeats == REPEATS_NOT_GIVEN ? 1 : options->repeats);
    }
    buffer_free(&script);
    buffer_free(&input);
    vector_free(&args);
    return outcome == RUN_DONE || (outcome == RUN_ERROR_REPLY && !options->fails_on_error);
}

// It never reconnects, for the commands that follow may count on a transaction or a WATCH.
bool run_input(ServerLink *link) {
    Conversation conversation = {.link = link};
    link->may_block = true;
    Source source = {};
    bool has_error = false, has_failed = false;
    while (!has_failed) {
        SourceCommand command;
        SourceOutcome read = source_next(&source, &command);
        if (read == SOURCE_END ||
            (read == SOURCE_COMMAND && conversation_is_farewell(command.args[0])))
            break;
        if (read == SOURCE_HUNGRY) {
            console_flush();
            source_read(&source);
        } else if (read == SOURCE_COMMAND) {
            int64_t repeats = conversation_take_repeats(&command.args, &command.count);
            RunOutcome outcome = run_to_end(&conversation, command.args, command.count, repeats);
            has_error |= outcome == RUN_ERROR_REPLY;
            has_failed = outcome == RUN_FAILED;
        } else {
            console_note("%s %" PRIu64 ": %s.", command.place.unit, command.place.number,
                         source.fault);
            has_error = true;
            has_failed = read == SOURCE_BROKEN;
        }
    }
    source_free(&source);
    return !has_failed && !(has_error && link->options->fails_on_error);
}
