// Counts of durations, in buckets a sixteenth of their value wide. A zeroed one is empty.
//
// Threads: No locking inside.
#pragma once
#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 4,   // Each doubling has two to the power of this many buckets.
    HISTOGRAM_VALUE_BITS = 40, // Larger values count as the largest.
    HISTOGRAM_BUCKETS = (HISTOGRAM_VALUE_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

typedef struct Histogram {
    int64_t total;
    int64_t counts[HISTOGRAM_BUCKETS];
} Histogram;

void histogram_add(Histogram *histogram, int64_t value, int64_t times); // Neither is negative.
void histogram_merge(Histogram *into, const Histogram *from);

// The top of the bucket that holds this percentile, from 0 to 100. The histogram is not empty.
int64_t histogram_percentile(const Histogram *histogram, double percent);

// How many values are in the buckets that start below `bound`. Exact for a power of two.
int64_t histogram_count_below(const Histogram *histogram, int64_t bound);
