// Strings as bitmaps.
#include "commands/bitmap.h"

#include "commands/handler.h"
#include "commands/portable.h"
#include "commands/scan.h"
#include "commands/string.h"
#include "types/bitmap_combine.h"

#include <stdckdint.h>

#define COMMAND_GROUP "bitmap"

bool arg_bit_offset(Call *call, size_t index, unsigned field_width, uint64_t *offset) {
    Slice text = arg(call, index);
    bool in_fields = field_width && slice_starts_with(text, SLICE("#"));
    int64_t bits;
    bool valid = slice_to_int64(slice_from(text, in_fields), &bits) && bits >= 0 &&
                 !ckd_mul(&bits, bits, in_fields ? field_width : 1) &&
                 string_size_is_allowed(call, (uint64_t)bits / 8 + 1);
    *offset = valid ? (uint64_t)bits : 0;
    return valid || refuse(call, "ERR bit offset is not an integer or out of range");
}

Bitmap key_as_bitmap(Call *call, Key *key) {
    Bitmap bitmap;
    bool is_string = key_bitmap(call, key, &bitmap);
    ASSERT(is_string);
    return bitmap;
}

bool key_bitmap_grow(Call *call, Key *key, uint64_t bit_count) {
    Bitmap old = key_as_bitmap(call, key);
    size_t size = (bit_count + 7) / 8;
    if (size <= old.size) return false;

    // Trying to compress only on passing a power of two keeps steady growth linear.
    bool passes_power_of_two = (size ^ old.size) > old.size;
    Value compressed;
    if (key->value.type == TYPE_BITMAP) bitmap_grow(key->value, size);
    else if (passes_power_of_two &&
             bitmap_compress((Slice){old.bytes, old.size}, size, &compressed))
        key_update(call, key, compressed);
    else key_string_edit_part(call, key, size, 0);
    return true;
}

bool key_bitmap_write(Call *call, Key *key, uint64_t first, unsigned width, uint64_t old,
                      uint64_t value) {
    if (value == old) return false;
    if (key->value.type == TYPE_BITMAP) {
        bitmap_set_field(key->value, first, width, value);
        if (bitmap_is_crowded(key->value)) key_update(call, key, bitmap_expand(key->value));
    } else {
        size_t offset = first / 8, count = (first + width + 7) / 8 - offset;
        bits_write(key_string_edit_part(call, key, offset, count), first, width, value);
    }
    return true;
}

COMMAND(setbit, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM | CMD_LINEAR, .acl = ACL_BITMAP,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "2.2.0", .syntax = "key offset value",
        .summary = "Sets or clears a bit, and gives what it was.");

static Replied cmd_setbit(Call *call) {
    uint64_t offset;
    int64_t bit;
    Bitmap bitmap;
    if (!arg_bit_offset(call, 2, 0, &offset) ||
        !arg_int64_between(call, 3, 0, 1, "ERR bit is not an integer or out of range", &bit))
        return REPLIED;
    Key *key = arg_key(call, 1);
    if (!key_bitmap(call, key, &bitmap)) return REPLIED;

    bool old = bitmap_get(bitmap, offset);
    bool grew = offset / 8 >= bitmap.size && key_bitmap_grow(call, key, offset + 1);
    if (key_bitmap_write(call, key, offset, 1, old, (uint64_t)bit) || grew)
        key_changed(call, key, NOTIFY_STRING, "setbit");
    return reply_int(call, old);
}

COMMAND(getbit, .arity = 3, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_BITMAP,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "2.2.0", .syntax = "key offset",
        .summary = "Gives a bit; those past the end are 0.");

static Replied cmd_getbit(Call *call) {
    uint64_t offset;
    Bitmap bitmap;
    if (!arg_bit_offset(call, 2, 0, &offset) || !key_bitmap(call, arg_key(call, 1), &bitmap))
        return REPLIED;
    return reply_int(call, bitmap_get(bitmap, offset));
}

// The arguments `[start [end [BYTE|BIT]]]`.
typedef struct Indexes {
    int64_t first, last;
    int64_t unit_bits;
} Indexes;

// Given both a bad end and a bad unit, Redis's BITPOS blames the unit and its BITCOUNT the end.
typedef enum { CHECK_END_FIRST, CHECK_UNIT_FIRST } CheckOrder;

