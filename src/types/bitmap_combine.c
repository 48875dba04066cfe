// There are two ways: by their offsets while the ones are few, and otherwise by chunks of bytes.
#include "types/bitmap_combine.h"

#include "base/mem.h"

typedef char Chunk[BITS_CHUNK_SIZE];

// Gives a source's chunks, which are asked for in order.
typedef struct Reader {
    Bitmap source;
    IntSetWalk *walk;  // Only for a compressed source.
    uint64_t next_one; // The first that no chunk has had yet, or UINT64_MAX.
} Reader;

typedef struct Combination {
    BitmapOperator operation;
    Reader *sources;
    size_t count;
} Combination;

static void advance(Reader *reader) {
    int64_t one;
    reader->next_one = int_set_next(reader->walk, &one) ? (uint64_t)one : UINT64_MAX;
}

static Reader reader_open(Bitmap source) {
    Reader reader = {source, nullptr, UINT64_MAX};
    if (int_set_is_empty(&source.ones)) return reader;
    reader.walk = mem_alloc(sizeof *reader.walk);
    int_set_walk(reader.walk, &source.ones, 0);
    advance(&reader);
    return reader;
}

// Gives the chunk in place if it is all there, and otherwise puts it together in `spare`.
static const char *chunk_of(Reader *reader, size_t start, Chunk spare) {
    static const Chunk zeros = {};
    const Bitmap *source = &reader->source;
    size_t end = start + sizeof(Chunk);
    if (source->bytes && end <= source->size) return source->bytes + start;
    if (source->bytes && start < source->size) {
        bitmap_copy_bytes(*source, start, sizeof(Chunk), spare);
        return spare;
    }
    if (reader->next_one >= 8 * end) return zeros;
    memcpy(spare, zeros, sizeof zeros);
    for (; reader->next_one < 8 * end; advance(reader))
        bits_flip(spare, reader->next_one - 8 * start);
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
    Chunk seen = {}, repeated = {}, spare;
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

static Value combine_by_chunks(BitmapOperator operation, const Bitmap *sources, size_t count,
                               size_t size) {
    Combination job = {operation, mem_alloc(count * sizeof(Reader)), count};
    for (size_t i = 0; i < count; i++) job.sources[i] = reader_open(sources[i]);

    Value result = value_heap(size);
    size_t start = 0;
    for (; start + sizeof(Chunk) <= size; start += sizeof(Chunk))
        combine_chunk(&job, start, result.data + start);
    Chunk last;
    combine_chunk(&job, start, last);
    memcpy(result.data + start, last, size - start);

    for (size_t i = 0; i < count; i++) mem_free(job.sources[i].walk);
    mem_free(job.sources);
    return result;
}

// An offset at which some sources have a one.
typedef struct Tally {
    int64_t offset;
    uint32_t sources;
    bool in_first;
} Tally;

// Merges a source's ones into the ascending `old`, giving `merged`. Returns the new count.
static size_t merge_tallies(Tally *merged, const Tally *old, size_t old_count, Bitmap source,
                            bool is_first) {
    IntSet ones = source.bytes ? bitmap_ones_of((Slice){source.bytes, source.size}) : source.ones;
    IntSetWalk walk;
    size_t count = 0, next = 0;
    int_set_walk(&walk, &ones, 0);
    for (int64_t one; int_set_next(&walk, &one); merged[count++].sources++) {
        while (next < old_count && old[next].offset < one) merged[count++] = old[next++];
        bool is_known = next < old_count && old[next].offset == one;
        merged[count] = is_known ? old[next++] : (Tally){one, 0, is_first};
    }
    while (next < old_count) merged[count++] = old[next++];
    if (source.bytes) int_set_free(&ones);
    return count;
}

static bool is_kept(BitmapOperator operation, Tally tally, size_t source_count) {
    switch (operation) {
    case BITMAP_AND: return tally.sources == source_count;
    case BITMAP_XOR: return tally.sources % 2 == 1;
    case BITMAP_DIFF: return tally.in_first && tally.sources == 1;
    case BITMAP_DIFF1: return !tally.in_first;
    case BITMAP_ANDOR: return tally.in_first && tally.sources > 1;
    case BITMAP_ONE: return tally.sources == 1;
    default: return true;
    }
}

// The sources have at most `ones_max` ones between them.
static IntSet combine_offsets(BitmapOperator operation, const Bitmap *sources, size_t count,
                              size_t ones_max) {
    Tally *room = mem_alloc((2 * ones_max + 1) * sizeof *room), *tallies = room;
    size_t tally_count = 0, kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        Tally *merged = tallies == room ? room + ones_max : room;
        tally_count = merge_tallies(merged, tallies, tally_count, sources[i], i == 0);
        tallies = merged;
    }
    int64_t *kept = mem_alloc((tally_count + 1) * sizeof *kept);
    for (size_t i = 0; i < tally_count; i++)
        if (is_kept(operation, tallies[i], count)) kept[kept_count++] = tallies[i].offset;
    IntSet ones = int_set_from_sorted(kept, kept_count);
    mem_free(kept);
    mem_free(room);
    return ones;
}

Value bitmap_combine(BitmapOperator operation, const Bitmap *sources, size_t count, size_t size) {
    constexpr size_t BYTES_AS_SLOW_AS_AN_OFFSET = 64; // Counting the compression of the result.
    size_t ones_max = 0;
    bool any_compressed = false;
    for (size_t i = 0; i < count; i++) {
        ones_max += sources[i].bytes ? 8 * sources[i].size : int_set_count(&sources[i].ones);
        any_compressed |= !sources[i].bytes && sources[i].size > 0;
    }
    if (operation != BITMAP_NOT && any_compressed && ones_max <= size / BYTES_AS_SLOW_AS_AN_OFFSET)
        return bitmap_from_ones(combine_offsets(operation, sources, count, ones_max), size);

    // A result made of plain strings is no larger than they are, and not worth another pass.
    Value plain = combine_by_chunks(operation, sources, count, size), compressed;
    if (!any_compressed || !bitmap_compress((Slice){plain.data, size}, size, &compressed))
        return plain;
    value_string_free(plain);
    return compressed;
}
