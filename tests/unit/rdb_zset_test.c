#include <math.h>

#include "persist/rdb_payload.h"
#include "types/zset.h"
#include "unit.h"

static PayloadStatus read_body(Slice body, ZSet *zset) {
    Buffer payload = {};
    buffer_append(&payload, body);
    rdb_payload_seal(&payload, 0, 11);
    char room[VALUE_PACKED_MAX];
    Value value = value_none();
    PayloadStatus status = rdb_payload_read(buffer_slice(&payload), room, &value);
    buffer_free(&payload);
    zset->root = value.root;
    return status;
}

static void check_a_and_7(Slice body, double score_of_7) {
    ZSet zset;
    double score;
    CHECK(read_body(body, &zset) == PAYLOAD_OK && zset_count(&zset) == 2);
    CHECK(zset_score(&zset, SLICE("a"), &score) && score == 1.5);
    CHECK(zset_score(&zset, SLICE("7"), &score) && score == score_of_7);
    zset_free(&zset);
}

// The two encodings that no current Redis writes. Escapes are octal.
TEST(rdb_zset_reads_text_scores_and_ziplists) {
    check_a_and_7(SLICE("\3\2\1a\0031.5\300\7\377"), -INFINITY);
    check_a_and_7(SLICE("\14\27\27\0\0\0\24\0\0\0\4\0\0\1a\3\0031.5\5\370\2\363\377"), 2);
}

TEST(rdb_zset_refuses_nan_repeats_and_a_member_without_a_score) {
    ZSet zset;
    CHECK(read_body(SLICE("\3\1\1a\375"), &zset) == PAYLOAD_BAD_DATA);
    CHECK(read_body(SLICE("\5\1\1a\0\0\0\0\0\0\370\177"), &zset) == PAYLOAD_BAD_DATA);
    CHECK(read_body(SLICE("\3\2\1a\0011\1a\0012"), &zset) == PAYLOAD_BAD_DATA);
    CHECK(read_body(SLICE("\21\12\12\0\0\0\1\0\201a\2\377"), &zset) == PAYLOAD_BAD_DATA);
}
