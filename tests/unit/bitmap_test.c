#include "types/bitmap.h"

#include "persist/rdb_value.h"
#include "types/bitmap_combine.h"
#include "unit.h"

constexpr int SIZE_LIMIT = 100000;
constexpr int SOURCES_MAX = 4;

// A heap string with `count` runs of ones.
static Value random_plain(Rng *rng, size_t size, size_t count) {
    Value plain = value_heap(size);
    memset(plain.data, 0, size);
    while (count-- > 0) {
        unsigned width = 1 + (unsigned)rng_below(rng, 3);
        uint64_t reach = rng_below(rng, 2) ? MIN(8 * size, 32) : 8 * size;
        bits_write(plain.data, rng_below(rng, reach - width + 1), width, UINT64_MAX);
    }
    return plain;
}

static void check_same_bytes(Value string, Value plain) {
    Value expanded =
        string.form == VALUE_OBJECT ? bitmap_expand(string) : value_string_copy(string);
    CHECK(slice_equal((Slice){expanded.data, expanded.size}, (Slice){plain.data, plain.size}));
    value_string_free(expanded);
}

SEEDED_TEST(bitmap_compressed_agrees_with_plain_bytes, rng) {
    constexpr int SIZE = 3000;
    constexpr int BITS = 8 * SIZE;
    Value plain = random_plain(rng, SIZE, 10), compressed;
    CHECK(bitmap_compress((Slice){plain.data, SIZE}, SIZE, &compressed));
    CHECK(!bitmap_is_crowded(compressed));
    for (int step = 0; step < 3000; step++) {
        unsigned width = 1 + (unsigned)rng_below(rng, 64);
        uint64_t first = rng_below(rng, BITS - width + 1), value = rng_next(rng);
        uint64_t end = first + rng_below(rng, BITS - first + 1), far = rng_below(rng, BITS + 100);
        bits_write(plain.data, first, width, value);
        bitmap_set_field(compressed, first, width, value);

        Bitmap a = bitmap_of(plain, nullptr), b = bitmap_of(compressed, nullptr);
        CHECK(bitmap_get(a, far) == bitmap_get(b, far));
        CHECK(bitmap_field(a, far, width) == bitmap_field(b, far, width));
        CHECK(bitmap_count(a, first, end) == bitmap_count(b, first, end));
        CHECK(bitmap_find(a, step % 2, first, end) == bitmap_find(b, step % 2, first, end));
    }
    CHECK(bitmap_is_crowded(compressed));
    check_same_bytes(compressed, plain);
    value_free(compressed);
    CHECK(!bitmap_compress((Slice){plain.data, SIZE}, SIZE, &compressed));
    value_string_free(plain);
}

static char combine_bytes(BitmapOperator operation, const Value *plain, size_t count, size_t at) {
    int first = 0, others = 0, all = -1, odd = 0, repeated = 0;
    for (size_t i = 0; i < count; i++) {
        int byte = at < plain[i].size ? (uint8_t)plain[i].data[at] : 0;
        repeated |= (first | others) & byte;
        *(i == 0 ? &first : &others) |= byte;
        all &= byte;
        odd ^= byte;
    }
    int results[] = {[BITMAP_AND] = all,
                     [BITMAP_OR] = first | others,
                     [BITMAP_XOR] = odd,
                     [BITMAP_NOT] = ~first,
                     [BITMAP_DIFF] = first & ~others,
                     [BITMAP_DIFF1] = others & ~first,
                     [BITMAP_ANDOR] = first & others,
                     [BITMAP_ONE] = (first | others) & ~repeated};
    return (char)results[operation];
}

SEEDED_TEST(bitmap_operators_agree_with_a_loop_over_bytes, rng) {
    for (int round = 0; round < 200; round++) {
        BitmapOperator operation = (BitmapOperator)rng_below(rng, BITMAP_ONE + 1);
        size_t count = operation == BITMAP_NOT ? 1 : 2 + rng_below(rng, SOURCES_MAX - 1), size = 0;
        Value plain[SOURCES_MAX], stored[SOURCES_MAX];
        Bitmap sources[SOURCES_MAX];
        for (size_t i = 0; i < count; i++) {
            size_t own_size = 1 + rng_below(rng, SIZE_LIMIT >> (rng_below(rng, 4) ? 0 : 14));
            plain[i] = random_plain(rng, own_size, rng_below(rng, round % 2 ? 20 : 2000));
            if (!bitmap_compress((Slice){plain[i].data, own_size}, own_size, &stored[i]))
                stored[i] = value_string_copy(plain[i]);
            sources[i] = bitmap_of(stored[i], nullptr);
            size = MAX(size, own_size);
        }
        Value result = bitmap_combine(operation, sources, count, size), expected = value_heap(size);
        for (size_t at = 0; at < size; at++)
            expected.data[at] = combine_bytes(operation, plain, count, at);
        check_same_bytes(result, expected);

        value_free(result);
        value_free(expected);
        for (size_t i = 0; i < count; i++) {
            value_free(stored[i]);
            value_free(plain[i]);
        }
    }
}

SEEDED_TEST(bitmap_stays_compressed_through_rdb, rng) {
    for (int round = 0; round < 200; round++) {
        size_t size = VALUE_PACKED_MAX + 1 + rng_below(rng, round % 2 ? SIZE_LIMIT : 500);
        Value plain = random_plain(rng, size, rng_below(rng, size / 200 + 1)), compressed, loaded;
        CHECK(bitmap_compress((Slice){plain.data, size}, size, &compressed));
        RdbWriter writer = {.compresses = rng_below(rng, 4) != 0};
        rdb_write_value(&writer, compressed);

        RdbReader reader =
            rdb_reader(slice_from(buffer_slice(&writer.out), 1), RDB_VERSION_PORTABLE);
        CHECK(rdb_read_value(&reader, (uint8_t)writer.out.data[0], &loaded));
        CHECK(reader.rest.size == 0 && loaded.type == TYPE_BITMAP);
        check_same_bytes(loaded, plain);

        rdb_reader_free(&reader);
        rdb_writer_free(&writer);
        value_free(loaded);
        value_free(compressed);
        value_free(plain);
    }
}
