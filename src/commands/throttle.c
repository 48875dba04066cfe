// CL.THROTTLE, the rate limiter of the redis-cell module: the generic cell rate algorithm.
//
// The key holds one number, as in that module: the Unix time in nanoseconds at which the limit is
// whole again. Each token that is taken puts that time off by one interval, and a request is
// refused if it would put it further ahead than a whole limit's worth. The key expires then.
#include "commands/handler.h"
#include "commands/string.h"

#include <stdckdint.h>

#define COMMAND_GROUP "string"

constexpr int64_t MS_NS = 1'000'000;
constexpr int64_t SECOND_NS = 1'000'000'000;
constexpr int64_t SPAN_MAX_NS = SECOND_NS * 86400 * 365 * 100;

typedef struct Limit {
    int64_t tokens;      // That can be taken at once.
    int64_t interval_ns; // In which one comes back.
    int64_t span_ns;     // In which all do.
} Limit;

static bool parse_limit(Call *call, Limit *limit) {
    int64_t burst, count, period_s;
    if (!arg_count(call, 2, &burst) || !arg_count(call, 3, &count) ||
        !arg_count(call, 4, &period_s))
        return false;
    if (count == 0 || period_s == 0) return refuse(call, "ERR Zero rates are not supported");
    __int128 interval_ns = (__int128)period_s * SECOND_NS / count;
    if (interval_ns == 0) return refuse(call, "ERR the rate is over one in a nanosecond");
    if (ckd_add(&limit->tokens, burst, 1) || ckd_mul(&limit->span_ns, interval_ns, limit->tokens) ||
        limit->span_ns > SPAN_MAX_NS)
        return refuse(call, "ERR the limit would take over 100 years to reset");
    limit->interval_ns = (int64_t)interval_ns;
    return true;
}

// How long it is until the limit is whole.
static bool read_debt(Call *call, Key *key, int64_t now_ns, int64_t *debt_ns) {
    Slice text;
    int64_t whole_ns = 0, expiry_ns;
    if (!key_string(call, key, &text)) return false;
    if (key_exists(key) && !slice_to_int64(text, &whole_ns)) return refuse(call, ERR_NOT_INTEGER);
    // The deadline moves with a clock that is set back, and the value does not.
    if (key->deadline_ms != NEVER && !ckd_mul(&expiry_ns, key->deadline_ms + 1, MS_NS))
        whole_ns = MIN(whole_ns, expiry_ns);
    *debt_ns = MIN(MAX(whole_ns, now_ns) - now_ns, SPAN_MAX_NS);
    return true;
}

static void write_debt(Call *call, Key *key, int64_t now_ns, int64_t debt_ns) {
    int64_t whole_ns = now_ns + debt_ns, deadline_ms = whole_ns / MS_NS + 1;
    key_update(call, key, value_integer(whole_ns));
    key_set_deadline(key, deadline_ms, true);
    key_changed(call, key, NOTIFY_STRING, "set");
    key_notify(call, key, NOTIFY_GENERIC, "expire");
    if (call_is_journalled(call))
        string_journal_set(call, key->name, slice_from_int64(&(Digits){}, whole_ns), deadline_ms,
                           false);
}

// Rounded up, so that a client that waits so long is not early.
static int64_t seconds_of(int64_t ns) { return (ns + SECOND_NS - 1) / SECOND_NS; }

COMMAND(cl_throttle, .name = "cl.throttle", .arity = -5,
        .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .tips = "nondeterministic_output", .since = "8.8.0",
        .syntax = "key max-burst count period [quantity]",
        .summary = "Takes tokens from a rate limit, if it has enough. From redis-cell.");

static Replied cmd_cl_throttle(Call *call) {
    Limit limit;
    int64_t quantity = 1, debt_ns;
    if (call->arg_count > 6) return reply_wrong_arity(call);
    if (!parse_limit(call, &limit) || (call->arg_count == 6 && !arg_count(call, 5, &quantity)))
        return REPLIED;
    Key *key = arg_key(call, 1);
    int64_t now_ns = call->executor->tick_ns;
    if (!read_debt(call, key, now_ns, &debt_ns)) return REPLIED;

    bool can_ever_pass = quantity <= limit.tokens;
    int64_t cost_ns = can_ever_pass ? quantity * limit.interval_ns : 0;
    int64_t wait_ns = debt_ns + cost_ns - limit.span_ns;
    bool passes = can_ever_pass && wait_ns <= 0;
    if (passes && quantity > 0) {
        debt_ns += cost_ns;
        write_debt(call, key, now_ns, debt_ns);
    }
    reply_array(call, 5);
    reply_int(call, !passes);
    reply_int(call, limit.tokens);
    reply_int(call, MAX(limit.span_ns - debt_ns, 0) / limit.interval_ns);
    reply_int(call, can_ever_pass && !passes ? seconds_of(wait_ns) : -1);
    return reply_int(call, seconds_of(debt_ns));
}
