// Tables whose rows are declared beside the code that they describe and collected by the linker.
// The order of the rows is unspecified.
#pragma once

// Adds the constant `row`, of type `Type`, to the table.
#define REGISTRY_ADD(table, Type, row) \
    static const Type *const table##_##row __attribute__((used, section(#table))) = &row

// Makes the table visible to REGISTRY_EACH in this file. Weak, because a table may be empty.
#define REGISTRY_DECLARE(table, Type)                                 \
    extern const Type *const __start_##table[] __attribute__((weak)); \
    extern const Type *const __stop_##table[] __attribute__((weak))

// Loops with `row` pointing at a pointer to each row in turn.
#define REGISTRY_EACH(table, row) \
    for (typeof(&__start_##table[0]) row = __start_##table; row < __stop_##table; row++)
