#include "types/json_regex.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/check.h"
#include "base/mem.h"

constexpr int BACKTRACKING_MAX_KIB = 16 << 10;
constexpr int BYTES_PER_STEP = 8;
constexpr int REPEAT_MAX = 65535;

struct JsonRegex {
    pcre2_code *code;
    pcre2_match_context *context;
    int64_t *steps_left;
    int64_t item_steps;
    size_t position; // In the text, at the last step.
};

// PCRE2's own limit starts afresh with each text, so a path could spend it a million times. This
// runs before each item of the pattern instead, and counts the bytes that a repeat has run over.
static int count_step(pcre2_callout_block *block, void *context) {
    JsonRegex *regex = context;
    size_t now = block->current_position, before = regex->position;
    regex->position = now;
    *regex->steps_left -=
        regex->item_steps + (int64_t)(MAX(now, before) - MIN(now, before)) / BYTES_PER_STEP;
    return *regex->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

// An item that fails reports no progress, though a{60000} or a huge class has done much by then.
// So each item of a pattern pays for the largest count in it, and for the pattern's size.
static int64_t steps_per_item(Slice pattern) {
    int64_t largest = 0, count = -1;
    for (size_t i = 0; i < pattern.size; i++) {
        char byte = pattern.data[i];
        if (count >= 0 && isdigit((uint8_t)byte))
            count = MIN(count * 10 + (byte - '0'), REPEAT_MAX);
        else count = byte == '{' ? 0 : -1;
        largest = MAX(largest, count);
    }
    return 1 + largest / BYTES_PER_STEP + (int64_t)pattern.size / 256;
}

// Comparing with an earlier group is work that cannot be counted. RedisJSON lacks it too.
static bool has_back_references(const pcre2_code *code) {
    uint32_t highest = 0;
    return pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &highest) != 0 || highest > 0;
}

JsonRegex *json_regex_new(Slice pattern) {
    uint32_t options =
        PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_DOLLAR_ENDONLY | PCRE2_AUTO_CALLOUT;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, options, &(int){},
                                     &(PCRE2_SIZE){}, nullptr);
    if (!code || has_back_references(code)) {
        pcre2_code_free(code);
        return nullptr;
    }
    JsonRegex *regex = mem_alloc(sizeof *regex);
    *regex = (JsonRegex){.code = code, .context = pcre2_match_context_create(nullptr)};
    ASSERT(regex->context);
    regex->item_steps = steps_per_item(pattern);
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
    pcre2_match_data *match = pcre2_match_data_create(1, nullptr);
    int result = pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.size, 0, PCRE2_NO_UTF_CHECK,
                             match, regex->context);
    pcre2_match_data_free(match);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) *steps_left = -1;
    return result >= 0;
}