static bool parse_indexes(Call *call, size_t at, CheckOrder order, Indexes *indexes) {
    size_t count = call->arg_count - at;
    *indexes = (Indexes){0, -1, arg_is(call, at + 2, "bit") ? 1 : 8};
    bool is_unit_bad = count == 3 && indexes->unit_bits != 1 && !arg_is(call, at + 2, "byte");
    if (count > 3) return refuse(call, ERR_SYNTAX);
    if (count >= 1 && !arg_int64(call, at, &indexes->first)) return false;
    if (is_unit_bad && order == CHECK_UNIT_FIRST) return refuse(call, ERR_SYNTAX);
    if (count >= 2 && !arg_int64(call, at + 1, &indexes->last)) return false;
    return !is_unit_bad || refuse(call, ERR_SYNTAX);
}

static void clamp_to_bits(Indexes indexes, Bitmap bitmap, uint64_t *first, uint64_t *end) {
    int64_t units = 8 * (int64_t)bitmap.size / indexes.unit_bits;
    string_clamp_range(units, indexes.first, indexes.last, first, end);
    *first *= (uint64_t)indexes.unit_bits;
    *end *= (uint64_t)indexes.unit_bits;
}

// Scanning is quicker than copying.
constexpr uint64_t BITS_PER_WORK = 8 * 2 * BYTES_PER_WORK;

static size_t scanning_work(Bitmap bitmap, uint64_t bits) {
    size_t work = bits / BITS_PER_WORK;
    return bitmap.bytes ? work : MIN(work, int_set_count(&bitmap.ones));
}

// As bitmap_find. It gives up early if the call turns out to be heavy.
static uint64_t find_bit(Call *call, Bitmap bitmap, bool bit, uint64_t first, uint64_t end) {
    uint64_t reach = bitmap.bytes ? BITS_PER_WORK * call_work_limit(call) : end;
    uint64_t found = bitmap_find(bitmap, bit, first, MIN(end, first + reach));
    return call_is_heavy(call, bitmap.bytes ? (found - first) / BITS_PER_WORK : 0) ? end : found;
}

COMMAND(bitcount, .arity = -2, .flags = CMD_READONLY, .acl = ACL_BITMAP,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "2.6.0",
        .syntax = "key [start end [BYTE|BIT]]",
        .summary = "Counts the set bits of a string, or of a part of it.");

static Replied cmd_bitcount(Call *call) {
    Indexes indexes;
    Bitmap bitmap;
    if (call->arg_count == 3) return reply_error(call, ERR_SYNTAX);
    if (!parse_indexes(call, 2, CHECK_END_FIRST, &indexes) ||
        !key_bitmap(call, arg_key(call, 1), &bitmap))
        return REPLIED;
    if (indexes.first < 0 && indexes.first > indexes.last) return reply_int(call, 0);

    uint64_t first, end;
    clamp_to_bits(indexes, bitmap, &first, &end);
    if (call_is_heavy(call, scanning_work(bitmap, end - first))) return REPLIED;
    return reply_int(call, (int64_t)bitmap_count(bitmap, first, end));
}

COMMAND(bitpos, .arity = -3, .flags = CMD_READONLY, .acl = ACL_BITMAP,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "2.8.7",
        .syntax = "key bit [start [end [BYTE|BIT]]]",
        .summary = "Finds the first set or clear bit of a string, or of a part of it.");

static Replied cmd_bitpos(Call *call) {
    int64_t bit;
    Indexes indexes;
    Bitmap bitmap;
    if (!arg_int64(call, 2, &bit)) return REPLIED;
    if (bit != 0 && bit != 1) return reply_error(call, "ERR The bit argument must be 1 or 0.");
    if (!parse_indexes(call, 3, CHECK_UNIT_FIRST, &indexes)) return REPLIED;
    Key *key = arg_key(call, 1);
    if (!key_bitmap(call, key, &bitmap)) return REPLIED;
    if (!key_exists(key)) return reply_int(call, bit ? -1 : 0);

    uint64_t first, end;
    clamp_to_bits(indexes, bitmap, &first, &end);
    uint64_t found = find_bit(call, bitmap, bit, first, end);
    // Without an end to the range, the zeros that follow the string count too.
    bool is_found = found < end || (bit == 0 && first < end && call->arg_count < 5);
    return reply_int(call, is_found ? (int64_t)found : -1);
}

