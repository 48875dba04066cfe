// Changes the values that a path has matched. Nothing here can fail, so callers check beforehand.
#pragma once
#include "types/json_query.h"

// Takes `value` over and appends what replaces it to `out`, or nothing to remove it.
typedef void JsonChange(const Json *value, const void *context, Buffer *out);

// Puts the matches in the order of the text and drops repeats. With `outermost` it also drops those
// inside another, which suits a change that discards the value.
void json_matches_sort(JsonMatches *matches, bool outermost);

// Changes each of the sorted matches, inner ones first, in one pass over the containers around
// them. The matches' values end with that. Removing the root leaves the document without one.
void json_edit(JsonDocument *document, const JsonMatches *matches, JsonChange *change,
               const void *context);

// Changes. The context of the second and third is a Json, which they copy.
JsonChange json_change_remove, json_change_replace;
JsonChange json_change_merge; // By RFC 7396. It accepts a null value, for one that is absent.

// Appends a copy of `value` in which each array of numbers with a real among them is rounded to
// that precision. Appends nothing and returns false if one is out of its range.
[[nodiscard]] bool json_put_rounded(Buffer *out, const Json *value, JsonPrecision precision);
