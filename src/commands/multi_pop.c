#include "commands/multi_pop.h"

#include "commands/handler.h"

bool multi_pop_parse(Call *call, const char *front, const char *back, MultiPop *pop) {
    bool waits = call->flags & CMD_BLOCKING;
    size_t at = waits ? 2 : 1;
    int64_t key_count;
    if (!arg_int64_between(call, at, 1, INT64_MAX, "ERR numkeys should be greater than 0",
                           &key_count))
        return false;
    *pop = (MultiPop){.on = {.first_key = at + 1, .key_count = (size_t)key_count}, .count = 1};
    at = pop->on.first_key + pop->on.key_count;
    pop->from_back = arg_is(call, at, back);
    if (!pop->from_back && !arg_is(call, at, front)) return refuse(call, ERR_SYNTAX);

    if (at + 2 < call->arg_count && arg_is(call, at + 1, "count")) {
        at += 2;
        if (!arg_int64_between(call, at, 1, INT64_MAX, "ERR count should be greater than 0",
                               &pop->count))
            return false;
    }
    if (at + 1 != call->arg_count) return refuse(call, ERR_SYNTAX);
    return !waits || arg_timeout_seconds(call, 1, &pop->on.timeout_ms);
}
