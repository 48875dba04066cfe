#include "commands/args.h"

#include <inttypes.h>
#include <math.h>

#include "base/real.h"
#include "commands/reply.h"

bool arg_int64(Call *call, size_t index, int64_t *value) {
    return slice_to_int64(arg(call, index), value) || refuse(call, ERR_NOT_INTEGER);
}

bool arg_double(Call *call, size_t index, double *value) {
    return slice_to_double(arg(call, index), value) || refuse(call, ERR_NOT_FLOAT);
}

bool arg_int64_between(Call *call, size_t index, int64_t min, int64_t max, const char *error,
                       int64_t *value) {
    if (!slice_to_int64(arg(call, index), value))
        return refuse(call, error ? error : ERR_NOT_INTEGER);
    if (*value >= min && *value <= max) return true;
    if (error) return refuse(call, error);
    return refusef(call, "ERR value is out of range, value must between %" PRId64 " and %" PRId64,
                   min, max);
}

bool arg_count(Call *call, size_t index, int64_t *value) {
    return arg_int64_between(call, index, 0, INT64_MAX, ERR_NOT_POSITIVE, value);
}

bool arg_db(Call *call, size_t index, uint32_t *db) {
    int64_t number;
    if (!arg_int64_between(call, index, INT32_MIN, INT32_MAX, nullptr, &number)) return false;
    if (number < 0 || number >= call->executor->engine->store->database_count)
        return refuse(call, ERR_DB_RANGE);
    *db = (uint32_t)number;
    return true;
}

static bool check_timeout(Call *call, int64_t timeout_ms) {
    if (timeout_ms < 0) return refuse(call, "ERR timeout is negative");
    return timeout_ms <= INT64_MAX - call->now_ms || refuse(call, "ERR timeout is out of range");
}

bool arg_timeout_seconds(Call *call, size_t index, int64_t *timeout_ms) {
    double seconds;
    if (!slice_to_double(arg(call, index), &seconds))
        return refuse(call, "ERR timeout is not a float or out of range");
    double ms = ceil(seconds * 1000);
    *timeout_ms = ms < 0 ? -1 : ms >= 0x1p63 ? INT64_MAX : (int64_t)ms;
    return check_timeout(call, *timeout_ms);
}

bool arg_timeout_ms(Call *call, size_t index, int64_t *timeout_ms) {
    if (!slice_to_int64(arg(call, index), timeout_ms))
        return refuse(call, "ERR timeout is not an integer or out of range");
    return check_timeout(call, *timeout_ms);
}
