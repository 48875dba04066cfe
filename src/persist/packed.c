#include "persist/packed.h"

#include "base/real.h"
#include "persist/listpack.h"

// A ziplist is its size (4 bytes), the last item's offset (4), its count (2), the items and
// PACKED_END. An item is the size of the one before, one of these, and its data.
enum {
    ZIPLIST_HEADER_SIZE = 10,
    ZIPLIST_STRING_14 = 0x40,
    ZIPLIST_STRING_32 = 0x80,
    ZIPLIST_INT_16 = 0xc0,
    ZIPLIST_INT_32 = 0xd0,
    ZIPLIST_INT_64 = 0xe0,
    ZIPLIST_INT_24 = 0xf0,
    ZIPLIST_ZERO = 0xf1, // And so on, up to twelve.
    ZIPLIST_INT_8 = 0xfe,
};

constexpr int LONG_SIZE_MARK = 254; // In a ziplist or zipmap: the size is in the next four bytes.
constexpr size_t INTSET_HEADER_SIZE = 8;

static NOINLINE bool damaged(PackedWalk *walk) {
    static const char *const names[] = {"a listpack", "a ziplist", "a zipmap", "an intset"};
    walk->rest.size = 0;
    rdb_fail(walk->reader, "%s is damaged", names[walk->format]);
    return false;
}

static bool take(PackedWalk *walk, size_t size, Slice *bytes) {
    if (UNLIKELY(size > walk->rest.size)) return false;
    *bytes = slice_prefix(walk->rest, size);
    walk->rest = slice_from(walk->rest, size);
    return true;
}

static bool take_uint(PackedWalk *walk, size_t size, uint64_t *value) {
    Slice bytes;
    if (!take(walk, size, &bytes)) return false;
    *value = load_uint(bytes.data, size);
    return true;
}

static bool set_integer(PackedItem *item, uint64_t bits, size_t bit_count) {
    item->is_integer = true;
    item->integer = (int64_t)(bits << (64 - bit_count)) >> (64 - bit_count);
    return true;
}

static bool take_integer(PackedWalk *walk, size_t size, PackedItem *item) {
    uint64_t bits;
    return take_uint(walk, size, &bits) && set_integer(item, bits, 8 * size);
}

static bool take_size(PackedWalk *walk, uint64_t *size) {
    return take_uint(walk, 1, size) && (*size < LONG_SIZE_MARK || take_uint(walk, 4, size));
}

static bool take_listpack_data(PackedWalk *walk, PackedItem *item) {
    uint64_t first, more;
    if (!take_uint(walk, 1, &first)) return false;
    if (first < LISTPACK_STRING_6) return set_integer(item, first, 8);
    if (first < LISTPACK_INT_13) return take(walk, first - LISTPACK_STRING_6, &item->bytes);
    if (first < LISTPACK_STRING_12)
        return take_uint(walk, 1, &more) && set_integer(item, first << 8 | more, 13);
    if (first < LISTPACK_STRING_32)
        return take_uint(walk, 1, &more) &&
               take(walk, (first - LISTPACK_STRING_12) << 8 | more, &item->bytes);
    if (first == LISTPACK_STRING_32)
        return take_uint(walk, 4, &more) && take(walk, more, &item->bytes);
    return first - LISTPACK_INT_16 < COUNT_OF(listpack_integer_sizes) &&
           take_integer(walk, listpack_integer_sizes[first - LISTPACK_INT_16], item);
}

static bool take_listpack_item(PackedWalk *walk, PackedItem *item) {
    size_t before = walk->rest.size;
    if (!take_listpack_data(walk, item)) return false;
    size_t size = listpack_trailer_size(before - walk->rest.size);
    // Older releases of Redis start the trailer with a zero if all its bits are ones.
    if (walk->rest.size > 0 && walk->rest.data[0] == 0) size++;
    return take(walk, size, &(Slice){});
}

