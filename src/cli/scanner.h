// Walks the keys of the database with SCAN, as --pattern, --count and -i say, with a progress bar.
#pragma once
#include "base/words.h"
#include "cli/link.h"
#include "cli/progress.h"

typedef struct Scanner {
    ServerLink *link;
    Slices keys;       // Of the latest page. They last until the next.
    int64_t key_count; // So far.
    bool is_finished;

    Buffer page;
    Slice cursor;
    bool has_asked; // Whether the next page is on its way.
    int64_t expected_keys;
    Progress progress;
} Scanner;

[[nodiscard]] bool scanner_start(Scanner *scanner, ServerLink *link);
void scanner_free(Scanner *scanner);

bool scanner_next(Scanner *scanner); // False once it is finished, or on failure.

// Optional: asks for the next page now, after any other requests, so that the server need not wait.
void scanner_ask_ahead(Scanner *scanner);
