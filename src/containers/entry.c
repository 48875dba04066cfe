#include "containers/entry.h"

#include "base/check.h"
#include "base/mem.h"

constexpr size_t HEAP_REFERENCE = 2 * ENTRY_WORD;
constexpr size_t DEADLINE_MAX = ENTRY_WORD + sizeof(int64_t);

static_assert(1 + HEAP_REFERENCE + DEADLINE_MAX + VALUE_PACKED_MAX <= ENTRY_MAX,
              "an entry fits once its key is on the heap");

static uint8_t *pack_word(uint8_t *out, uint64_t word) {
    ASSERT(word >> 8 * ENTRY_WORD == 0);
    store_uint(out, word, ENTRY_WORD);
    return out + ENTRY_WORD;
}

static uint8_t *pack_heap_reference(uint8_t *out, const char *data, size_t size) {
    return pack_word(pack_word(out, (uintptr_t)data), size);
}

static char *copy_to_heap(Slice key) { return memcpy(mem_alloc(key.size), key.data, key.size); }

// Starts the header, too.
static uint8_t *pack_key(uint8_t *out, const Entry *entry, const uint8_t *previous) {
    Slice key = entry->key;
    if (LIKELY(key.size < ENTRY_KEY_SIZED)) {
        *out = (uint8_t)key.size;
        return bytes_copy(out + 1, key.data, key.size);
    }
    char *heap_key = previous ? entry_heap_key(previous) : nullptr;
    size_t value_max = entry->value.form == VALUE_PACKED ? entry->value.size : HEAP_REFERENCE;
    if (!heap_key && 2 + key.size + DEADLINE_MAX + value_max <= ENTRY_MAX) {
        out[0] = ENTRY_KEY_SIZED;
        out[1] = (uint8_t)key.size;
        return bytes_copy(out + 2, key.data, key.size);
    }
    *out = ENTRY_KEY_HEAP;
    return pack_heap_reference(out + 1, heap_key ? heap_key : copy_to_heap(key), key.size);
}

static uint8_t *pack_deadline(uint8_t *out, int64_t deadline_ms, bool is_relative) {
    uint64_t flag = is_relative ? ENTRY_RELATIVE : 0;
    if (LIKELY((uint64_t)deadline_ms < ENTRY_FAR_DEADLINE))
        return pack_word(out, flag | (uint64_t)deadline_ms);
    out = pack_word(out, flag | ENTRY_FAR_DEADLINE);
    store_u64(out, (uint64_t)deadline_ms);
    return out + sizeof(int64_t);
}

static uint8_t *pack_value(uint8_t *out, const Value *value) {
    switch (value->form) {
    case VALUE_PACKED:
        ASSERT(value->size <= VALUE_PACKED_MAX);
        return bytes_copy(out, value->data, value->size);
    case VALUE_INTEGER: {
        uint64_t bits = zigzag_encode(value->integer);
        store_u64(out, bits);
        return out + uint_size(bits);
    }
    case VALUE_HEAP: return pack_heap_reference(out, value->data, value->size);
    case VALUE_OBJECT:
        *out = value->type | (value->is_marked ? ENTRY_MARKED : 0);
        return pack_word(out + 1, (uintptr_t)value->root);
    default: UNREACHABLE();
    }
}

size_t entry_pack(uint8_t out[ENTRY_MAX], const Entry *entry, const uint8_t *previous) {
    uint8_t *at = pack_key(out, entry, previous);
    *out |= (uint8_t)(entry->value.form << ENTRY_FORM_SHIFT);
    if (entry->deadline_ms != NEVER) {
        *out |= ENTRY_HAS_DEADLINE;
        at = pack_deadline(at, entry->deadline_ms, entry->is_relative);
    }
    return (size_t)(pack_value(at, &entry->value) - out);
}

void entry_unshare_key(uint8_t *packed) {
    if (!entry_heap_key(packed)) return;
    Slice key;
    entry_unpack_key(packed, &key);
    pack_heap_reference(packed + 1, copy_to_heap(key), key.size);
}
