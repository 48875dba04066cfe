// Arguments with a format of their own: JSON and its paths, HyperLogLogs and Bloom filters' chunks.
#include "instance.h"
#include "samples.h"
#include "types/bloom_chunks.h"

#define KEY SLICE("k")

// An input is a path, a value to write there, and a document, with a line each.
static void run_json(Slice input) {
    Slice path = fuzz_take_until(&input, '\n'), value = fuzz_take_until(&input, '\n');
    instance_begin(input.size % 2);
    CALL(SLICE("JSON.SET"), KEY, SLICE("$"), input);
    CALL(SLICE("JSON.GET"), KEY, SLICE("INDENT"), SLICE(" "), path);
    CALL(SLICE("JSON.ARRINDEX"), KEY, path, value);
    const char *const *change = (const char *const[]){
        "JSON.NUMMULTBY", "JSON.STRAPPEND", "JSON.ARRAPPEND", "JSON.MERGE", "JSON.SET", nullptr};
    for (; *change; change++) CALL(slice_of(*change), KEY, path, value);
    CALL(SLICE("JSON.DEL"), KEY, path);
    CALL(SLICE("JSON.GET"), KEY);
    instance_end();
}

static void seed_json_with(const Sample *sample) {
    Slice document = reply_contents(CALL(SLICE("JSON.GET"), slice_of(sample->key)));
    Slice starts = SLICE("$\n{\"a\":null};.b.a\n2;$..a\n[1];$.a[0:4:2]\n1e3;$['a',\"b\"][*]\n\"x\";"
                         "$..[?(@.a>=1&&!(@.c=~\"w.*\")||$.c!=null)]\n{};$.*[-1,0]\ntrue");
    while (starts.size > 0) {
        Buffer seed = {};
        buffer_append(&seed, fuzz_take_until(&starts, ';'));
        buffer_append_byte(&seed, '\n');
        buffer_append(&seed, document);
        fuzz_add_seed(buffer_slice(&seed));
        buffer_free(&seed);
    }
}

static void seed_json() { samples_visit("json", seed_json_with); }

FUZZ_TARGET(json, .run = run_json, .seed = seed_json);

constexpr int HLL_HEADER_SIZE = 16;
constexpr int HLL_DENSE_SIZE = HLL_HEADER_SIZE + 12288;

// A dense one is longer than any input, so the input's end is repeated to fill it.
static void run_hyperloglog(Slice input) {
    Buffer value = {};
    buffer_append(&value, input);
    bool is_dense = input.size > HLL_HEADER_SIZE && input.data[4] == 0;
    while (is_dense && value.size < HLL_DENSE_SIZE)
        buffer_append(
            &value, slice_prefix(slice_from(input, HLL_HEADER_SIZE), HLL_DENSE_SIZE - value.size));
    instance_begin(false);
    CALL(SLICE("SET"), KEY, buffer_slice(&value));
    instance_run_lines(SLICE("COPY k copy\nPFCOUNT k\nPFADD k a b c d e f\nPFCOUNT k copy\n"
                             "PFMERGE new copy\nPFMERGE copy k\nPFCOUNT k"));
    instance_end();
    buffer_free(&value);
}

static void seed_hyperloglog_with(const Sample *sample) {
    fuzz_add_seed(slice_prefix(reply_contents(CALL(SLICE("GET"), slice_of(sample->key))), 200));
}

static void seed_hyperloglog() { samples_visit("hyperloglog", seed_hyperloglog_with); }

FUZZ_TARGET(hyperloglog, .run = run_hyperloglog, .seed = seed_hyperloglog);

// The first byte is the iterator of a chunk, and the rest is both the header and that chunk.
static void run_bloom(Slice input) {
    Digits digits;
    Slice iterator = slice_from_int64(&digits, fuzz_take_byte(&input));
    instance_begin(false);
    CALL(SLICE("BF.LOADCHUNK"), KEY, SLICE("1"), input);
    CALL(SLICE("BF.LOADCHUNK"), KEY, iterator, slice_prefix(input, 8));
    CALL(SLICE("BF.SCANDUMP"), KEY, iterator);
    instance_run_lines(
        SLICE("BF.EXISTS k a\nBF.INFO k\nBF.CARD k\nCOPY k copy\nBF.MADD k a b c d"));
    instance_end();
}

static void seed_bloom_with(const Sample *sample) {
    Buffer seed = {};
    buffer_append_byte(&seed, 9);
    bloom_write_header(&(Bloom){instance_value(slice_of(sample->key)).root}, &seed);
    fuzz_add_seed(buffer_slice(&seed));
    buffer_free(&seed);
}

static void seed_bloom() { samples_visit("bf", seed_bloom_with); }

FUZZ_TARGET(bloom, .run = run_bloom, .seed = seed_bloom);
