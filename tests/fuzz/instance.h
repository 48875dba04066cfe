// The process's one engine, without sockets or files and with a clock of its own.
// ONDOL_FUZZ_TRACE=1 prints each command and reply.
#pragma once
#include "commands/command.h"
#include "fuzz.h"

const CommandTable *instance_commands();

// False for whatever could reach files, sockets or the process.
bool instance_allows(const Command *command);

// An input's commands run between these two. The end checks every value's invariants, that RESTORE
// takes its DUMP, and that the journal replays to the same data. Then it deletes everything.
void instance_begin(bool resp3);
void instance_end();

// Returns the reply, which lasts until the next call. If a client blocks, another takes its place.
Slice instance_call(const Slice *args, size_t count);
#define CALL(...) instance_call((Slice[]){__VA_ARGS__}, COUNT_OF(((Slice[]){__VA_ARGS__})))

// Runs the allowed ones among inline commands. The word TOKEN stands for the latest lease's.
void instance_run_lines(Slice lines);

Value instance_value(Slice key_name); // In the first database; borrowed until the next call.

// The contents of a reply that is a bulk string.
Slice reply_contents(Slice reply);
