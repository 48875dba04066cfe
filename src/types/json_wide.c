#include "types/json_wide.h"

#include "base/check.h"
#include "base/keyhash.h"
#include "base/vector.h"
#include "types/json_node.h"

constexpr size_t PAGE_SIZE_MAX = 4096;

constexpr size_t SETTLED = SIZE_MAX;

typedef VECTOR(JsonPage) JsonPages;

struct JsonWide {
    JsonPages pages;
    size_t count;
    size_t page_memory, child_memory;
    size_t unsettled; // The first page whose count changed or that is overfull, or SETTLED.

    // The index, by linear probing. A slot is 0, or a position plus one in the bits of `mask` and
    // part of the name's hash in the others, which spares most visits to a wrong member.
    uint32_t *slots, mask;
    bool named;
};

// Where a child is. In an array it starts with its value.
typedef struct Child {
    JsonPage *page;
    const Json *start, *value;
} Child;

static const Json *page_start(const JsonPage *page) { return (const Json *)page->bytes; }

static const Json *skip_child(const JsonWide *wide, const Json *start) {
    return node_skip(wide->named ? node_skip(start) : start);
}

static Child locate(const JsonWide *wide, size_t position) {
    ASSERT(position < wide->count);
    JsonPage *page = wide->pages.items;
    for (size_t span = wide->pages.count; span > 1; span -= span / 2)
        if (page[span / 2].first <= position) page += span / 2;
    const Json *start = page_start(page);
    for (size_t at = page->first; at < position; at++) start = skip_child(wide, start);
    return (Child){page, start, wide->named ? node_skip(start) : start};
}

// ---- Pages

static bool fits_page(size_t count, size_t size) {
    return count <= 1 || (count <= NODE_CHILDREN_MAX && size <= PAGE_SIZE_MAX);
}

static void page_resize(JsonWide *wide, JsonPage *page, size_t size) {
    size_t before = mem_class(page->size), after = mem_class(size);
    page->size = size;
    if (before == after) return;
    wide->page_memory += after - before;
    if (after == 0) mem_free(page->bytes);
    page->bytes = after ? mem_realloc(page->bytes, after) : nullptr;
}

// Returns room for `size` more bytes at the end.
static char *page_extend(JsonWide *wide, JsonPage *page, size_t size) {
    page_resize(wide, page, page->size + size);
    ASSERT(page->bytes);
    return page->bytes + page->size - size;
}

static void unsettle(JsonWide *wide, const JsonPage *page) {
    wide->unsettled = MIN(wide->unsettled, (size_t)(page - wide->pages.items));
}

// Puts `fresh` in place of `old`, which is a part of the page.
static void page_splice(JsonWide *wide, JsonPage *page, Slice old, Slice fresh) {
    size_t offset = (size_t)(old.data - page->bytes), tail = page->size - offset - old.size;
    size_t size = offset + fresh.size + tail;
    if (fresh.size > old.size) page_resize(wide, page, size);
    ASSERT(page->bytes);
    char *at = page->bytes + offset;
    if (fresh.size != old.size) memmove(at + fresh.size, at + old.size, tail);
    bytes_copy(at, fresh.data, fresh.size);
    page_resize(wide, page, size);
    if (!fits_page(page->count, size)) unsettle(wide, page);
}

static bool fits_half_page(size_t count, size_t size) { return fits_page(2 * count, 2 * size); }

// Returns room for `count` children of `size` bytes at the end: in the last page if that `fits`.
static char *extend(JsonWide *wide, size_t count, size_t size, bool (*fits)(size_t, size_t)) {
    JsonPages *pages = &wide->pages;
    JsonPage last = pages->count ? pages->items[pages->count - 1] : (JsonPage){};
    if (!pages->count || !fits(last.count + count, last.size + size))
        vector_push(pages, (JsonPage){.first = last.first + last.count});
    JsonPage *page = &pages->items[pages->count - 1];
    page->count += count;
    return page_extend(wide, page, size);
}

// The pages that it makes are half full, or the next insertion would split one again.
static void repage(JsonWide *wide, const JsonPage *from) {
    const Json *start = page_start(from);
    for (size_t i = 0; i < from->count; i++) {
        Slice child = node_span(start, skip_child(wide, start));
        bytes_copy(extend(wide, 1, child.size, fits_half_page), child.data, child.size);
        start += child.size;
    }
}

// Whether a page can stay as it is: neither empty, overfull, nor small enough to join the last.
static bool page_stays(const JsonPage *page, const JsonPage *last) {
    if (page->count == 0 || !fits_page(page->count, page->size)) return false;
    return !last || !fits_half_page(last->count + page->count, last->size + page->size);
}

