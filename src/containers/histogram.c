#include "containers/histogram.h"

#include <stddef.h>

#include "base/macros.h"

constexpr int STEPS = 1 << HISTOGRAM_STEP_BITS;

// Like a floating-point number: an exponent, and the bits that follow the leading one.
static size_t bucket_of(int64_t value) {
    value = MIN(value, ((int64_t)1 << HISTOGRAM_VALUE_BITS) - 1);
    int shift = 63 - __builtin_clzll((uint64_t)value | STEPS) - HISTOGRAM_STEP_BITS;
    return (size_t)shift * STEPS + (size_t)(value >> shift);
}

static int64_t bucket_start(size_t bucket) {
    size_t shift = MAX(bucket / STEPS, 1) - 1;
    return (int64_t)(bucket - shift * STEPS) << shift;
}

void histogram_add(Histogram *histogram, int64_t value, int64_t times) {
    histogram->counts[bucket_of(value)] += times;
    histogram->total += times;
}

void histogram_merge(Histogram *into, const Histogram *from) {
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) into->counts[i] += from->counts[i];
    into->total += from->total;
}

int64_t histogram_percentile(const Histogram *histogram, double percent) {
    double wanted = percent / 100 * (double)histogram->total;
    size_t end = 0;
    for (int64_t seen = 0; seen < histogram->total && (seen == 0 || (double)seen < wanted);)
        seen += histogram->counts[end++];
    return bucket_start(end) - 1;
}

int64_t histogram_count_below(const Histogram *histogram, int64_t bound) {
    int64_t count = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS && bucket_start(i) < bound; i++)
        count += histogram->counts[i];
    return count;
}
