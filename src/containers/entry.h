// A table entry, and how it is packed into at most ENTRY_MAX bytes:
//
//   header  key                          deadline     value
//   1 byte  bytes | size, bytes | heap   0, 6 or 14   bytes | integer | heap | type, pointer
//
// The header holds the value's form (2 bits), whether there is a deadline (1 bit) and the size of
// a short key (5 bits). The value takes whatever is left of the entry, so it needs no size, and an
// integer takes only the bytes that it needs. "heap" is a pointer and a size, of 6 bytes each.
#pragma once
#include "base/clock.h"
#include "containers/value.h"

constexpr size_t ENTRY_MAX = 253; // A block adds up to two bytes and keeps the sum in one.

typedef struct Entry {
    Slice key;
    Value value;
    int64_t deadline_ms; // NEVER if there is none.
    bool is_relative;    // It was given as a time to live, so it moves when the clock is set.
} Entry;

enum {
    ENTRY_FORM_SHIFT = 6,
    ENTRY_HAS_DEADLINE = 1 << 5,
    ENTRY_MARKED = 1 << 7, // In an object's type.
    ENTRY_KEY_MASK = 31,
    ENTRY_KEY_SIZED = 30, // In place of a key's size: the size is in the next byte.
    ENTRY_KEY_HEAP = 31,  // In place of a key's size: the key is on the heap.
    ENTRY_WORD = 6,       // Enough for a user-space address, or a flag and a time until 6429.
};

// The top bit of a deadline's word holds `is_relative`.
constexpr uint64_t ENTRY_RELATIVE = (uint64_t)1 << (8 * ENTRY_WORD - 1);

// In the other bits, this stands for a time that does not fit them: all its 8 bytes follow.
constexpr uint64_t ENTRY_FAR_DEADLINE = ENTRY_RELATIVE - 1;

// Packs `entry` into `out` and returns the size. A key that does not fit is copied to the heap,
// and then belongs to the packed entry. `previous` is null, or the packed entry with the same key
// that this one replaces; its heap key is taken over.
size_t entry_pack(uint8_t out[ENTRY_MAX], const Entry *entry, const uint8_t *previous);

ALWAYS_INLINE char *entry_load_pointer(const uint8_t *word) {
    return (char *)(uintptr_t)load_uint(word, ENTRY_WORD);
}

// The allocation that holds a packed entry's key, or null if the key is inside the entry.
ALWAYS_INLINE char *entry_heap_key(const uint8_t *packed) {
    return (*packed & ENTRY_KEY_MASK) == ENTRY_KEY_HEAP ? entry_load_pointer(packed + 1) : nullptr;
}

// Gives a bytewise copy of a packed entry a heap key of its own, if it has one.
void entry_unshare_key(uint8_t *packed);

// Reads the key and returns what follows it.
ALWAYS_INLINE const uint8_t *entry_unpack_key(const uint8_t *packed, Slice *key) {
    size_t size = *packed++ & ENTRY_KEY_MASK;
    if (UNLIKELY(size == ENTRY_KEY_HEAP)) {
        *key = (Slice){entry_load_pointer(packed), load_uint(packed + ENTRY_WORD, ENTRY_WORD)};
        return packed + ENTRY_WORD + ENTRY_WORD;
    }
    if (size == ENTRY_KEY_SIZED) size = *packed++;
    *key = (Slice){(const char *)packed, size};
    return packed + size;
}

// The key and a VALUE_PACKED value stay borrowed from the packed entry.
ALWAYS_INLINE void entry_unpack(const uint8_t *packed, size_t size, Entry *entry) {
    const uint8_t *at = entry_unpack_key(packed, &entry->key), *end = packed + size;
    entry->deadline_ms = NEVER;
    entry->is_relative = false;
    if (*packed & ENTRY_HAS_DEADLINE) {
        uint64_t word = load_uint(at, ENTRY_WORD);
        entry->is_relative = word & ENTRY_RELATIVE;
        entry->deadline_ms = (int64_t)(word & ~ENTRY_RELATIVE);
        at += ENTRY_WORD;
        if (UNLIKELY(entry->deadline_ms == ENTRY_FAR_DEADLINE)) {
            entry->deadline_ms = (int64_t)load_u64(at);
            at += sizeof(int64_t);
        }
    }
    switch (*packed >> ENTRY_FORM_SHIFT) {
    case VALUE_PACKED:
        entry->value = value_packed((Slice){(const char *)at, (size_t)(end - at)});
        break;
    case VALUE_INTEGER:
        entry->value = value_integer(zigzag_decode(load_uint(at, (size_t)(end - at))));
        break;
    case VALUE_HEAP:
        entry->value = (Value){.form = VALUE_HEAP,
                               .data = entry_load_pointer(at),
                               .size = load_uint(at + ENTRY_WORD, ENTRY_WORD)};
        break;
    default:
        entry->value = value_object(*at & ~ENTRY_MARKED, entry_load_pointer(at + 1));
        entry->value.is_marked = (*at & ENTRY_MARKED) != 0;
        break;
    }
}
