#include "resp/reader.h"

#include "base/check.h"
#include "base/number.h"

constexpr char LONG_ERROR = '!';
constexpr size_t FORMAT_SIZE = sizeof "txt:" - 1;

static const bool is_type[256] = {
    [RESP_STATUS] = true,     [RESP_ERROR] = true,      [RESP_INTEGER] = true, [RESP_BULK] = true,
    [RESP_NULL] = true,       [RESP_BOOL] = true,       [RESP_DOUBLE] = true,  [RESP_ARRAY] = true,
    [RESP_VERBATIM] = true,   [RESP_BIG_NUMBER] = true, [RESP_SET] = true,     [RESP_MAP] = true,
    [RESP_ATTRIBUTES] = true, [RESP_PUSH] = true,       [LONG_ERROR] = true,
};

// Most lines are too short to pay for a call.
ALWAYS_INLINE const char *find_newline(Slice text) {
    size_t at = 0;
    for (; at < MIN(text.size, 8); at++)
        if (text.data[at] == '\n') return text.data + at;
    return memchr(text.data + at, '\n', text.size - at);
}

// `item->text` is the header's number, and `rest` is what follows its line.
ALWAYS_INLINE RespOutcome read_contents(Slice *rest, RespItem *item, bool is_string) {
    int64_t length;
    if (!slice_to_int64(item->text, &length) || length < -1) return RESP_INVALID;
    item->text = SLICE("");
    if (length == -1) {
        item->type = RESP_NULL;
        return RESP_WHOLE;
    }
    size_t size = (size_t)length;
    if (!is_string) {
        item->count = item->type == RESP_MAP || item->type == RESP_ATTRIBUTES ? 2 * size : size;
        return RESP_WHOLE;
    }
    size_t skipped = item->type == RESP_VERBATIM ? FORMAT_SIZE : 0;
    if (size < skipped) return RESP_INVALID;
    if (rest->size < size + 2) return RESP_PARTIAL;
    if (rest->data[size] != '\r' || rest->data[size + 1] != '\n') return RESP_INVALID;
    item->text = (Slice){rest->data + skipped, size - skipped};
    *rest = slice_from(*rest, size + 2);
    return RESP_WHOLE;
}

// Leaves `rest` anywhere unless the item is whole.
ALWAYS_INLINE RespOutcome read_item(Slice *rest, RespItem *item) {
    if (rest->size == 0) return RESP_PARTIAL;
    char type = rest->data[0];
    if (!is_type[(unsigned char)type]) return RESP_INVALID;
    const char *newline = find_newline(*rest);
    if (!newline) return RESP_PARTIAL;
    if (newline[-1] != '\r') return RESP_INVALID;
    size_t line_size = (size_t)(newline + 1 - rest->data);
    *item = (RespItem){.type = type == LONG_ERROR ? RESP_ERROR : (RespType)type,
                       .text = {rest->data + 1, line_size - 3}};
    *rest = slice_from(*rest, line_size);
    bool is_string = type == RESP_BULK || type == RESP_VERBATIM || type == LONG_ERROR;
    if (is_string || resp_is_aggregate(*item) || type == RESP_ATTRIBUTES)
        return read_contents(rest, item, is_string);
    return RESP_WHOLE;
}

static bool has_newline(Slice text) { return memchr(text.data, '\n', text.size) != nullptr; }

RespOutcome resp_scan(Slice input, RespProgress *progress) {
    if (progress->searched > progress->size &&
        !has_newline(slice_from(input, progress->searched))) {
        progress->searched = input.size;
        return RESP_PARTIAL;
    }
    for (Slice rest = slice_from(input, progress->size);; progress->items_after_next--) {
        RespItem item;
        RespOutcome outcome = read_item(&rest, &item);
        if (outcome == RESP_PARTIAL && !has_newline(slice_from(input, progress->size)))
            progress->searched = input.size;
        if (outcome != RESP_WHOLE) return outcome;
        // Attributes are no value: they come before one.
        uint64_t more = item.count + (item.type == RESP_ATTRIBUTES);
        if (ckd_add(&progress->items_after_next, progress->items_after_next, more))
            return RESP_INVALID;
        progress->size = input.size - rest.size;
        if (progress->items_after_next == 0) return RESP_WHOLE;
    }
}

Slice resp_take_value(Slice *rest) {
    RespProgress progress = {};
    RespOutcome outcome = resp_scan(*rest, &progress);
    ASSERT(outcome == RESP_WHOLE);
    Slice value = slice_prefix(*rest, progress.size);
    *rest = slice_from(*rest, progress.size);
    return value;
}

RespItem resp_take(Slice *rest) {
    for (;;) {
        RespItem item;
        RespOutcome outcome = read_item(rest, &item);
        ASSERT(outcome == RESP_WHOLE);
        if (item.type != RESP_ATTRIBUTES) return item;
        for (size_t i = 0; i < item.count; i++) resp_take_value(rest);
    }
}

int64_t resp_take_int(Slice *rest) {
    RespItem item = resp_peek(resp_take_value(rest));
    int64_t value;
    return item.type == RESP_INTEGER && slice_to_int64(item.text, &value) ? value : 0;
}
