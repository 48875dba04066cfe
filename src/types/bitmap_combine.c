#include "types/bitmap_combine.h"

typedef struct Combination {
    BitmapOperator operation;
    const Bitmap *sources;
    size_t count, size;
} Combination;

typedef char Chunk[BITS_CHUNK_SIZE];

// A chunk of a source: in place if it is all there, otherwise put together in `spare`.
static const char *chunk_of(const Bitmap *source, size_t start, Chunk spare) {
    if (source->bytes && start + sizeof(Chunk) <= source->size) return source->bytes + start;
    bitmap_copy_bytes(*source, start, sizeof(Chunk), spare);
    return spare;
}

// Applies one operator across the sources from `first` on.
static void fold(const Combination *job, size_t first, BitsOperator operation, size_t start,
                 Chunk out) {
    Chunk spare;
    const char *so_far = chunk_of(&job->sources[first], start, out);
    for (size_t i = first + 1; i < job->count; i++, so_far = out)
        bits_combine_chunks(operation, out, so_far, chunk_of(&job->sources[i], start, spare));
    if (so_far != out) memcpy(out, so_far, sizeof(Chunk));
}

static void keep_lone_bits(const Combination *job, size_t start, Chunk out) {
    Chunk seen = {0}, repeated = {0}, spare;
    for (size_t i = 0; i < job->count; i++) {
        const char *chunk = chunk_of(&job->sources[i], start, spare);
        bits_combine_chunks(BITS_AND, out, seen, chunk);
        bits_combine_chunks(BITS_OR, repeated, repeated, out);
        bits_combine_chunks(BITS_OR, seen, seen, chunk);
    }
    bits_combine_chunks(BITS_AND_NOT, out, seen, repeated);
}

// For the operators that treat the first source apart.
static void set_against_first(const Combination *job, size_t start, Chunk out) {
    Chunk spare;
    const char *first = chunk_of(&job->sources[0], start, spare);
    if (job->count > 1) fold(job, 1, BITS_OR, start, out);
    switch (job->operation) {
    case BITMAP_DIFF: bits_combine_chunks(BITS_AND_NOT, out, first, out); break;
    case BITMAP_DIFF1: bits_combine_chunks(BITS_AND_NOT, out, out, first); break;
    case BITMAP_ANDOR: bits_combine_chunks(BITS_AND, out, first, out); break;
    default: bits_combine_chunks(BITS_NOR, out, first, first); break;
    }
}

static void combine_chunk(const Combination *job, size_t start, Chunk out) {
    switch (job->operation) {
    case BITMAP_AND: fold(job, 0, BITS_AND, start, out); break;
    case BITMAP_OR: fold(job, 0, BITS_OR, start, out); break;
    case BITMAP_XOR: fold(job, 0, BITS_XOR, start, out); break;
    case BITMAP_ONE: keep_lone_bits(job, start, out); break;
    default: set_against_first(job, start, out); break;
    }
}

static Value combine_to_bytes(const Combination *job) {
    Value result = value_heap(job->size);
    size_t start = 0;
    for (; start + sizeof(Chunk) <= job->size; start += sizeof(Chunk))
        combine_chunk(job, start, result.data + start);
    Chunk last;
    combine_chunk(job, start, last);
    memcpy(result.data + start, last, job->size - start);
    return result;
}

// The first byte from `start` on in which some source has a one, or the size of the result.
static size_t next_occupied_byte(const Combination *job, size_t start) {
    size_t next = job->size;
    for (size_t i = 0; i < job->count && next > start; i++) {
        size_t end = MIN(next, job->sources[i].size);
        size_t found = bitmap_find(job->sources[i], true, 8 * start, 8 * end) / 8;
        if (found < end) next = found;
    }
    return next;
}

// Passes over whatever is zero in every source, so the time does not depend on the size.
static Value combine_to_compressed(const Combination *job) {
    enum { CHUNK_BITS = 8 * sizeof(Chunk) };
    Value result = bitmap_compressed_zeros(job->size);
    for (size_t start = 0; (start = next_occupied_byte(job, start)) < job->size;) {
        Chunk chunk;
        combine_chunk(job, start, chunk);
        for (uint64_t i = 0; (i = bits_find(chunk, true, i, CHUNK_BITS)) < CHUNK_BITS; i++)
            bitmap_set_field(result, 8 * start + i, 1, 1);
        start += sizeof chunk;
    }
    return result;
}

// Whether the result is sure to have far fewer ones than it has chunks.
static bool is_nearly_empty(const Combination *job) {
    size_t ones_max = 0;
    for (size_t i = 0; i < job->count; i++) {
        const Bitmap *source = &job->sources[i];
        ones_max += source->bytes ? 8 * source->size : int_set_count(&source->ones);
    }
    return job->operation != BITMAP_NOT && ones_max < job->size / sizeof(Chunk) / 4;
}

static bool has_compressed_source(const Combination *job) {
    for (size_t i = 0; i < job->count; i++)
        if (!job->sources[i].bytes && job->sources[i].size) return true;
    return false;
}

Value bitmap_combine(BitmapOperator operation, const Bitmap *sources, size_t count, size_t size) {
    Combination job = {operation, sources, count, size};
    if (is_nearly_empty(&job)) return combine_to_compressed(&job);

    Value plain = combine_to_bytes(&job), compressed;
    // A result made of plain strings is no larger than they are, and not worth another pass.
    if (!has_compressed_source(&job)) return plain;
    if (!bitmap_compress((Slice){plain.data, size}, size, &compressed)) return plain;
    value_string_free(plain);
    return compressed;
}
