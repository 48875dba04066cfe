// Reads commands from standard input: RESP, or lines of words as at the prompt, in any mixture.
// Lines may end in LF, CRLF or CR. Blank lines, lines that start with #, and byte order marks at
// the start of a line are passed over.
//
// Ownership: A command lasts until the next call.
#pragma once
#include "resp/request.h"

// Where a command is, from 1. In RESP, lines mean little, so there the commands are counted.
typedef struct SourcePlace {
    const char *unit; // "Line" or "Command".
    uint64_t number;
} SourcePlace;

typedef struct SourceCommand {
    const Slice *args;
    size_t count;
    Slice resp; // The command as it came, if it came as RESP.
    SourcePlace place;
} SourceCommand;

// A zeroed one is ready for use.
typedef struct Source {
    Buffer input;
    size_t taken, searched; // Of `input`; no line ends in the `searched` bytes after those taken.
    uint64_t bytes_read, lines_passed, commands_passed;
    bool has_ended;
    int read_error;
    const char *fault;

    RequestBatch batch;
    size_t batch_taken;
    RequestProgress progress;
    Slices words;
    Buffer unquoted;
} Source;

typedef enum {
    SOURCE_COMMAND,
    SOURCE_HUNGRY, // Call source_read.
    SOURCE_END,
    SOURCE_BAD_LINE, // `fault` says why, and the command has the place. Reading may go on.
    SOURCE_BROKEN,   // Likewise, but it may not.
} SourceOutcome;

SourceOutcome source_next(Source *source, SourceCommand *command);
void source_read(Source *source); // Reads once, and so may block.
void source_free(Source *source);

#define FAULT_QUOTES "a quote is left open, or is not followed by a space"
