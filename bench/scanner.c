#include "scanner.h"

#include <err.h>
#include <stdlib.h>

// The first line of an element.
typedef struct {
    uint64_t number;     // The digits after the type byte.
    const char *newline; // Perhaps the sentinel.
} Line;

static Line read_line(const char *at) {
    uint64_t number = 0;
    for (at++; *at >= '0' && *at <= '9'; at++) number = number * 10 + (uint64_t)(*at - '0');
    if (*at == '\r') at++;
    while (*at != '\n') at++;
    return (Line){number, at};
}

[[noreturn]] static void reject(const char *what, const char *at, const char *end) {
    constexpr int SHOWN_MAX = 200;
    int length = 0;
    while (at + length < end && length < SHOWN_MAX && at[length] >= ' ') length++;
    errx(EXIT_FAILURE, "%s: %.*s", what, length, at);
}

// Notes what the element at `at` announces: a body, children, or nothing more.
static void begin_element(Scanner *scanner, const char *at, Line line, const char *end) {
    bool null = at[1] == '-'; // As the length of a string or an array, in RESP2.
    scanner->owed -= scanner->owed > 0;
    switch (*at) {
    case '$':
    case '=':
        scanner->nulls += null;
        scanner->body_left = null ? 0 : line.number + 2;
        break;
    case '*':
    case '~':
    case '>':
        scanner->nulls += null;
        scanner->owed += line.number;
        break;
    case '%': scanner->owed += 2 * line.number; break;
    case '_': scanner->nulls++; break;
    case '+':
    case ':':
    case ',':
    case '#':
    case '(': break;
    case '-': reject("error reply", at + 1, end);
    case '!': reject("error reply", line.newline + 1, end);
    default: reject("not a reply", at, end);
    }
}

size_t scanner_feed(Scanner *scanner, char *bytes, size_t size) {
    Scanner state = *scanner; // A local copy stays in registers.
    const char *at = bytes, *end = bytes + size;
    bytes[size] = '\n'; // Spares read_line() every bounds check.
    while (at < end) {
        if (state.body_left == 0) {
            Line line = read_line(at);
            if (line.newline == end) break;
            begin_element(&state, at, line, end);
            at = line.newline + 1;
        }
        if (state.body_left > (size_t)(end - at)) {
            state.body_left -= (size_t)(end - at);
            at = end;
            break;
        }
        at += state.body_left;
        state.body_left = 0;
        state.replies += state.owed == 0;
    }
    *scanner = state;
    return (size_t)(at - bytes);
}