// Renumbers, splits and joins pages in one pass, however many changes there were.
static void settle(JsonWide *wide) {
    JsonPages *pages = &wide->pages, rest = {};
    size_t at = wide->unsettled;
    wide->unsettled = SETTLED;
    for (; at < pages->count; at++) {
        JsonPage *page = &pages->items[at], *last = at ? page - 1 : nullptr;
        if (!page_stays(page, last)) break;
        page->first = last ? last->first + last->count : 0;
    }
    if (at >= pages->count) return;

    vector_reserve(&rest, pages->count - at);
    for (size_t i = at; i < pages->count; i++) vector_push(&rest, pages->items[i]);
    pages->count = at;
    VECTOR_EACH (&rest, page) {
        const JsonPage *last = pages->count ? &pages->items[pages->count - 1] : nullptr;
        page->first = last ? last->first + last->count : 0;
        if (page_stays(page, last)) {
            vector_push(pages, *page);
        } else {
            repage(wide, page);
            page_resize(wide, page, 0);
        }
    }
    vector_free(&rest);
}

// ---- The index

static Slice name_at(const JsonWide *wide, size_t position) {
    return node_payload(locate(wide, position).start);
}

static uint32_t name_hash(Slice name) { return keyhash_bucket_bits(keyhash(name)); }
static size_t slot_position(const JsonWide *wide, uint32_t slot) { return (slot & wide->mask) - 1; }

static void index_add(JsonWide *wide, Slice name, size_t position) {
    uint32_t hash = name_hash(name), at = hash & wide->mask;
    while (wide->slots[at]) at = (at + 1) & wide->mask;
    wide->slots[at] = (hash & ~wide->mask) | (uint32_t)(position + 1);
}

static void index_remove(JsonWide *wide, size_t position) {
    uint32_t mask = wide->mask, hole = name_hash(name_at(wide, position)) & mask;
    while (slot_position(wide, wide->slots[hole]) != position) hole = (hole + 1) & mask;
    // Later slots of the run move up, unless that would put them before their home.
    for (uint32_t at = (hole + 1) & mask; wide->slots[at]; at = (at + 1) & mask) {
        uint32_t home = name_hash(name_at(wide, slot_position(wide, wide->slots[at])));
        if (((at - home) & mask) < ((at - hole) & mask)) continue;
        wide->slots[hole] = wide->slots[at];
        hole = at;
    }
    wide->slots[hole] = 0;
}

static size_t index_capacity(const JsonWide *wide) { return wide->slots ? wide->mask + 1UL : 0; }

// Gives an object the index that suits its count: none for a few members.
static void index_rebuild(JsonWide *wide) {
    mem_free(wide->slots);
    wide->slots = nullptr;
    if (wide->count <= NODE_CHILDREN_MAX) return;
    size_t capacity = NODE_CHILDREN_MAX;
    while (wide->count > capacity / 4 * 3) capacity *= 2;
    wide->slots = mem_zalloc(capacity * sizeof *wide->slots);
    wide->mask = (uint32_t)(capacity - 1);
    for (JsonWalk at = json_wide_walk(wide); json_next(&at);) index_add(wide, at.name, at.position);
}

const Json *json_wide_find(const JsonWide *object, Slice name, size_t *position) {
    if (!object->slots) {
        for (JsonWalk at = json_wide_walk(object); json_next(&at);)
            if (slice_equal(at.name, name)) {
                *position = at.position;
                return at.value;
            }
        return nullptr;
    }
    uint32_t hash = name_hash(name), mask = object->mask;
    for (uint32_t at = hash & mask; object->slots[at]; at = (at + 1) & mask) {
        if ((object->slots[at] ^ hash) & ~mask) continue;
        *position = slot_position(object, object->slots[at]);
        Child child = locate(object, *position);
        if (slice_equal(node_payload(child.start), name)) return child.value;
    }
    return nullptr;
}

// ---- The container

JsonWide *json_wide_new(JsonKind kind) {
    JsonWide *wide = mem_alloc(sizeof *wide);
    *wide = (JsonWide){.unsettled = SETTLED, .named = kind == JSON_OBJECT};
    return wide;
}

JsonWide *json_wide_open(const Json *container) {
    if (node_form(container) == NODE_WIDE) return node_pointer(container);
    JsonWide *wide = json_wide_new(json_kind(container));
    Slice children = slice_from(node_payload(container), 1);
    wide->count = json_count(container);
    if (wide->count == 0) return wide;
    char *room = extend(wide, wide->count, children.size, fits_page);
    bytes_copy(room, children.data, children.size);
    return wide;
}

// Appends the container as an ARRAY or OBJECT, if it can be one.
static bool pack(JsonWide *wide, Buffer *out) {
    if (wide->count > NODE_CHILDREN_MAX || wide->child_memory) return false;
    size_t size = 0;
    VECTOR_EACH (&wide->pages, page) size += page->size;
    if (size > NODE_INLINE_MAX) return false;
    uint8_t *at = node_add(out, wide->named ? NODE_OBJECT : NODE_ARRAY, 1 + size);
    *at++ = (uint8_t)wide->count;
    VECTOR_EACH (&wide->pages, page) at = bytes_copy(at, page->bytes, page->size);
    return true;
}

