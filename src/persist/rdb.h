// RDB, the format of Redis's snapshots and DUMP payloads: its numbers and its checksum.
//
// Each data type has its encodings in rdb_TYPE.c, built on rdb_reader.h, rdb_writer.h and
// packed.h, and declared with the rows of rdb_value.h.
#pragma once
#include <stdint.h>

#include "base/slice.h"

enum {
    RDB_VERSION_PORTABLE = 11,        // The newest that both Redis and Valkey load.
    RDB_VERSION_FIELD_DEADLINES = 12, // Needed by the types after RDB_STREAM_3.
    RDB_VERSION_REDIS_MAX = 14,
    RDB_VERSION_VALKEY = 80,
};

typedef enum {
    RDB_STRING = 0,
    RDB_LIST = 1,
    RDB_SET = 2,
    RDB_ZSET_TEXT_SCORES = 3,
    RDB_HASH = 4,
    RDB_ZSET = 5,
    RDB_MODULE = 7,
    RDB_HASH_ZIPMAP = 9,
    RDB_LIST_ZIPLIST = 10,
    RDB_SET_INTSET = 11,
    RDB_ZSET_ZIPLIST = 12,
    RDB_HASH_ZIPLIST = 13,
    RDB_LIST_QUICKLIST = 14,
    RDB_STREAM = 15,
    RDB_HASH_LISTPACK = 16,
    RDB_ZSET_LISTPACK = 17,
    RDB_LIST_QUICKLIST_2 = 18,
    RDB_STREAM_2 = 19,
    RDB_SET_LISTPACK = 20,
    RDB_STREAM_3 = 21,
    RDB_HASH_DEADLINES_DRAFT = 22, // The drafts are from release candidates of Redis 7.4.
    RDB_HASH_LISTPACK_DEADLINES_DRAFT = 23,
    RDB_HASH_DEADLINES = 24,
    RDB_HASH_LISTPACK_DEADLINES = 25,
    RDB_STREAM_4 = 26,
    RDB_STREAM_5 = 27,

    // After RDB_STREAM_3 Valkey numbers its types on its own. Here they are moved out of the way.
    RDB_VALKEY_TYPES = 256,
    RDB_VALKEY_HASH_DEADLINES = RDB_VALKEY_TYPES + 22,
} RdbType;

// In a file, what else may stand where a value's type does.
enum {
    RDB_OPCODE_FIRST = 243, // A module's data on a key in Redis; a slot's migration in Valkey.
    RDB_OPCODE_SLOT_SIZES = 244,
    RDB_OPCODE_FUNCTION = 245,
    RDB_OPCODE_MODULE_AUX = 247,
    RDB_OPCODE_IDLE = 248,
    RDB_OPCODE_FREQUENCY = 249,
    RDB_OPCODE_AUX = 250,
    RDB_OPCODE_DATABASE_SIZES = 251,
    RDB_OPCODE_DEADLINE_MS = 252,
    RDB_OPCODE_DEADLINE_S = 253,
    RDB_OPCODE_SELECT = 254,
    RDB_OPCODE_END = 255,
};

// The first byte of a length. Its top two bits, or else all of it, say what follows.
enum {
    RDB_LENGTH_14 = 0x40,
    RDB_LENGTH_32 = 0x80,
    RDB_LENGTH_64 = 0x81,
    RDB_STRING_INT8 = 0xc0, // These four stand in place of a string's length.
    RDB_STRING_INT16 = 0xc1,
    RDB_STRING_INT32 = 0xc2,
    RDB_STRING_LZF = 0xc3,
};

// What precedes each field of a module's value.
typedef enum {
    RDB_FIELD_END,
    RDB_FIELD_SIGNED,
    RDB_FIELD_UNSIGNED,
    RDB_FIELD_FLOAT,
    RDB_FIELD_DOUBLE,
    RDB_FIELD_STRING,
} RdbField;

constexpr size_t RDB_CHECKSUM_SIZE = 8;

// Extends `checksum`, which starts at 0, over `bytes`.
uint64_t rdb_checksum(uint64_t checksum, Slice bytes);

// A module type's id is its name of nine characters and the version of its encoding.
constexpr int RDB_MODULE_NAME_SIZE = 9;
uint64_t rdb_module_id(const char *name, unsigned version);
void rdb_module_name(uint64_t id, char name[RDB_MODULE_NAME_SIZE + 1]);
unsigned rdb_module_version(uint64_t id);