COMMAND(bitscan, .arity = -3, .flags = CMD_READONLY, .acl = ACL_BITMAP,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "8.8.0",
        .syntax = "key cursor [COUNT count]",
        .summary = "Lists the offsets of set bits, in order. Only in Ondol.");

static Replied cmd_bitscan(Call *call) {
    Scan scan;
    Bitmap bitmap;
    if (!scan_parse_cursor(call, 2, &scan) || !scan_parse_options(call, 3, 0, &scan))
        return REPLIED;
    Key *key = arg_key(call, 1);
    if (!key_bitmap(call, key, &bitmap)) return REPLIED;

    uint64_t end = 8 * bitmap.size, one = find_bit(call, bitmap, true, MIN(scan.cursor, end), end);
    for (; one < end && scan.replied < scan.count; scan.replied++) {
        reply_int(call, (int64_t)one);
        one = call_is_heavy(call, 1) ? end : find_bit(call, bitmap, true, one + 1, end);
    }
    return scan_reply(call, &scan, one < end ? one : 0);
}

static bool parse_operator(Call *call, size_t source_count, BitmapOperator *operation) {
    static const char *const names[] = {[BITMAP_AND] = "AND",     [BITMAP_OR] = "OR",
                                        [BITMAP_XOR] = "XOR",     [BITMAP_NOT] = "NOT",
                                        [BITMAP_DIFF] = "DIFF",   [BITMAP_DIFF1] = "DIFF1",
                                        [BITMAP_ANDOR] = "ANDOR", [BITMAP_ONE] = "ONE"};
    size_t i = 0;
    while (i < COUNT_OF(names) && !arg_is(call, 1, names[i])) i++;
    if (i == COUNT_OF(names)) return refuse(call, ERR_SYNTAX);
    if (i == BITMAP_NOT && source_count > 1)
        return refuse(call, "ERR BITOP NOT must be called with a single source key.");
    if ((i == BITMAP_DIFF || i == BITMAP_DIFF1 || i == BITMAP_ANDOR) && source_count < 2)
        return refusef(call, "ERR BITOP %s must be called with at least two source keys.",
                       names[i]);
    *operation = (BitmapOperator)i;
    return true;
}

// Takes over what bitmap_combine returned. A short string is better off inside its entry.
static Replied store_result(Call *call, BitmapOperator operation, Value result, size_t size) {
    bool is_short = result.form == VALUE_HEAP && size <= VALUE_PACKED_MAX;
    Result stored = {.value = is_short ? value_string((Slice){result.data, size}) : result,
                     .destination = 2,
                     .size = (int64_t)size,
                     .class = NOTIFY_STRING,
                     .event = "set"};
    if (operation > BITMAP_NOT) call_store_for_valkey(call, stored);
    else call_store(call, stored);
    if (is_short) value_free(result);
    return REPLIED;
}

static Replied combine_sources(Call *call, BitmapOperator operation, Bitmap *sources,
                               size_t count) {
    size_t size = 0, work = 0;
    bool is_sparse = operation != BITMAP_NOT;
    for (size_t i = 0; i < count; i++) {
        if (!key_bitmap(call, arg_key_to_read(call, 3 + i), &sources[i])) return REPLIED;
        size = MAX(size, sources[i].size);
        work += scanning_work(sources[i], 8 * sources[i].size);
        is_sparse &= !sources[i].bytes;
    }
    if (call_is_heavy(call, work + (is_sparse ? 0 : size / BYTES_PER_WORK))) return REPLIED;
    Value result = size > 0 ? bitmap_combine(operation, sources, count, size) : value_none();
    return store_result(call, operation, result, size);
}

COMMAND(bitop, .arity = -4, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_BITMAP,
        .keys = {KEY_AT(2, KEY_OVERWRITES), KEYS_RANGE(3, -1, 1, KEY_READS)}, .may_be_heavy = true,
        .since = "2.6.0", .syntax = "<AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE> destkey key ...",
        .summary = "Combines strings bit by bit and stores the result.");

static Replied cmd_bitop(Call *call) {
    size_t count = call->arg_count - 3;
    BitmapOperator operation;
    if (!parse_operator(call, count, &operation)) return REPLIED;
    Bitmap *sources = mem_alloc(count * sizeof *sources);
    combine_sources(call, operation, sources, count);
    mem_free(sources);
    return REPLIED;
}
