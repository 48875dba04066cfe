#include "containers/table_draft.h"

#include "base/check.h"

void table_draft_begin(TableDraft *draft) {
    draft->count = draft->size = 0;
    memset(draft->latest, 0, sizeof draft->latest);
}

static bool has_key(const TableDraft *draft, uint8_t tag, Slice key) {
    for (size_t link = draft->latest[tag]; link; link = draft->earlier[link - 1]) {
        Slice other;
        entry_unpack_key(draft->items[link - 1].bytes, &other);
        if (slice_equal(key, other)) return true;
    }
    return false;
}

bool table_draft_add(TableDraft *draft, Slice key, Slice value) {
    if (draft->count == TABLE_DRAFT_MAX || draft->size + ENTRY_MAX > sizeof draft->bytes ||
        key.size + value.size > VALUE_PACKED_MAX)
        return false;
    uint8_t tag = keyhash_tag(keyhash(key)), *packed = draft->bytes + draft->size;
    if (has_key(draft, tag, key)) return false;

    size_t size = entry_pack(packed, &(Entry){key, value_string(value), NEVER, false}, nullptr);
    ASSERT(!entry_heap_key(packed));
    draft->items[draft->count] = (BlockItem){packed, (uint8_t)size, tag};
    draft->earlier[draft->count++] = draft->latest[tag];
    draft->latest[tag] = (uint16_t)draft->count;
    draft->size += size;
    return true;
}

Table table_draft_end(const TableDraft *draft) {
    return (Table){block_new(draft->items, draft->count, 0)};
}
