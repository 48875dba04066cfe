#include "containers/value.h"

#include "base/check.h"
#include "base/mem.h"

Value value_heap(size_t size) {
    return (Value){.form = VALUE_HEAP, .data = mem_alloc(mem_class(size)), .size = size};
}

void value_heap_resize(Value *value, size_t size) {
    ASSERT(value->form == VALUE_HEAP);
    if (mem_class(size) != mem_class(value->size))
        value->data = mem_realloc(value->data, mem_class(size));
    value->size = size;
}

void value_string_free(Value value) {
    if (value.form == VALUE_HEAP) mem_free(value.data);
}

Value value_string_copy(Value value) {
    if (value.form != VALUE_HEAP) return value;
    Value copy = value_heap(value.size);
    memcpy(copy.data, value.data, value.size);
    return copy;
}

size_t value_string_memory(Value value) {
    return value.form == VALUE_HEAP ? mem_class(value.size) : 0;
}
