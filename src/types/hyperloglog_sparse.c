#include "types/hyperloglog_sparse.h"

enum {
    RANKED = 0x80,
    LONG_ZEROS = 0x40,
    SHORT_ZEROS_MAX = 64,
    RANKED_LENGTH_MAX = 4,
    RANK_MAX = 32,
    STRIDE_SIZE = 10,
    SPLIT_SIZE_MAX = 5, // Long zeros, one register, long zeros.
};

typedef struct Run {
    unsigned rank, length;
    unsigned size; // In bytes; 0 if the sketch ends before the run does.
} Run;

// Where a run is.
typedef struct Place {
    size_t offset;
    size_t previous_offset; // The same as `offset` for the first run.
    size_t first_index;
} Place;

ALWAYS_INLINE Run read_run(Slice sketch, size_t offset) {
    const uint8_t *at = (const uint8_t *)sketch.data + offset;
    if (offset == sketch.size) return (Run){};
    if (at[0] & RANKED) return (Run){(at[0] >> 2 & 31) + 1, (at[0] & 3) + 1, 1};
    if (!(at[0] & LONG_ZEROS)) return (Run){0, at[0] + 1, 1};
    if (offset + 1 == sketch.size) return (Run){};
    return (Run){0, ((at[0] & 63) << 8 | at[1]) + 1, 2};
}

// Returns the end of what it wrote, which is nothing for an empty run.
static char *write_run(char *out, unsigned rank, size_t length) {
    if (length == 0) return out;
    if (rank) {
        *out++ = (char)(RANKED | (rank - 1) << 2 | (length - 1));
        return out;
    }
    if (length > SHORT_ZEROS_MAX) *out++ = (char)(LONG_ZEROS | (length - 1) >> 8);
    *out++ = (char)(length - 1);
    return out;
}

// The place after the next few runs: up to eight of one byte, and the two-byte run that may cut
// them short. It reads STRIDE_SIZE bytes.
static Place stride(const uint8_t *sketch, Place at) {
    const uint64_t each_byte = 0x0101010101010101, even_bytes = 0x00ff00ff00ff00ff;
    uint64_t runs = load_u64(sketch + at.offset), ranked = runs >> 7 & each_byte;
    uint64_t long_runs = runs >> 6 & each_byte & ~ranked;
    uint64_t before_long = (long_runs & -long_runs) - 1;
    size_t has_long = long_runs != 0;
    size_t short_count = has_long ? (size_t)__builtin_ctzll(long_runs) / 8 : 8;

    // Each byte's mask is 63, or 3 if it is ranked.
    uint64_t lengths = runs & (63 * each_byte - 60 * ranked) & before_long;
    uint64_t pairs = (lengths & even_bytes) + (lengths >> 8 & even_bytes);
    size_t short_length = (pairs * 0x0001000100010001 >> 48) + short_count;

    size_t offset = at.offset + short_count;
    size_t long_length = (__builtin_bswap16(load_u16(sketch + offset)) & 0x3fffU) + 1;
    return (Place){offset + 2 * has_long, offset + has_long - 1,
                   at.first_index + short_length + has_long * long_length};
}

// Finds the run that holds a register.
static Run find_run(Slice sketch, size_t index, Place *place) {
    Place at = {HLL_HEADER_SIZE, HLL_HEADER_SIZE, 0};
    while (at.offset + STRIDE_SIZE <= sketch.size) {
        Place next = stride((const uint8_t *)sketch.data, at);
        if (next.first_index > index) break;
        at = next;
    }
    Run run;
    while ((run = read_run(sketch, at.offset)).size && at.first_index + run.length <= index)
        at = (Place){at.offset + run.size, at.offset, at.first_index + run.length};
    *place = at;
    return run;
}

static void splice(Buffer *sketch, size_t offset, size_t old_size, Slice bytes) {
    buffer_reserve(sketch, bytes.size);
    char *at = sketch->data + offset;
    if (bytes.size != old_size)
        memmove(at + bytes.size, at + old_size, sketch->size - offset - old_size);
    memcpy(at, bytes.data, bytes.size);
    sketch->size = sketch->size - old_size + bytes.size;
}

// Joins neighbours of equal rank. Looking exactly five steps ahead gives Redis's bytes.
static void join_runs(Buffer *sketch, size_t offset) {
    for (int step = 0; step < 5; step++) {
        Run run = read_run(buffer_slice(sketch), offset);
        Run next = read_run(buffer_slice(sketch), offset + run.size);
        if (run.rank && run.rank == next.rank && run.length + next.length <= RANKED_LENGTH_MAX) {
            char joined[2] = {};
            write_run(joined, run.rank, run.length + next.length);
            splice(sketch, offset, 2, (Slice){joined, 1});
        } else {
            offset += run.size;
        }
    }
}

SparseChange hll_sparse_add(Buffer *sketch, HllMark mark, size_t size_max) {
    if (mark.rank > RANK_MAX) return SPARSE_FULL;
    Place place;
    Run run = find_run(buffer_slice(sketch), mark.index, &place);
    if (run.size == 0) return SPARSE_DAMAGED;
    if (run.rank >= mark.rank) return SPARSE_UNCHANGED;

    char split[SPLIT_SIZE_MAX];
    size_t before = mark.index - place.first_index;
    char *end = write_run(split, run.rank, before);
    end = write_run(end, mark.rank, 1);
    end = write_run(end, run.rank, run.length - before - 1);
    size_t size = (size_t)(end - split);
    if (size > run.size && sketch->size + size - run.size > size_max) return SPARSE_FULL;

    splice(sketch, place.offset, run.size, (Slice){split, size});
    join_runs(sketch, place.previous_offset);
    return SPARSE_CHANGED;
}

bool hll_sparse_unite(HllRegisters *registers, Slice sketch) {
    size_t index = 0;
    for (size_t offset = HLL_HEADER_SIZE; offset < sketch.size;) {
        Run run = read_run(sketch, offset);
        if (run.size == 0 || index + run.length > HLL_REGISTERS) return false;
        for (size_t i = index; run.rank && i < index + run.length; i++)
            registers->ranks[i] = (uint8_t)MAX(registers->ranks[i], run.rank);
        index += run.length;
        offset += run.size;
    }
    return index == HLL_REGISTERS;
}
