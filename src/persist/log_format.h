// What a log file holds: commands in RESP, and annotations, which are lines that start with '#'.
//
// We write in blocks of whole transactions, each behind an annotation that Redis passes over:
//
//   #sum:SIZE:CRC:CHECK     the block's size in decimal, its CRC-32, and a check of the line so far
//
// The line has a check of its own so that a damaged size cannot pass for a torn write. Commands
// outside any block are from Redis, and are taken on trust.
//
// An increment is written to before the one that it follows has had its last sync, so a power cut
// can leave a gap between them. Its first line shows whether there is one:
//
//   #after:SEQUENCE:SIZE:CHECK     the number and the whole size of that earlier increment
#pragma once
#include "resp/request.h"

constexpr size_t LOG_HEADER_MAX = 48;

size_t log_header_format(char out[LOG_HEADER_MAX], Slice block); // Returns the size.

constexpr size_t LOG_SEAM_MAX = 64;

typedef struct LogSeam {
    uint64_t sequence, size;
} LogSeam;

size_t log_seam_format(char out[LOG_SEAM_MAX], LogSeam seam); // Returns the size.
LogSeam log_seam_parse(Slice file);                           // Zero if it starts with none.

// Whether a file begins with a command or with one of the two annotations above.
bool log_is_recognised(Slice file);

typedef enum {
    LOG_WHOLE,
    LOG_TORN,    // It ends in the middle of something, or in zeros, as a crash can leave it.
    LOG_DAMAGED, // No crash explains it.
} LogState;

typedef struct LogReader {
    Slice bytes;
    size_t offset;
    size_t whole_size; // Up to here everything is sound, and no transaction is open.
    size_t damage_offset;
    LogState state;
    const char *damage;
    bool in_transaction;
    RequestBatch batch;
} LogReader;

void log_reader_open(LogReader *reader, Slice bytes, size_t offset);
void log_reader_close(LogReader *reader);

// Gives the next run of whole commands, without annotations. False at the end of what is readable.
// A run may start a transaction that never ends, so first read through to learn `whole_size`.
bool log_reader_next(LogReader *reader, Slice *commands);

// What no log exceeds.
#define LOG_REQUEST_LIMITS ((RequestLimits){.args_max = INT32_MAX, .bulk_max = INT64_MAX - 1})
