#include "types/bitmap.h"

#include "base/mem.h"
#include "base/vector.h"
#include "types/string.h"
#include "types/undo.h"

// The bytes of string for each one. Compression starts where it saves about 95% and ends at 90%;
// the gap keeps a string near the line from going back and forth.
constexpr size_t COMPRESS_BYTES_PER_ONE = 64;
constexpr size_t EXPAND_BYTES_PER_ONE = 32;

typedef struct Compressed {
    IntSet ones;
    size_t size;
} Compressed;

Bitmap bitmap_of(Value string, Digits *digits) {
    if (string.form == VALUE_NONE) return (Bitmap){};
    if (string.form == VALUE_OBJECT) {
        const Compressed *compressed = string.root;
        return (Bitmap){.ones = compressed->ones, .size = compressed->size};
    }
    Slice bytes = value_bytes(string, digits);
    return (Bitmap){.bytes = bytes.data, .size = bytes.size};
}

bool bitmap_get(Bitmap bitmap, uint64_t offset) {
    if (offset / 8 >= bitmap.size) return false;
    if (bitmap.bytes) return bits_get(bitmap.bytes, offset);
    return int_set_contains(&bitmap.ones, (int64_t)offset);
}

void bitmap_copy_bytes(Bitmap bitmap, size_t start, size_t size, char *out) {
    size_t copied = bitmap.bytes && start < bitmap.size ? MIN(size, bitmap.size - start) : 0;
    if (copied) memcpy(out, bitmap.bytes + start, copied);
    memset(out + copied, 0, size - copied);
    if (bitmap.bytes) return;

    IntSetWalk walk;
    int_set_walk(&walk, &bitmap.ones, (int64_t)(8 * start));
    for (int64_t one; int_set_next(&walk, &one) && (size_t)one / 8 < start + size;)
        bits_flip(out, (uint64_t)one - 8 * start);
}

uint64_t bitmap_field(Bitmap bitmap, uint64_t first, unsigned width) {
    if (bitmap.bytes && first + width <= 8 * bitmap.size)
        return bits_read(bitmap.bytes, first, width);
    char span[9];
    bitmap_copy_bytes(bitmap, first / 8, sizeof span, span);
    return bits_read(span, first % 8, width);
}

uint64_t bitmap_count(Bitmap bitmap, uint64_t first, uint64_t end) {
    if (bitmap.bytes) return bits_count(bitmap.bytes, first, end);
    if (first >= end) return 0;
    return int_set_rank(&bitmap.ones, (int64_t)end) - int_set_rank(&bitmap.ones, (int64_t)first);
}

uint64_t bitmap_find(Bitmap bitmap, bool bit, uint64_t first, uint64_t end) {
    if (bitmap.bytes) return bits_find(bitmap.bytes, bit, first, end);
    int64_t one;
    if (bit)
        return int_set_read(&bitmap.ones, (int64_t)first, &one, 1) ? MIN((uint64_t)one, end) : end;

    IntSetWalk walk;
    int_set_walk(&walk, &bitmap.ones, (int64_t)first);
    while (first < end && int_set_next(&walk, &one) && (uint64_t)one == first) first++;
    return MIN(first, end);
}

Value bitmap_from_ones(IntSet ones, size_t size) {
    Compressed *compressed = mem_alloc(sizeof *compressed);
    *compressed = (Compressed){ones, size};
    return value_object(TYPE_BITMAP, compressed);
}

IntSet bitmap_ones_of(Slice bytes) {
    VECTOR(int64_t) offsets = {};
    uint64_t end = 8 * bytes.size;
    for (uint64_t at = 0; (at = bits_find(bytes.data, true, at, end)) < end; at++)
        vector_push(&offsets, (int64_t)at);
    IntSet ones = int_set_from_sorted(offsets.items, offsets.count);
    vector_free(&offsets);
    return ones;
}

// Stops counting soon after `limit`.
static size_t count_ones_up_to(Slice bytes, size_t limit) {
    size_t count = 0;
    while (bytes.size && count <= limit) {
        Slice part = slice_prefix(bytes, MIN(limit + 8, 4096));
        count += bits_count(part.data, 0, 8 * part.size);
        bytes = slice_from(bytes, part.size);
    }
    return count;
}

bool bitmap_compress(Slice bytes, size_t size, Value *compressed) {
    if (size <= VALUE_PACKED_MAX) return false;
    size_t limit = size / COMPRESS_BYTES_PER_ONE;
    if (count_ones_up_to(bytes, limit) > limit) return false;
    *compressed = bitmap_from_ones(bitmap_ones_of(bytes), size);
    return true;
}

Value bitmap_expand(Value compressed) {
    Bitmap bitmap = bitmap_of(compressed, nullptr);
    Value string = value_heap(bitmap.size);
    bitmap_copy_bytes(bitmap, 0, bitmap.size, string.data);
    return string;
}

static void undo_grow(Value *compressed, const UndoStep *step) {
    ((Compressed *)compressed->root)->size = (size_t)step->numbers[0];
}

// The numbers are the field's first bit and its width, and the text holds its value.
static void undo_field(Value *compressed, const UndoStep *step) {
    bitmap_set_field(*compressed, (uint64_t)step->numbers[0], (unsigned)step->numbers[1],
                     load_u64(step->texts[0].data));
}

static NOINLINE void record_field(Value compressed, uint64_t first, unsigned width) {
    uint64_t old = bitmap_field(bitmap_of(compressed, nullptr), first, width);
    undo_record(
        undo_of(compressed.root),
        (UndoStep){undo_field, {(int64_t)first, width}, {{(const char *)&old, sizeof old}}});
}

void bitmap_grow(Value compressed, size_t size) {
    Compressed *bitmap = compressed.root;
    if (undo_is_on())
        undo_record(undo_of(bitmap),
                    (UndoStep){.apply = undo_grow, .numbers = {(int64_t)bitmap->size}});
    bitmap->size = MAX(bitmap->size, size);
}

void bitmap_set_field(Value compressed, uint64_t first, unsigned width, uint64_t value) {
    Compressed *bitmap = compressed.root;
    if (undo_is_on()) record_field(compressed, first, width);
    for (uint64_t offset = first + width; offset-- > first; value >>= 1) {
        if (value & 1) int_set_add(&bitmap->ones, (int64_t)offset);
        else int_set_remove(&bitmap->ones, (int64_t)offset);
    }
}

bool bitmap_is_crowded(Value compressed) {
    const Compressed *bitmap = compressed.root;
    return int_set_count(&bitmap->ones) > bitmap->size / EXPAND_BYTES_PER_ONE;
}

// ---- The descriptor

static void free_value(Value value) {
    Compressed *bitmap = value.root;
    if (bitmap) int_set_free(&bitmap->ones);
    mem_free(bitmap);
}

static Value copy_value(Value value) {
    const Compressed *bitmap = value.root;
    return bitmap_from_ones(int_set_copy(&bitmap->ones), bitmap->size);
}

static size_t count_value(Value value) { return value.root != nullptr; }

static size_t measure_value(Value value, size_t) {
    const Compressed *bitmap = value.root;
    return mem_size(bitmap) + int_set_memory(&bitmap->ones);
}

static const char *name_encoding(Value) { return "raw"; }

const ValueType bitmap_type = {
    .name = string_type_name,
    .records_undo = true,
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
};
