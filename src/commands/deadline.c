#include "commands/deadline.h"

#include "commands/handler.h"

#include <stdckdint.h>

DeadlineKind deadline_kind_named(Slice word) {
    if (slice_is(word, "ex")) return DEADLINE_EX;
    if (slice_is(word, "px")) return DEADLINE_PX;
    if (slice_is(word, "exat")) return DEADLINE_EXAT;
    if (slice_is(word, "pxat")) return DEADLINE_PXAT;
    if (slice_is(word, "keepttl")) return DEADLINE_KEEPTTL;
    return slice_is(word, "persist") ? DEADLINE_PERSIST : DEADLINE_NONE;
}

bool deadline_take_option(const Call *call, size_t *index, DeadlineKind timeless,
                          DeadlineOption *option) {
    DeadlineKind kind = deadline_kind_named(arg(call, *index));
    if (kind == DEADLINE_NONE || (option->kind != DEADLINE_NONE && option->kind != kind))
        return false;
    bool has_time = deadline_has_time(kind);
    if (has_time ? *index + 1 == call->arg_count : kind != timeless) return false;
    *option = (DeadlineOption){kind, has_time ? ++*index : 0};
    return true;
}

static bool parse_deadline(Call *call, DeadlineOption option, int64_t min, int64_t *deadline_ms) {
    int64_t time;
    *deadline_ms = NEVER;
    if (option.time_index == 0) return true;
    if (!arg_int64(call, option.time_index, &time)) return false;
    if (time < min || ckd_mul(&time, time, deadline_unit_ms(option.kind)) ||
        (deadline_is_relative(option.kind) && !add_int64(&time, call->now_ms)))
        return refusef(call, "ERR invalid expire time in '%.*s' command",
                       SLICE_PRINT(call->command->full_name));
    *deadline_ms = time < 0 ? 0 : MIN(time, NEVER - 1);
    return true;
}

bool arg_deadline(Call *call, DeadlineOption option, int64_t *deadline_ms) {
    return parse_deadline(call, option, 1, deadline_ms);
}

bool arg_any_deadline(Call *call, DeadlineOption option, int64_t *deadline_ms) {
    return parse_deadline(call, option, INT64_MIN, deadline_ms);
}

void key_delete_as_del(Call *call, Key *key) {
    key_delete(call, key);
    key_changed(call, key, NOTIFY_GENERIC, "del");
    JOURNAL(call, SLICE("DEL"), key->name);
}

void key_expire_at(Call *call, Key *key, int64_t deadline_ms, DeadlineKind kind) {
    if (call_is_past(call, deadline_ms)) {
        key_delete_as_del(call, key);
        return;
    }
    Digits digits;
    key_set_deadline(key, deadline_ms, deadline_is_relative(kind));
    key_changed(call, key, NOTIFY_GENERIC, "expire");
    JOURNAL(call, SLICE("PEXPIREAT"), key->name, slice_from_int64(&digits, deadline_ms));
}

bool key_persist(Call *call, Key *key) {
    if (key->deadline_ms == NEVER) return false;
    key_set_deadline(key, NEVER, false);
    key_changed(call, key, NOTIFY_GENERIC, "persist");
    JOURNAL(call, SLICE("PERSIST"), key->name);
    return true;
}
