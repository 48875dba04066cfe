#include "script/functions_rdb.h"

#include "script/scripts.h"

void functions_write(const Engine *engine, RdbWriter *writer) {
    EACH_LIBRARY (&engine->scripts->functions, library) {
        rdb_write_byte(writer, RDB_OPCODE_FUNCTION);
        rdb_write_string(writer, buffer_slice(&library->text));
    }
}

// Returns whether the caller is to leave it again.
static bool ensure_gate(Executor *executor) {
    if (access_is_exclusive(executor->access)) return false;
    executor_enter_exclusive(executor);
    return true;
}

void functions_forget(Executor *executor) {
    bool has_entered = ensure_gate(executor);
    functions_clear(&executor->engine->scripts->functions);
    if (has_entered) executor_leave(executor);
}

static bool read_library(Executor *executor, Functions *into, Slice text, RdbReader *reader) {
    bool has_entered = ensure_gate(executor);
    Functions incoming;
    functions_init(&incoming, into->runner);
    Buffer error = {};
    bool is_loaded = (functions_load(&incoming, text, into, false, &error) &&
                      functions_merge(into, &incoming, &error)) ||
                     rdb_fail(reader, "a library of functions fails: %s", buffer_text(&error));
    buffer_free(&error);
    functions_clear(&incoming);
    if (has_entered) executor_leave(executor);
    return is_loaded;
}

bool functions_read_library(Executor *executor, Slice text, RdbReader *reader) {
    return read_library(executor, &executor->engine->scripts->functions, text, reader);
}

bool functions_try_library(Executor *executor, Slice text, RdbReader *reader) {
    bool has_entered = ensure_gate(executor);
    Functions trial;
    functions_init(&trial, executor->engine->scripts->functions.runner);
    bool is_loaded = read_library(executor, &trial, text, reader);
    functions_clear(&trial);
    if (has_entered) executor_leave(executor);
    return is_loaded;
}