void json_wide_close(JsonWide *wide, Buffer *out) {
    if (pack(wide, out)) {
        json_wide_free(wide);
        return;
    }
    settle(wide);
    if (wide->count < index_capacity(wide) / 8) index_rebuild(wide);
    size_t memory = mem_class(sizeof *wide) + wide->pages.capacity * sizeof(JsonPage) +
                    index_capacity(wide) * sizeof *wide->slots + wide->page_memory +
                    wide->child_memory;
    node_add_reference(out, NODE_WIDE, wide, memory);
}

JsonWide *json_wide_copy(const JsonWide *wide) {
    JsonWide *copy = json_wide_new(json_wide_kind(wide));
    Buffer child = {};
    for (JsonWalk at = json_wide_walk(wide); json_next(&at); child.size = 0) {
        json_put_copy(&child, at.value);
        json_wide_append(copy, at.name, json_in(&child, 0));
    }
    buffer_free(&child);
    return copy;
}

void json_wide_free(JsonWide *wide) {
    if (wide->child_memory)
        for (JsonWalk at = json_wide_walk(wide); json_next(&at);) json_free(at.value);
    VECTOR_EACH (&wide->pages, page) mem_free(page->bytes);
    vector_free(&wide->pages);
    mem_free(wide->slots);
    mem_free(wide);
}

JsonKind json_wide_kind(const JsonWide *wide) { return wide->named ? JSON_OBJECT : JSON_ARRAY; }
size_t json_wide_count(const JsonWide *wide) { return wide->count; }
const Json *json_wide_at(const JsonWide *wide, size_t position) {
    return locate(wide, position).value;
}

JsonWalk json_wide_walk(const JsonWide *wide) {
    return (JsonWalk){.position = SIZE_MAX,
                      .next_page = wide->pages.items,
                      .pages_left = wide->pages.count,
                      .named = wide->named};
}

void json_wide_replace(JsonWide *wide, size_t position, const Json *value) {
    Child child = locate(wide, position);
    wide->child_memory += node_owned(value) - node_owned(child.value);
    page_splice(wide, child.page, node_bytes(child.value), node_bytes(value));
}

static Slice child_bytes(Child child) { return node_span(child.start, node_skip(child.value)); }

static void cut_child(JsonWide *wide, Child child) {
    wide->count--;
    child.page->count--;
    page_splice(wide, child.page, child_bytes(child), SLICE(""));
    bool is_last_page = child.page == &wide->pages.items[wide->pages.count - 1];
    if (is_last_page && child.page->count == 0) wide->pages.count--;
    else unsettle(wide, child.page);
}

static void move_last_member(JsonWide *object, size_t position) {
    size_t last = object->count - 1;
    if (object->slots) index_remove(object, last);
    Child from = locate(object, last);
    Buffer member = {};
    buffer_append(&member, child_bytes(from));
    cut_child(object, from);

    Child to = locate(object, position);
    page_splice(object, to.page, child_bytes(to), buffer_slice(&member));
    if (object->slots) index_add(object, node_payload(json_in(&member, 0)), position);
    buffer_free(&member);
}

void json_wide_remove(JsonWide *wide, size_t position) {
    Child child = locate(wide, position);
    wide->child_memory -= node_owned(child.value);
    if (wide->slots) index_remove(wide, position);
    if (wide->named && position + 1 < wide->count) move_last_member(wide, position);
    else cut_child(wide, child);
}

void json_wide_append(JsonWide *wide, Slice name, const Json *value) {
    Slice bytes = node_bytes(value);
    size_t name_size = wide->named ? node_header_size(name.size) + name.size : 0;
    uint8_t *at = (uint8_t *)extend(wide, 1, name_size + bytes.size, fits_page);
    if (wide->named)
        at = bytes_copy(node_write_header(at, NODE_STRING, name.size), name.data, name.size);
    bytes_copy(at, bytes.data, bytes.size);
    wide->child_memory += node_owned(value);
    wide->count++;

    if (!wide->named) return;
    if (wide->count > index_capacity(wide) / 4 * 3) index_rebuild(wide);
    else index_add(wide, name, wide->count - 1);
}

void json_wide_put(JsonWide *object, Slice name, const Json *value) {
    size_t position;
    const Json *old = json_wide_find(object, name, &position);
    if (old) {
        json_free(old);
        json_wide_replace(object, position, value);
    } else {
        json_wide_append(object, name, value);
    }
}

void json_wide_insert(JsonWide *array, size_t position, Slice values) {
    const Json *value = (const Json *)values.data, *end = value + values.size;
    if (position == array->count) {
        for (; value < end; value = node_skip(value)) json_wide_append(array, SLICE(""), value);
        return;
    }
    Child next = locate(array, position);
    for (; value < end; value = node_skip(value)) {
        array->child_memory += node_owned(value);
        array->count++;
        next.page->count++;
    }
    page_splice(array, next.page, node_span(next.start, next.start), values);
    unsettle(array, next.page);
}
