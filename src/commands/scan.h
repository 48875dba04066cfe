// What SCAN and its relatives share: the cursor, the options and the shape of the reply.
//
//   Scan scan;
//   if (!scan_parse_cursor(call, 2, &scan)) return REPLIED;
//   ... open the key; if it is missing, return scan_reply(call, &scan, 0) ...
//   if (!scan_parse_options(call, 3, SCAN_MATCH, &scan)) return REPLIED;
//   ... for about scan.count elements: if (scan_matches(&scan, name)) scan_add(call, &scan, name);
//   return scan_reply(call, &scan, next_cursor);
#pragma once
#include "base/glob.h"
#include "commands/heavy.h"
#include "commands/reply.h"

// The options that a command takes besides COUNT.
constexpr int SCAN_MATCH = 1 << 0;
constexpr int SCAN_TYPE = 1 << 1;
constexpr int SCAN_NOVALUES = 1 << 2;

typedef struct Scan {
    uint64_t cursor;
    size_t count;        // At least 1, and as large as the client likes.
    Slice pattern, type; // With null data if not given.
    bool no_values;

    size_t mark;    // Where the reply starts.
    size_t replied; // How many values it has so far.
} Scan;

// Also gives the rest of `scan` its defaults, so it comes first.
[[nodiscard]] bool scan_parse_cursor(Call *call, size_t index, Scan *scan);
[[nodiscard]] bool scan_parse_options(Call *call, size_t first, unsigned allowed, Scan *scan);

// As call_is_heavy, for scanning a collection of `size` elements.
[[nodiscard]] static inline bool scan_is_heavy(Call *call, const Scan *scan, size_t size) {
    return call_is_heavy(call, WORK_TO_LOOK_UP * MIN(scan->count, size));
}

static inline bool scan_matches(const Scan *scan, Slice name) {
    return !scan->pattern.data || glob_match(scan->pattern, name);
}

// A value of another kind is sent with its own reply function and counted in `replied`.
static inline void scan_add(Call *call, Scan *scan, Slice value) {
    reply_bulk(call, value);
    scan->replied++;
}

// Puts the next cursor, which is 0 at the end, in front of the values.
Replied scan_reply(Call *call, const Scan *scan, uint64_t next_cursor);