static NOINLINE bool take_ziplist_item(PackedWalk *walk, PackedItem *item) {
    uint64_t previous_size, first, more;
    if (!take_size(walk, &previous_size) || !take_uint(walk, 1, &first)) return false;
    if (first < ZIPLIST_STRING_14) return take(walk, first, &item->bytes);
    if (first < ZIPLIST_STRING_32)
        return take_uint(walk, 1, &more) &&
               take(walk, (first - ZIPLIST_STRING_14) << 8 | more, &item->bytes);
    if (first < ZIPLIST_INT_16)
        return take_uint(walk, 4, &more) &&
               take(walk, __builtin_bswap32((uint32_t)more), &item->bytes);
    switch (first) {
    case ZIPLIST_INT_8: return take_integer(walk, 1, item);
    case ZIPLIST_INT_16: return take_integer(walk, 2, item);
    case ZIPLIST_INT_24: return take_integer(walk, 3, item);
    case ZIPLIST_INT_32: return take_integer(walk, 4, item);
    case ZIPLIST_INT_64: return take_integer(walk, 8, item);
    default:
        return first >= ZIPLIST_ZERO && first < ZIPLIST_INT_8 &&
               set_integer(item, first - ZIPLIST_ZERO, 8);
    }
}

// A value, unlike a field, says how many unused bytes follow it.
static NOINLINE bool take_zipmap_item(PackedWalk *walk, PackedItem *item) {
    uint64_t size, unused_size = 0;
    Slice unused;
    bool is_value = walk->index % 2;
    return take_size(walk, &size) && (!is_value || take_uint(walk, 1, &unused_size)) &&
           take(walk, size, &item->bytes) && take(walk, unused_size, &unused);
}

static bool take_intset_item(PackedWalk *walk, PackedItem *item) {
    if (!take_integer(walk, walk->integer_size, item)) return false;
    bool ascends = walk->index == 0 || item->integer > walk->last_integer;
    walk->last_integer = item->integer;
    return ascends;
}

static bool open_intset(PackedWalk *walk) {
    Slice header;
    if (!take(walk, INTSET_HEADER_SIZE, &header)) return false;
    walk->integer_size = load_u32(header.data);
    walk->declared_count = load_u32(header.data + 4);
    return walk->integer_size == 2 || walk->integer_size == 4 || walk->integer_size == 8;
}

static bool open_terminated(PackedWalk *walk) {
    Slice header, all = walk->rest;
    if (all.size == 0 || (uint8_t)all.data[all.size - 1] != PACKED_END) return false;
    walk->rest.size--;
    if (walk->format == PACKED_ZIPMAP) return take(walk, 1, &header);
    size_t size = walk->format == PACKED_LISTPACK ? LISTPACK_HEADER_SIZE : ZIPLIST_HEADER_SIZE;
    if (!take(walk, size, &header)) return false;
    uint16_t count = load_u16(header.data + size - sizeof count);
    if (count != UINT16_MAX) walk->declared_count = count;
    return load_u32(header.data) == all.size;
}

bool packed_open(RdbReader *reader, PackedFormat format, Slice bytes, PackedWalk *walk) {
    *walk = (PackedWalk){reader, format, bytes, .declared_count = SIZE_MAX};
    return (format == PACKED_INTSET ? open_intset(walk) : open_terminated(walk)) || damaged(walk);
}

bool rdb_read_packed(RdbReader *reader, PackedFormat format, PackedWalk *walk) {
    Slice bytes;
    return rdb_read_string(reader, &bytes) && packed_open(reader, format, bytes, walk);
}

FLATTEN bool packed_next(PackedWalk *walk, PackedItem *item) {
    if (walk->rest.size == 0) {
        if (walk->declared_count != SIZE_MAX && walk->declared_count != walk->index) damaged(walk);
        return false;
    }
    item->is_integer = false;
    bool whole = walk->format == PACKED_LISTPACK  ? take_listpack_item(walk, item)
                 : walk->format == PACKED_ZIPLIST ? take_ziplist_item(walk, item)
                 : walk->format == PACKED_ZIPMAP  ? take_zipmap_item(walk, item)
                                                  : take_intset_item(walk, item);
    walk->index++;
    return whole || damaged(walk);
}

bool packed_expect(PackedWalk *walk, PackedItem *item) {
    return packed_next(walk, item) || damaged(walk);
}

bool packed_expect_int64(PackedWalk *walk, int64_t *value) {
    PackedItem item;
    if (!packed_expect(walk, &item)) return false;
    if (item.is_integer) *value = item.integer;
    return item.is_integer || slice_to_int64(item.bytes, value) || damaged(walk);
}

bool packed_expect_double(PackedWalk *walk, double *value) {
    PackedItem item;
    if (!packed_expect(walk, &item)) return false;
    if (item.is_integer) *value = (double)item.integer;
    return item.is_integer || slice_to_double(item.bytes, value) || damaged(walk);
}
