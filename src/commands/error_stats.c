#include "commands/error_stats.h"

#include <inttypes.h>

#include "commands/info.h"
#include "containers/name_map.h"

// Scripts can make up error codes.
constexpr int ERROR_CODES_MAX = 128;
constexpr int ERROR_CODE_BYTES_MAX = 32;

static void count_error(Table *counts, Slice code, int64_t times) {
    int64_t *count = name_map_get(counts, code);
    if (!count && table_count(counts) >= ERROR_CODES_MAX) return;
    if (!count) name_map_put(counts, code, count = mem_zalloc(sizeof *count));
    *count += times;
}

static void free_count(Value count) { mem_free(count.root); }

// What has no code that could be part of a field's name counts as ERR.
void error_stats_add(Executor *executor, Slice text) {
    size_t size = 0;
    while (size < text.size && text.data[size] > ' ' && text.data[size] <= '~' &&
           !strchr(":,=#", text.data[size]))
        size++;
    bool is_word = size > 0 && (size == text.size || text.data[size] == ' ');
    bool is_code = is_word && size <= ERROR_CODE_BYTES_MAX;
    count_error(&executor->error_counts, is_code ? slice_prefix(text, size) : SLICE("ERR"), 1);
    executor->stats.error_replies++;
}

void error_stats_clear(Executor *executor) { table_free(&executor->error_counts, free_count); }

INFO_FIELDS(errorstats, INFO_ERRORSTATS) {
    Table sums = {};
    Entry entry;
    VECTOR_EACH (&executor->engine->executors, each) {
        for (TableWalk walk = table_walk(&(*each)->error_counts); table_next(&walk, &entry);)
            count_error(&sums, entry.key, *(int64_t *)entry.value.root);
    }
    for (TableWalk walk = table_walk(&sums); table_next(&walk, &entry);)
        buffer_printf(out, "errorstat_%.*s:count=%" PRId64 "\r\n", SLICE_PRINT(entry.key),
                      *(int64_t *)entry.value.root);
    table_free(&sums, free_count);
}
