// --scan: lists the keys.
#include "cli/modes.h"
#include "cli/scanner.h"
#include "cli/text.h"

bool run_scan(ServerLink *link) {
    const Printer *printer = &link->options->printer;
    Scanner scanner;
    for (bool is_up = scanner_start(&scanner, link); is_up && scanner_next(&scanner);) {
        scanner_ask_ahead(&scanner);
        VECTOR_EACH (&scanner.keys, key) {
            if (printer->format == FORMAT_STANDARD) text_quote(*key, printer->out);
            else if (printer->is_for_terminal) text_show(*key, printer->out);
            else buffer_append(printer->out, *key);
            buffer_append_byte(printer->out, '\n');
        }
    }
    scanner_free(&scanner);
    return scanner.is_finished;
}
