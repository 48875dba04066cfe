#include "persist/listpack.h"

#include "base/check.h"
#include "base/number.h"

static void leave_room_for_header(Listpack *listpack) {
    if (listpack->bytes.size > 0) return;
    buffer_reserve(&listpack->bytes, LISTPACK_HEADER_SIZE);
    listpack->bytes.size = LISTPACK_HEADER_SIZE;
}

// Adds `first`, the low `size` bytes of `bits`, and `text`.
ALWAYS_INLINE void add_item(Listpack *listpack, uint64_t first, uint64_t bits, size_t size,
                            Slice text) {
    constexpr size_t OVERHEAD_MAX = 16;
    leave_room_for_header(listpack);
    char *out = buffer_reserve(&listpack->bytes, text.size + OVERHEAD_MAX);
    *out = (char)first;
    store_u64(out + 1, bits);
    out = bytes_copy(out + 1 + size, text.data, text.size);

    size_t item_size = 1 + size + text.size, trailer_size = listpack_trailer_size(item_size);
    for (size_t i = 0; i < trailer_size; i++)
        out[i] = (char)((item_size >> 7 * (trailer_size - 1 - i) & 0x7f) | (i > 0 ? 0x80 : 0));
    listpack->bytes.size += item_size + trailer_size;
    listpack->count++;
}

static bool fits_bits(int64_t value, size_t bit_count) {
    int64_t high = value >> (bit_count - 1);
    return high == 0 || high == -1;
}

void listpack_add_int64(Listpack *listpack, int64_t value) {
    uint64_t bits = (uint64_t)value;
    if (bits < LISTPACK_STRING_6) {
        add_item(listpack, bits, 0, 0, SLICE(""));
    } else if (fits_bits(value, 13)) {
        add_item(listpack, LISTPACK_INT_13 | (bits >> 8 & 0x1f), bits, 1, SLICE(""));
    } else {
        size_t form = 0;
        while (!fits_bits(value, 8 * listpack_integer_sizes[form])) form++;
        add_item(listpack, LISTPACK_INT_16 + form, bits, listpack_integer_sizes[form], SLICE(""));
    }
}

void listpack_add(Listpack *listpack, Slice text) {
    int64_t integer;
    bool may_be_integer = text.size > 0 && text.data[0] <= '9';
    if (may_be_integer && slice_to_int64(text, &integer)) listpack_add_int64(listpack, integer);
    else if (text.size < 1 << 6) add_item(listpack, LISTPACK_STRING_6 | text.size, 0, 0, text);
    else if (text.size < 1 << 12)
        add_item(listpack, LISTPACK_STRING_12 | text.size >> 8, text.size, 1, text);
    else add_item(listpack, LISTPACK_STRING_32, text.size, 4, text);
}

void listpack_free(Listpack *listpack) { buffer_free(&listpack->bytes); }

void rdb_write_listpack(RdbWriter *writer, Listpack *listpack) {
    Buffer *bytes = &listpack->bytes;
    leave_room_for_header(listpack);
    buffer_append_byte(bytes, (char)PACKED_END);
    ASSERT(bytes->size <= UINT32_MAX);
    store_u32(bytes->data, (uint32_t)bytes->size);
    store_u16(bytes->data + 4, (uint16_t)MIN(listpack->count, UINT16_MAX));
    rdb_write_string(writer, buffer_slice(bytes));
    buffer_clear(bytes);
    listpack->count = 0;
}
