// RESTORE payloads and RDB files.
#include "generator.h"
#include "instance.h"
#include "persist/rdb_file.h"
#include "persist/rdb_payload.h"
#include "persist/rdb_value.h"
#include "rdb_mutator.h"
#include "samples.h"

constexpr int SEED_SIZE_MAX = 2000;

// For each type, commands that read all of a value, and the group of those that change it.
static const struct {
    const char *group, *reading;
} uses[TYPE_COUNT] = {
    [TYPE_STRING] = {"string", "BITCOUNT k"},
    [TYPE_BITMAP] = {"bitmap", "BITCOUNT k\nBITPOS k 1"},
    [TYPE_LIST] = {"list", "LRANGE k 0 -1"},
    [TYPE_SET] = {"set", "SMEMBERS k"},
    [TYPE_ZSET] = {"sorted-set", "ZRANGE k 0 -1 WITHSCORES\nGEOPOS k a b"},
    [TYPE_HASH] = {"hash", "HTTL k FIELDS 2 a 1\nHGETALL k"},
    [TYPE_STREAM] = {"stream",
                     "XINFO STREAM k FULL\nXINFO GROUPS k\nXINFO CONSUMERS k g\n"
                     "XREVRANGE k + -\nXPENDING k g - + 99\nXAUTOCLAIM k g c 0 0 COUNT 2\n"
                     "XREADGROUP GROUP g a COUNT 2 CLAIM 0 STREAMS k >\nXADD k * a 1"},
    [TYPE_BLOOM] = {"bf", "BF.INFO k\nBF.SCANDUMP k 0\nBF.MADD k a b c d e f g h"},
    [TYPE_JSON] = {"json", "JSON.GET k $..*"},
};

// The first byte picks the version and the commands that follow; the rest is the value.
static void run_restore(Slice input) {
    Rng rng = {fuzz_take_byte(&input)};
    Buffer bytes = {};
    buffer_append(&bytes, input);
    rdb_payload_seal(&bytes, 0, rng.state % 4 == 3 ? RDB_VERSION_VALKEY : RDB_VERSION_REDIS_MAX);

    // Most inputs are refused, which is quicker to learn without an instance.
    Value value;
    if (rdb_payload_read(buffer_slice(&bytes), (char[VALUE_PACKED_MAX]){}, &value) == PAYLOAD_OK) {
        value_free(value);
        instance_begin(rng.state % 2);
        CALL(SLICE("RESTORE"), SLICE("k"), SLICE("0"), buffer_slice(&bytes));
        bytes.size = 0;
        buffer_printf(&bytes, "COPY k copy\nMEMORY USAGE k\n%s\n", uses[value.type].reading);
        for (int i = 0; i < 6; i++) generate_command(&rng, uses[value.type].group, "k", &bytes);
        instance_run_lines(buffer_slice(&bytes));
        instance_end();
    }
    buffer_free(&bytes);
}

// Seeds are not compressed, so that a changed byte changes one thing.
static void add_written_seed(RdbWriter *writer) {
    if (writer->out.size <= SEED_SIZE_MAX) fuzz_add_seed(buffer_slice(&writer->out));
    rdb_writer_free(writer);
}

static void seed_payload(const Sample *sample) {
    RdbWriter writer = {};
    rdb_write_byte(&writer, 0);
    rdb_write_value(&writer, instance_value(slice_of(sample->key)));
    rdb_write_raw(&writer, buffer_slice(&writer.extra));
    add_written_seed(&writer);
}

// The encodings that we read and never write. Each is tried as every type.
#define ZIPLIST "\x15\x15\0\0\0\x12\0\0\0\4\0\0\1a\3\xf2\2\1b\3\xf3\xff"
#define LISTPACK "\x11\x11\0\0\0\4\0\x81\x61\2\1\1\x81\x62\2\2\1\xff"

static void seed_restore() {
    samples_visit(nullptr, seed_payload);
    const Slice bodies[] = {
        SLICE(ZIPLIST),
        SLICE("\1" ZIPLIST),
        SLICE(LISTPACK),
        SLICE("\2\2" LISTPACK "\1\1a"),
        SLICE("\x0e\x0e\0\0\0\3\0\x81\x61\2\1\1\0\1\xff"),
        SLICE("\1\0\0\0\0\0\0\0\x0e\x0e\0\0\0\3\0\x81\x61\2\1\1\5\1\xff"),
        SLICE("\x0c\2\1a\1\0x\1b\1\0y\xff"),
        SLICE("\x0c\2\0\0\0\2\0\0\0\1\0\2\0"),
        SLICE("\2\1a\0011\1b\0012"),
        SLICE("\1\1a\1b\1\0\0\0\0\4\0\0"),
        SLICE("\1\5\1a\1b"),
    };
    for (int type = 0; type <= RDB_STREAM_5; type++) {
        for (size_t i = 0; i < COUNT_OF(bodies); i++) {
            RdbWriter writer = {};
            rdb_write_byte(&writer, (uint8_t)(i % 6));
            rdb_write_byte(&writer, (uint8_t)type);
            rdb_write_raw(&writer, bodies[i]);
            add_written_seed(&writer);
        }
    }
}

FUZZ_TARGET(restore, .run = run_restore, .seed = seed_restore, .mutate = mutate_rdb);

static void run_file(Slice input) {
    RdbFile file = rdb_file_open(input);
    for (RdbRecord record; rdb_file_next(&file, &record);)
        if (record.kind == RDB_RECORD_KEY) value_free(record.entry.value);
    Buffer explanation = {};
    if (rdb_failed(&file.reader)) rdb_file_explain(&file, &explanation);
    ASSERT(rdb_file_offset(&file) <= input.size);
    buffer_free(&explanation);
    rdb_file_close(&file);
}

static void seed_file_with(const Sample *sample) {
    RdbWriter writer = {.compresses = true};
    rdb_write_raw(&writer, SLICE("REDIS0012\xfa\1a\1b\xfe\0\xfb\1\1"));
    Slice key = slice_of(sample->key);
    rdb_write_entry(&writer, &(Entry){.key = key, .value = instance_value(key), .deadline_ms = 1});
    rdb_write_raw(&writer, SLICE("\xff\0\0\0\0\0\0\0\0"));
    add_written_seed(&writer);
}

static void seed_file() { samples_visit(nullptr, seed_file_with); }

FUZZ_TARGET(rdb_file, .run = run_file, .seed = seed_file, .mutate = mutate_rdb);
