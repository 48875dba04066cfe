// Keys of every type and form, for inputs to start from.
#pragma once
#include "fuzz.h"

typedef struct Sample {
    const char *key;
    const char *group; // Of the commands that work on it.
    const char *lines; // The inline commands that make it.
    int repeats;       // Of the first line, with each '#' standing for 1, 2 and so on.
} Sample;

extern const Sample samples[];
extern const size_t sample_count;

// Both need an instance that has begun. The second is quicker, and gives what the first made.
void sample_build(const Sample *sample);
void sample_restore(const Sample *sample);

// Calls `visit` with an instance that holds only that sample, for each of a group or, with null,
// all.
void samples_visit(const char *group, void (*visit)(const Sample *sample));

void samples_prepare(); // For sample_restore. No instance may have begun.
