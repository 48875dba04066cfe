#include "commands/picks.h"

#include "commands/handler.h"
#include "commands/limits.h"

bool arg_pick_count(Call *call, size_t index, int64_t *count) {
    return arg_int64_between(call, index, -INT64_MAX, INT64_MAX, nullptr, count);
}

bool picks_are_heavy(Call *call, int64_t count, size_t size) {
    size_t picks = count < 0 ? MIN((size_t)-count, REPEATING_PICKS_MAX) : MIN((size_t)count, size);
    return call_is_heavy(call, WORK_TO_SORT * picks);
}

Replied reply_repeating_picks(Call *call, size_t count, size_t width,
                              void (*reply_pick)(void *context), void *context) {
    if (count > REPEATING_PICKS_MAX) return reply_error(call, "ERR value is out of range");
    size_t mark = reply_mark(call), size_max = (size_t)limit_bulk_bytes();
    reply_array(call, count * width);
    for (; count > 0; count--) {
        if (reply_mark(call) - mark > size_max) {
            call->out.buffer->size = mark;
            return reply_error(call, "ERR the reply would be longer than proto-max-bulk-len");
        }
        reply_pick(context);
    }
    return REPLIED;
}
