// A borrowed run of bytes. It may hold any byte and is not terminated.
#pragma once
#include <stddef.h>
#include <string.h>

#include "base/bytes.h"

typedef struct Slice {
    const char *data;
    size_t size;
} Slice;

#define SLICE(literal) ((Slice){"" literal, sizeof(literal) - 1})

// The arguments for "%.*s", which stops at a zero byte. Long text is cut at 1,024 bytes.
#define SLICE_PRINT(slice) (int)MIN((slice).size, 1024), (slice).data

static inline Slice slice_of(const char *text) { return (Slice){text, strlen(text)}; }

// What was written into `text`, up to `end`. The bound lets the compiler drop paths for long text.
static inline Slice slice_filled(const char *text, size_t capacity, const char *end) {
    return (Slice){text, MIN((size_t)(end - text), capacity)};
}

static inline Slice slice_from(Slice slice, size_t start) {
    return (Slice){slice.data + start, slice.size - start};
}

// The first `size` bytes, or all of them if there are fewer.
static inline Slice slice_prefix(Slice slice, size_t size) {
    return (Slice){slice.data, MIN(slice.size, size)};
}

ALWAYS_INLINE bool slice_equal(Slice a, Slice b) {
    return a.size == b.size && bytes_equal(a.data, b.data, a.size);
}

static inline bool slice_starts_with(Slice slice, Slice start) {
    return slice_equal(slice_prefix(slice, start.size), start);
}

// Some editors put this at the start of a file in UTF-8.
#define BYTE_ORDER_MARK SLICE("\xef\xbb\xbf")

static inline Slice slice_without_bom(Slice text) {
    return slice_starts_with(text, BYTE_ORDER_MARK) ? slice_from(text, BYTE_ORDER_MARK.size) : text;
}

// Byte order, with a prefix first: negative, zero or positive, as memcmp.
static inline int slice_compare(Slice a, Slice b) {
    size_t common = MIN(a.size, b.size);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c | 0x20) : c; }

// Whether `slice` is `word`, ignoring the case of ASCII letters.
static inline bool slice_is(Slice slice, const char *word) {
    if (slice.size != strlen(word)) return false;
    for (size_t i = 0; i < slice.size; i++)
        if (ascii_lower(slice.data[i]) != ascii_lower(word[i])) return false;
    return true;
}

// As slice_is, for any of a list that ends in null.
static inline bool slice_is_among(Slice word, const char *const *names) {
    while (*names && !slice_is(word, *names)) names++;
    return *names != nullptr;
}
