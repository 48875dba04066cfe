#include "samples.h"

#include "instance.h"
#include "persist/rdb_payload.h"

#define WIDE "-wide-wide-wide-wide-wide-wide-wide-wide-wide-wide-wide-wide-wide-wide-wide-wide"

const Sample samples[] = {
    {"k:word", "string", "SET k:word hello", 1},
    {"k:number", "string", "SET k:number 9223372036854775806", 1},
    {"k:text", "string", "APPEND k:text #" WIDE, 4},
    {"k:bits", "bitmap", "SETBIT k:bits #7 1", 9},
    {"k:sparse", "bitmap", "SETBIT k:sparse #00000 1", 9},
    {"k:hll", "hyperloglog", "PFADD k:hll #", 20},
    {"k:dense", "hyperloglog", "PFADD k:dense a# b# c# d# e# f# g# h# i# j#", 300},
    {"k:list", "list", "RPUSH k:list a # b", 3},
    {"k:deque", "list", "RPUSH k:deque # a #" WIDE WIDE WIDE, 100},
    {"k:set", "set", "SADD k:set a b c #", 3},
    {"k:ints", "set", "SADD k:ints # -#000000000000", 4},
    {"k:manyints", "set", "SADD k:manyints # #000 #0000000", 200},
    {"k:members", "set", "SADD k:members a # m#", 100},
    {"k:hash", "hash", "HSET k:hash a 1 b 1.5 c word # #", 2},
    {"k:fields", "hash", "HSET k:fields a " WIDE WIDE WIDE " # #", 150},
    {"k:fading", "hash", "HSETEX k:fading PX #0 FIELDS 2 # v a 1\nHSET k:fading b 2", 3},
    {"k:zset", "sorted-set", "ZADD k:zset 0 a 1.5 b inf c -inf d # #", 3},
    {"k:lex", "sorted-set", "ZADD k:lex 0 a 0 b 0 #", 5},
    {"k:ranks", "sorted-set", "ZADD k:ranks # # 1 m# 0.5 a 2 " WIDE WIDE WIDE, 120},
    {"k:geo", "geo", "GEOADD k:geo 13.# 38.# # 180 85 a -180 -85 b 0 0 c", 5},
    {"k:stream", "stream", "XADD k:stream #-1 a #\nXGROUP CREATE k:stream g 0", 3},
    {"k:queue", "stream",
     "XADD k:queue #-0 a # b word\nXADD k:queue IDMP a b * c 1\nXGROUP CREATE k:queue g 0\n"
     "XGROUP CREATE k:queue h $\nXREADGROUP GROUP g a COUNT 3 STREAMS k:queue >\n"
     "XREADGROUP GROUP g b COUNT 8 STREAMS k:queue >\nXDEL k:queue 2-0\n"
     "XNACK k:queue g FAIL IDS 1 3-0",
     20},
    {"k:bloom", "bf", "BF.INSERT k:bloom CAPACITY 4 ITEMS #", 10},
    {"k:json", "json",
     "JSON.SET k:json $ '{\"a\":[1,-2.5,\"x\\u00e9\",null,[],{\"a\":true}],\"b\":{\"a\":7,\"c\":"
     "\"word\"},\"c\":9223372036854775807}'",
     1},
    {"k:array", "json",
     "JSON.SET k:array $ [] NX\nJSON.ARRAPPEND k:array $ 1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9 1 2 3 "
     "4 "
     "5 6 7 8 9 1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9 [1] {} 2 3",
     1},
    {"k:object", "json", "JSON.MERGE k:object $ '{\"a\":[1],\"m#\":{\"a\":#}}'", 70},
};

const size_t sample_count = COUNT_OF(samples);

static Buffer payloads[COUNT_OF(samples)];

void sample_build(const Sample *sample) {
    Slice rest = slice_of(sample->lines), first = fuzz_take_until(&rest, '\n');
    Buffer lines = {};
    for (int number = 1; number <= sample->repeats; number++) {
        for (size_t i = 0; i < first.size; i++) {
            if (first.data[i] == '#') buffer_printf(&lines, "%d", number);
            else buffer_append_byte(&lines, first.data[i]);
        }
        buffer_append_byte(&lines, '\n');
    }
    buffer_append(&lines, rest);
    instance_run_lines(buffer_slice(&lines));
    buffer_free(&lines);
    ASSERT(instance_value(slice_of(sample->key)).form != VALUE_NONE);
}

void samples_visit(const char *group, void (*visit)(const Sample *sample)) {
    for (const Sample *sample = samples; sample < samples + sample_count; sample++) {
        if (group && strcmp(group, sample->group) != 0) continue;
        instance_begin(false);
        sample_build(sample);
        visit(sample);
        instance_end();
    }
}

static void keep_payload(const Sample *sample) {
    rdb_payload_write(instance_value(slice_of(sample->key)), &payloads[sample - samples]);
}

void samples_prepare() {
    if (payloads[0].size == 0) samples_visit(nullptr, keep_payload);
}

void sample_restore(const Sample *sample) {
    CALL(SLICE("RESTORE"), slice_of(sample->key), SLICE("0"),
         buffer_slice(&payloads[sample - samples]));
}
