// A command's arguments. A helper that returns false has already sent the error.
#pragma once
#include "base/check.h"
#include "commands/call.h"

static inline Slice arg(const Call *call, size_t index) {
    ASSERT(index < call->arg_count);
    return call->args[index];
}

// Whether there is such an argument and it is `word`, in any case.
static inline bool arg_is(const Call *call, size_t index, const char *word) {
    return index < call->arg_count && slice_is(call->args[index], word);
}

[[nodiscard]] bool arg_int64(Call *call, size_t index, int64_t *value);
[[nodiscard]] bool arg_double(Call *call, size_t index, double *value);

// Sends `error` both for what is no integer and for one out of range; with null, Redis's usual two.
[[nodiscard]] bool arg_int64_between(Call *call, size_t index, int64_t min, int64_t max,
                                     const char *error, int64_t *value);

// An integer that is not negative, or ERR_NOT_POSITIVE.
[[nodiscard]] bool arg_count(Call *call, size_t index, int64_t *value);

[[nodiscard]] bool arg_db(Call *call, size_t index, uint32_t *db);

// A timeout for blocking, in fractional seconds or in whole milliseconds. 0 is for ever.
[[nodiscard]] bool arg_timeout_seconds(Call *call, size_t index, int64_t *timeout_ms);
[[nodiscard]] bool arg_timeout_ms(Call *call, size_t index, int64_t *timeout_ms);
