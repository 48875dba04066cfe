// What the client reads: replies, and the commands on its standard input.
#include <locale.h>

#include "base/keyhash.h"
#include "cli/print.h"
#include "cli/source.h"
#include "cli/text.h"
#include "fuzz.h"
#include "resp/reader.h"

// The size of the first reply in an input that arrives `step` bytes at a time, or else its fault.
static int64_t scan_reply(Slice input, size_t step) {
    RespProgress progress = {};
    RespOutcome outcome = RESP_PARTIAL;
    for (size_t end = 0; outcome == RESP_PARTIAL && end < input.size;) {
        end = MIN(end + step, input.size);
        outcome = resp_scan(slice_prefix(input, end), &progress);
    }
    return outcome == RESP_WHOLE ? (int64_t)progress.size : -(int64_t)outcome;
}

static void check_harmless(const Buffer *shown) {
    for (size_t i = 0; i < shown->size; i++) {
        unsigned char c = (unsigned char)shown->data[i];
        ASSERT((c >= ' ' && c != 0x7f) || c == '\t' || c == '\n' || c == '\r');
    }
}

static void check_quoting_reads_back(Slice bytes) {
    Buffer quoted = {}, unquoted = {};
    Slices words = {};
    text_quote(bytes, &quoted);
    bool is_sound = words_split(buffer_slice(&quoted), &words, &unquoted);
    ASSERT(is_sound && words.count == 1 && slice_equal(words.items[0], bytes));
    buffer_free(&quoted);
    buffer_free(&unquoted);
    vector_free(&words);
}

static void run_reply(Slice input) {
    static bool has_locale;
    has_locale = has_locale || setlocale(LC_CTYPE, "C.UTF-8");
    size_t step = 1 + fuzz_take_byte(&input) % 16;
    check_quoting_reads_back(input);
    int64_t size = scan_reply(input, input.size), size_in_pieces = scan_reply(input, step);
    ASSERT(size == size_in_pieces);
    if (size <= 0) return;
    Slice reply = slice_prefix(input, (size_t)size);
    Buffer shown = {};
    for (Format format = FORMAT_STANDARD; format <= FORMAT_JSON; format++) {
        Printer printer = {format, true, SLICE("\n"), SLICE("\n"), &shown, nullptr};
        print_reply(&printer, reply);
        print_report(&printer, reply);
        print_monitored(&printer, reply);
    }
    check_harmless(&shown);
    buffer_free(&shown);
}

static void seed_reply() {
    fuzz_add_seed(SLICE("0*5\r\n+OK\r\n-ERR a\r\n:1\r\n$3\r\n한\r\n*-1\r\n"));
    fuzz_add_seed(SLICE("1%2\r\n,1.5\r\n~1\r\n#t\r\n(12\r\n|1\r\n_\r\n!1\r\nE\r\n=5\r\ntxt:a\r\n"));
    fuzz_add_seed(SLICE("2>2\r\n$10\r\ninvalidate\r\n*1\r\n$1\r\nk\r\n"));
    fuzz_add_seed(SLICE("3+1.5 [0 lua] \"GET\" \"\\xed\\x95\\x9c\"\r\n"));
}

FUZZ_TARGET(reply, .run = run_reply, .seed = seed_reply);

// Digests the commands, and their places, in an input that arrives `step` bytes at a time.
static uint64_t read_commands(Slice input, size_t step) {
    Source source = {};
    uint64_t digest = 0;
    for (SourceOutcome outcome = SOURCE_HUNGRY;
         outcome != SOURCE_END && outcome != SOURCE_BROKEN;) {
        SourceCommand command;
        outcome = source_next(&source, &command);
        if (outcome == SOURCE_HUNGRY) {
            ASSERT(!source.has_ended);
            Slice piece = slice_prefix(input, step);
            buffer_append(&source.input, piece);
            input = slice_from(input, piece.size);
            source.has_ended = piece.size == 0;
            continue;
        }
        digest = (digest * 31 + outcome) * 31 + command.place.number;
        for (size_t i = 0; i < command.count; i++) digest = digest * 31 + keyhash(command.args[i]);
    }
    source_free(&source);
    return digest;
}

static void run_pipe(Slice input) {
    size_t step = 1 + fuzz_take_byte(&input) % 16;
    uint64_t at_once = read_commands(input, input.size), in_pieces = read_commands(input, step);
    ASSERT(at_once == in_pieces);
}

static void seed_pipe() {
    fuzz_add_seed(
        SLICE("0\xef\xbb\xbfSET \"a\\n\" 'b'\r\n# c\r\n*1\r\n$4\r\nPING\r\n\nGET a\r*0\r\nx"));
}

FUZZ_TARGET(pipe, .run = run_pipe, .seed = seed_pipe);
