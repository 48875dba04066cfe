#include "types/string.h"

#include "types/undo.h"

// The numbers are the string's size, and where the text was in it.
static void undo_edit(Value *string, const UndoStep *step) {
    value_heap_resize(string, (size_t)step->numbers[0]);
    bytes_copy(string->data + step->numbers[1], step->texts[0].data, step->texts[0].size);
}

static NOINLINE void record_edit(Value *string, size_t offset, size_t count) {
    offset = MIN(offset, (size_t)string->size);
    Slice old = {string->data + offset, MIN(count, string->size - offset)};
    Undo *undo = undo_of(&string->root);
    if (old.size == string->size) undo_copy(undo);
    else undo_record(undo, (UndoStep){undo_edit, {(int64_t)string->size, (int64_t)offset}, {old}});
}

void string_heap_edit(Value *string, size_t size, size_t offset, size_t count) {
    if (undo_is_on()) record_edit(string, offset, count);
    if (size > string->size) value_heap_resize(string, size);
}

// ---- The descriptor

static size_t count_value(Value) { return 1; }

static size_t measure_value(Value value, size_t) { return value_string_memory(value); }

static const char *name_encoding(Value value) {
    constexpr size_t EMBSTR_MAX = 44;
    if (value.form == VALUE_INTEGER) return "int";
    return value.size <= EMBSTR_MAX ? "embstr" : "raw";
}

const char string_type_name[] = "string";

const ValueType string_type = {
    .name = string_type_name,
    .records_undo = true,
    .free = value_string_free,
    .copy = value_string_copy,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
};
