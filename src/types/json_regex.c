#include "types/json_regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/check.h"
#include "base/mem.h"

enum { BACKTRACKING_MAX_KIB = 16 << 10, BYTES_PER_STEP = 8 };

struct JsonRegex {
    pcre2_code *code;
    pcre2_match_context *context;
    int64_t *steps_left;
    size_t position; // In the text, at the last step.
};

// PCRE2's own limit starts afresh with each text, so a path could spend it a million times. This
// runs before each item of the pattern instead, and counts the bytes that a repeat has run over.
static int count_step(pcre2_callout_block *block, void *context) {
    JsonRegex *regex = context;
    size_t now = block->current_position, before = regex->position;
    regex->position = now;
    *regex->steps_left -= 1 + (int64_t)(MAX(now, before) - MIN(now, before)) / BYTES_PER_STEP;
    return *regex->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

JsonRegex *json_regex_new(Slice pattern) {
    uint32_t options =
        PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_DOLLAR_ENDONLY | PCRE2_AUTO_CALLOUT;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, options, &(int){0},
                                     &(PCRE2_SIZE){0}, NULL);
    if (!code) return NULL;
    JsonRegex *regex = mem_alloc(sizeof *regex);
    *regex = (JsonRegex){.code = code, .context = pcre2_match_context_create(NULL)};
    ASSERT(regex->context);
    pcre2_set_callout(regex->context, count_step, regex);
    pcre2_set_match_limit(regex->context, UINT32_MAX);
    pcre2_set_heap_limit(regex->context, BACKTRACKING_MAX_KIB);
    return regex;
}

void json_regex_free(JsonRegex *regex) {
    if (!regex) return;
    pcre2_match_context_free(regex->context);
    pcre2_code_free(regex->code);
    mem_free(regex);
}

bool json_regex_search(JsonRegex *regex, Slice text, int64_t *steps_left) {
    regex->steps_left = steps_left;
    regex->position = 0;
    // This holds the memory for backtracking, so it is not kept: a path may have many patterns.
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int result = pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.size, 0, PCRE2_NO_UTF_CHECK,
                             match, regex->context);
    pcre2_match_data_free(match);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) *steps_left = -1;
    return result >= 0;
}
