// Libraries of functions in snapshots, and in the payload of FUNCTION DUMP. Each is its text.
#pragma once
#include "commands/executor.h"
#include "persist/rdb_reader.h"
#include "persist/rdb_writer.h"

void functions_write(const Engine *engine, RdbWriter *writer); // Under the exclusive gate.

// These take the exclusive gate unless the executor has it.
void functions_forget(Executor *executor);
bool functions_read_library(Executor *executor, Slice text, RdbReader *reader); // Or fails it.
bool functions_try_library(Executor *executor, Slice text, RdbReader *reader);  // Keeps nothing.
