// What a log file holds: commands in RESP, and annotations, which are lines that start with '#'.
//
// We write in blocks of whole transactions, each behind an annotation that Redis passes over:
//
//   #sum:SIZE:CRC:CHECK     the block's size in decimal, its CRC-32, and a check of the line so far
//
// The line has a check of its own so that a damaged size cannot pass for a torn write. Commands
// outside any block are from Redis, and are taken on trust.
#pragma once
#include "resp/request.h"

constexpr int LOG_HEADER_MAX = 48;

size_t log_header_format(char out[LOG_HEADER_MAX], Slice block); // Returns the size.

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
