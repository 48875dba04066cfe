// Turns replies into text, as redis-cli lays them out.
#pragma once
#include "base/buffer.h"

typedef enum { FORMAT_STANDARD, FORMAT_RAW, FORMAT_CSV, FORMAT_JSON } Format;

// Aggregates that lie deeper are named but not printed. No script can nest its result so far.
constexpr int PRINT_DEPTH_MAX = 8192;

typedef struct Printer {
    Format format;
    bool is_for_terminal;              // Then even raw output has its control bytes escaped.
    Slice between_values, after_reply; // In raw output.
    Buffer *out;
    void (*drain)(); // Optional: empties `out`, so that a long reply is not held twice.
} Printer;

// These take one whole reply.
void print_reply(const Printer *printer, Slice reply);
void print_report(const Printer *printer, Slice reply); // Text meant for people, such as INFO's.

// A line from MONITOR, with the UTF-8 that the server has escaped as text again. False, with
// nothing printed, if it is anything else or the format is not the standard one.
bool print_monitored(const Printer *printer, Slice reply);
