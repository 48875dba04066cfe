#include "cli/scanner.h"

#include <unistd.h>

#include "base/number.h"
#include "cli/console.h"

bool scanner_start(Scanner *scanner, ServerLink *link) {
    *scanner = (Scanner){.link = link, .cursor = SLICE("0"), .progress = progress_start("keys")};
    if (!link_open(link)) return false;
    if (link->options->pattern || !console_is_capable(STDERR_FILENO)) return true;
    LINK_SEND(link, SLICE("DBSIZE")); // Only for the bar, so it may be refused.
    Slice reply;
    if (!link_receive(link, &reply)) return false;
    scanner->expected_keys = resp_take_int(&reply);
    return true;
}

void scanner_free(Scanner *scanner) {
    console_erase_status();
    vector_free(&scanner->keys);
    buffer_free(&scanner->page);
}

static void ask(Scanner *scanner) {
    const Options *options = scanner->link->options;
    Digits digits;
    Slice args[] = {SLICE("SCAN"),  scanner->cursor,
                    SLICE("COUNT"), slice_from_int64(&digits, options->scan_count),
                    SLICE("MATCH"), slice_of(options->pattern ? options->pattern : "")};
    link_send(scanner->link, args, COUNT_OF(args) - (options->pattern ? 0 : 2));
    link_flush(scanner->link);
    scanner->has_asked = true;
}

void scanner_ask_ahead(Scanner *scanner) {
    if (!scanner->is_finished && scanner->link->options->interval_us == 0) ask(scanner);
}

static bool read_page(Scanner *scanner, Slice reply) {
    scanner->page.size = scanner->keys.count = 0;
    buffer_append(&scanner->page, reply);
    Slice rest = buffer_slice(&scanner->page);
    if (resp_take(&rest).count != 2) return false;
    scanner->cursor = resp_peek(resp_take_value(&rest)).text;
    for (size_t left = resp_take(&rest).count; left > 0; left--)
        vector_push(&scanner->keys, resp_take(&rest).text);
    scanner->key_count += (int64_t)scanner->keys.count;
    return scanner->cursor.size > 0;
}

bool scanner_next(Scanner *scanner) {
    if (scanner->is_finished) return false;
    double share = scanner->expected_keys > 0
                       ? (double)scanner->key_count / (double)scanner->expected_keys
                       : -1;
    console_flush();
    progress_update(&scanner->progress, scanner->key_count, share);
    if (!scanner->has_asked) {
        if (scanner->page.size > 0 && !console_sleep(scanner->link->options->interval_us))
            return false;
        ask(scanner);
    }
    scanner->has_asked = false;
    Slice reply;
    if (!link_expect(scanner->link, "SCAN", &reply)) return false;
    if (!read_page(scanner, reply)) {
        console_note("The reply to SCAN is not a cursor and a list of keys.");
        return false;
    }
    scanner->is_finished = slice_equal(scanner->cursor, SLICE("0"));
    return true;
}
