// What the files of string commands share.
#pragma once
#include "commands/key.h"

// Replies the key's string, or null if it is missing. For another type, an error and false.
bool string_reply(Call *call, Key *key);

// Journals a SET that does not depend on the time. With `keep_deadline`, `deadline_ms` is not used.
void string_journal_set(Call *call, Slice name, Slice value, int64_t deadline_ms,
                        bool keep_deadline);

// What was accepted once is accepted again in a replay, whatever the limit is by then.
bool string_size_is_allowed(const Call *call, uint64_t size);

constexpr int STRING_DIGEST_SIZE = 16;

// The XXH3 hash in hexadecimal, as DIGEST gives it. The result is terminated, in `digits`.
Slice string_digest(Digits *digits, Slice bytes);

// Turns the indexes of GETRANGE, which include both ends and count back from the end if negative,
// into the range from `*first` up to `*end`. As in Redis, an index before the start means 0.
void string_clamp_range(int64_t size, int64_t first_index, int64_t last_index, uint64_t *first,
                        uint64_t *end);
