// What SRANDMEMBER, HRANDFIELD and ZRANDMEMBER share. A negative count asks for picks that may
// repeat, so the size of the collection does not bound the reply, and limits must.
#pragma once
#include "commands/call.h"

constexpr int REPEATING_PICKS_MAX = 10 * 1000 * 1000;

[[nodiscard]] bool arg_pick_count(Call *call, size_t index, int64_t *count);

// As call_is_heavy, for a count that arg_pick_count gave and a collection of `size` elements.
[[nodiscard]] bool picks_are_heavy(Call *call, int64_t count, size_t size);

// Replies an array of `count` picks, each of them the `width` values that `reply_pick` replies.
// Refuses more than REPEATING_PICKS_MAX, and a reply longer than proto-max-bulk-len.
Replied reply_repeating_picks(Call *call, size_t count, size_t width,
                              void (*reply_pick)(void *context), void *context);
