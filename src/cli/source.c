#include "cli/source.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

constexpr size_t READ_BYTES = 128 << 10;

static Slice unread(const Source *source) {
    return slice_from(buffer_slice(&source->input), source->taken);
}

void source_read(Source *source) {
    if (source->taken > 0) buffer_drop(&source->input, source->taken);
    source->taken = 0;
    ssize_t size = read(STDIN_FILENO, buffer_reserve(&source->input, READ_BYTES), READ_BYTES);
    if (size > 0) source->input.size += (size_t)size, source->bytes_read += (size_t)size;
    else if (size == 0) source->has_ended = true;
    else if (errno != EINTR && errno != EAGAIN) source->read_error = errno;
}

void source_free(Source *source) {
    buffer_free(&source->input);
    request_batch_free(&source->batch);
    vector_free(&source->words);
    buffer_free(&source->unquoted);
}

static SourceOutcome broken(Source *source, const char *fault) {
    source->fault = fault;
    return SOURCE_BROKEN;
}

// The usual cause of RESP that cannot be read is a tool that has changed its line ends.
static const char *resp_fault(Slice input, const char *otherwise) {
    size_t at = 1;
    while (at < input.size && isdigit((unsigned char)input.data[at])) at++;
    Slice end = slice_prefix(slice_from(input, at), 2);
    bool is_altered =
        end.size > 0 && isspace((unsigned char)*end.data) && !slice_starts_with(SLICE("\r\n"), end);
    return is_altered ? "RESP needs CRLF, and nothing else, at the end of each line" : otherwise;
}

static SourceOutcome next_resp(Source *source, SourceCommand *command) {
    const RequestLimits none = {.args_max = INT32_MAX, .bulk_max = INT64_MAX};
    RequestBatch *batch = &source->batch;
    Slice input = unread(source);
    command->place = (SourcePlace){"Command", source->commands_passed + 1};
    if (source->batch_taken == batch->count) {
        source->batch_taken = 0;
        if (!request_read_batch(batch, input, none, &source->progress))
            return broken(source, resp_fault(input, batch->error));
        if (batch->count == 0 && !source->has_ended) return SOURCE_HUNGRY;
        if (batch->count == 0)
            return broken(source, resp_fault(input, "the input ends within this command"));
        source->progress = (RequestProgress){};
    }
    size_t index = source->batch_taken++;
    size_t size = batch->requests[index].end - (index ? batch->requests[index - 1].end : 0);
    command->args = request_args(batch, index);
    command->count = batch->requests[index].arg_count;
    command->resp = slice_prefix(input, size);
    source->taken += size;
    source->lines_passed += 1 + 2 * command->count; // Line ends within values are not counted.
    return SOURCE_COMMAND;
}

static SourceOutcome next_line(Source *source, SourceCommand *command) {
    source->batch_taken = source->batch.count; // It may have read on past the RESP.
    Slice input = unread(source);
    size_t size = source->searched;
    while (size < input.size && input.data[size] != '\n' && input.data[size] != '\r') size++;
    source->searched = size;
    Slice line = slice_prefix(input, size), end = slice_prefix(slice_from(input, size), 2);
    if (!source->has_ended && (end.size == 0 || slice_equal(end, SLICE("\r"))))
        return SOURCE_HUNGRY;
    if (source->lines_passed == 0 &&
        (slice_starts_with(line, SLICE("\xff\xfe")) || slice_starts_with(line, SLICE("\xfe\xff")) ||
         memchr(line.data, '\0', MIN(size, 2))))
        return broken(source, "the input is UTF-16; save it as UTF-8");
    source->taken += size + (slice_equal(end, SLICE("\r\n")) ? 2 : end.size > 0);
    source->searched = 0;
    source->lines_passed++;

    while (line.size > 0 && (*line.data == ' ' || *line.data == '\t')) line = slice_from(line, 1);
    source->words.count = source->unquoted.size = 0;
    if (!slice_starts_with(line, SLICE("#")) &&
        !words_split(line, &source->words, &source->unquoted)) {
        source->fault = FAULT_QUOTES;
        return SOURCE_BAD_LINE;
    }
    command->args = source->words.items;
    command->count = source->words.count;
    return SOURCE_COMMAND;
}

SourceOutcome source_next(Source *source, SourceCommand *command) {
    for (;;) {
        *command = (SourceCommand){.place = {"Line", source->lines_passed + 1}};
        Slice input = unread(source);
        if (source->read_error) return broken(source, strerror(source->read_error));
        if (input.size == 0) return source->has_ended ? SOURCE_END : SOURCE_HUNGRY;
        if (slice_starts_with(input, BYTE_ORDER_MARK)) {
            source->taken += BYTE_ORDER_MARK.size;
            source->searched = 0;
            source->batch_taken = source->batch.count;
            continue;
        }
        SourceOutcome outcome =
            *input.data == '*' ? next_resp(source, command) : next_line(source, command);
        source->commands_passed += command->count > 0;
        if (outcome != SOURCE_COMMAND || command->count > 0) return outcome;
    }
}
