// Stars cut a pattern into segments, each of which matches a fixed number of bytes. The first must
// match at the start and the last at the end. For one in between, the leftmost match leaves the
// most text to the rest, so no choice ever has to be undone.
#include "base/glob.h"

typedef struct Segment {
    Slice pattern;
    size_t width; // The bytes of text that it matches.
    bool literal; // It matches only its own bytes.
} Segment;

static uint8_t fold(char byte, bool nocase) { return (uint8_t)(nocase ? ascii_lower(byte) : byte); }

// Whether `byte` is in the set that starts at `*at`, just after its `[`. Moves `*at` past the set.
static bool match_set(const char **at, const char *end, uint8_t byte, bool nocase) {
    const char *item = *at;
    bool negated = item < end && *item == '^', found = false;
    for (item += negated; item < end && *item != ']'; item++) {
        bool escaped = *item == '\\' && end - item >= 2;
        item += escaped;
        uint8_t first = fold(*item, nocase), last = first;
        if (!escaped && end - item >= 3 && item[1] == '-') {
            item += 2;
            last = fold(*item, nocase);
        }
        found |= byte >= MIN(first, last) && byte <= MAX(first, last);
    }
    *at = item + (item < end);
    return found != negated;
}

// Matches one byte against the element at `*at`, which is not a star, and moves past the element.
ALWAYS_INLINE bool match_element(const char **at, const char *end, char byte, bool nocase) {
    char element = *(*at)++;
    if (element == '?') return true;
    if (element == '[') return match_set(at, end, fold(byte, nocase), nocase);
    if (element == '\\' && *at < end) element = *(*at)++;
    return fold(element, nocase) == fold(byte, nocase);
}

// Takes elements from the fronts of `pattern` and `text`, up to a star or the pattern's end.
static bool match_front(Slice *pattern, Slice *text, bool nocase) {
    const char *at = pattern->data, *end = at + pattern->size;
    size_t used = 0;
    for (; at < end && *at != '*'; used++)
        if (used == text->size || !match_element(&at, end, text->data[used], nocase)) return false;
    *pattern = (Slice){at, (size_t)(end - at)};
    *text = slice_from(*text, used);
    return true;
}

// Takes the stars at the front of `pattern` and the segment after them.
static Segment next_segment(Slice *pattern) {
    const char *start = pattern->data, *end = start + pattern->size;
    while (start < end && *start == '*') start++;

    Segment segment = {.literal = true};
    const char *at = start;
    for (; at < end && *at != '*'; segment.width++) {
        if (*at == '?' || *at == '[' || *at == '\\') segment.literal = false;
        match_element(&at, end, 0, false);
    }
    segment.pattern = (Slice){start, (size_t)(at - start)};
    *pattern = (Slice){at, (size_t)(end - at)};
    return segment;
}

// Takes from `text` everything up to the end of the segment's leftmost match.
static bool skip_past(Segment segment, Slice *text, bool nocase) {
    if (segment.literal && !nocase) {
        const char *found = memmem(text->data, text->size, segment.pattern.data, segment.width);
        if (found) *text = slice_from(*text, (size_t)(found - text->data) + segment.width);
        return found != nullptr;
    }
    for (; text->size >= segment.width; *text = slice_from(*text, 1))
        if (match_front(&segment.pattern, text, nocase)) return true;
    return false;
}

static bool match(Slice pattern, Slice text, bool nocase) {
    if (!match_front(&pattern, &text, nocase)) return false;
    if (pattern.size == 0) return text.size == 0;
    for (;;) {
        Segment segment = next_segment(&pattern);
        if (segment.width > text.size) return false;
        if (pattern.size == 0) {
            text = slice_from(text, text.size - segment.width);
            return match_front(&segment.pattern, &text, nocase);
        }
        if (!skip_past(segment, &text, nocase)) return false;
    }
}

bool glob_match(Slice pattern, Slice text) { return match(pattern, text, false); }
bool glob_match_nocase(Slice pattern, Slice text) { return match(pattern, text, true); }
