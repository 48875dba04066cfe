// Counts the replies in a RESP2 or RESP3 stream without building them.
//
// Errors: an error reply at any depth, or bytes that are not RESP, end the program with a message.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Starts zeroed.
typedef struct {
    uint64_t replies;   // Complete ones, pushes included.
    uint64_t nulls;     // At any depth.
    uint64_t owed;      // Elements that open aggregates have announced and that have not begun.
    uint64_t body_left; // Bytes of a bulk string, with its CRLF, that are still to come.
} Scanner;

// Returns how many bytes it took; the rest is an unfinished line, to be offered again with more.
// Overwrites bytes[size], which must exist.
size_t scanner_feed(Scanner *scanner, char *bytes, size_t size);
