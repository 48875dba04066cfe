// Compressed bitmaps in RDB, where they are ordinary strings. Reading any string that is sparse
// enough compresses it again.
#include <limits.h>

#include "persist/rdb_value.h"
#include "types/bitmap.h"

// LZF is a sequence of literals and of copies from earlier output, each led by a control byte.
constexpr size_t LZF_COPY_MIN = 3;
constexpr size_t LZF_SHORT_COPY_MAX = 8;
constexpr size_t LZF_COPY_MAX = 264;

static void append_literal(Buffer *lzf, char byte) {
    buffer_append_byte(lzf, 0);
    buffer_append_byte(lzf, byte);
}

// Repeats the last `size` bytes.
static void append_copy(Buffer *lzf, size_t size) {
    size_t distance = size - 1, length = size - 2;
    buffer_append_byte(lzf, (char)(MIN(length, 7) << 5 | distance >> 8));
    if (size > LZF_SHORT_COPY_MAX) buffer_append_byte(lzf, (char)(length - 7));
    buffer_append_byte(lzf, (char)distance);
}

// A copy never overlaps its source, which lets a reader move it in one piece.
static void append_zeros(Buffer *lzf, size_t count) {
    for (size_t done = 0, size; done < count; done += size) {
        size = MIN(MIN(done, count - done), LZF_COPY_MAX);
        if (size >= LZF_COPY_MIN) {
            append_copy(lzf, size);
        } else {
            append_literal(lzf, 0);
            size = 1;
        }
    }
}

// Goes from the ones straight to LZF, so the string is never expanded.
static void write_as_lzf(RdbWriter *writer, Bitmap bitmap) {
    Buffer lzf = {};
    IntSetWalk walk;
    size_t done = 0;
    int_set_walk(&walk, &bitmap.ones, 0);
    for (int64_t one; int_set_next(&walk, &one);) {
        size_t byte = (size_t)one / 8;
        if (byte >= done) {
            append_zeros(&lzf, byte - done);
            append_literal(&lzf, 0);
            done = byte + 1;
        }
        bits_flip(lzf.data + lzf.size - 1, (uint64_t)one % 8);
    }
    append_zeros(&lzf, bitmap.size - done);
    rdb_write_lzf_string(writer, buffer_slice(&lzf), bitmap.size);
    buffer_free(&lzf);
}

static void write_plainly(RdbWriter *writer, Bitmap bitmap) {
    char part[4096];
    rdb_write_length(writer, bitmap.size);
    for (size_t start = 0; start < bitmap.size; start += sizeof part) {
        size_t size = MIN(sizeof part, bitmap.size - start);
        bitmap_copy_bytes(bitmap, start, size, part);
        rdb_write_raw(writer, (Slice){part, size});
    }
}

static void write_bitmap(RdbWriter *writer, Value value) {
    Bitmap bitmap = bitmap_of(value, nullptr);
    rdb_write_type(writer, RDB_STRING);
    if (writer->compresses && bitmap.size <= UINT_MAX) write_as_lzf(writer, bitmap);
    else write_plainly(writer, bitmap);
}

RDB_WRITER(TYPE_BITMAP, write_bitmap);
