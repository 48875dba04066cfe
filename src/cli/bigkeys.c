// --bigkeys and --memkeys: the size of each type of key, and its biggest keys.
#include <stdlib.h>

#include "cli/console.h"
#include "cli/figures.h"
#include "cli/modes.h"
#include "cli/scanner.h"
#include "cli/text.h"

constexpr size_t BIGGEST_COUNT = 3;

// How a type's length is asked for. Other types are measured by their memory.
typedef struct Measure {
    const char *type, *command, *unit;
} Measure;

static const Measure measures[] = {
    {"string", "STRLEN", nullptr}, {"list", "LLEN", "items"},    {"hash", "HLEN", "fields"},
    {"set", "SCARD", "members"},   {"zset", "ZCARD", "members"}, {"stream", "XLEN", "entries"},
};

typedef struct BigKey {
    Buffer name;
    int64_t size;
} BigKey;

typedef struct Tally {
    char *type;
    Measure measure; // Without a command it is MEMORY USAGE, and without a unit it is in bytes.
    int64_t keys, total;
    BigKey biggest[BIGGEST_COUNT]; // Biggest first.
    size_t biggest_count;
} Tally;

typedef struct Survey {
    ServerLink *link;
    VECTOR(Tally) tallies;
    VECTOR(size_t) tally_of_key; // For the keys of one page.
} Survey;

static size_t find_tally(Survey *survey, Slice type) {
    for (size_t i = 0; i < survey->tallies.count; i++)
        if (slice_equal(type, slice_of(survey->tallies.items[i].type))) return i;
    Tally tally = {.type = mem_copy_text(type)};
    for (size_t i = 0; i < COUNT_OF(measures) && survey->link->options->mode == MODE_BIGKEYS; i++)
        if (slice_is(type, measures[i].type)) tally.measure = measures[i];
    vector_push(&survey->tallies, tally);
    return survey->tallies.count - 1;
}

static void tally_add(Tally *tally, Slice name, int64_t size) {
    tally->keys++;
    add_int64(&tally->total, size);
    size_t place = tally->biggest_count;
    while (place > 0 && tally->biggest[place - 1].size < size) place--;
    if (place == BIGGEST_COUNT) return;
    for (size_t i = 0; i < tally->biggest_count; i++) // SCAN may give a key twice.
        if (slice_equal(buffer_slice(&tally->biggest[i].name), name)) return;
    buffer_free(&tally->biggest[BIGGEST_COUNT - 1].name);
    memmove(&tally->biggest[place + 1], &tally->biggest[place],
            (BIGGEST_COUNT - 1 - place) * sizeof(BigKey));
    tally->biggest[place] = (BigKey){.size = size};
    buffer_append(&tally->biggest[place].name, name);
    tally->biggest_count = MIN(tally->biggest_count + 1, BIGGEST_COUNT);
}

static bool measure_page(Survey *survey, Scanner *scanner) {
    ServerLink *link = survey->link;
    const Slices *keys = &scanner->keys;
    Slice reply;
    VECTOR_EACH (keys, key) LINK_SEND(link, SLICE("TYPE"), *key);
    survey->tally_of_key.count = 0;
    VECTOR_EACH (keys, key) {
        if (!link_expect(link, "TYPE", &reply)) return false;
        size_t index = find_tally(survey, resp_peek(reply).text);
        vector_push(&survey->tally_of_key, index);
        const char *command = survey->tallies.items[index].measure.command;
        if (command) LINK_SEND(link, slice_of(command), *key);
        else LINK_SEND(link, SLICE("MEMORY"), SLICE("USAGE"), *key);
    }
    scanner_ask_ahead(scanner);
    for (size_t i = 0; i < survey->tally_of_key.count; i++) {
        if (!link_receive(link, &reply)) return false;
        // A key may have gone, or changed its type, since the last question.
        RespItem item = resp_peek(reply);
        if (item.type == RESP_INTEGER) {
            tally_add(&survey->tallies.items[survey->tally_of_key.items[i]], keys->items[i],
                      resp_take_int(&reply));
        } else if (item.type == RESP_ERROR && !slice_starts_with(item.text, SLICE("WRONGTYPE"))) {
            console_note("Cannot measure a key: %.*s", SLICE_PRINT(item.text));
            return false;
        }
    }
    return true;
}

// The number ends in the same column whatever its unit.
static void print_size(const Tally *tally, int64_t size) {
    Digits digits;
    const char *unit = tally->measure.unit;
    const char *text = unit ? figure_count(&digits, size) : figure_bytes(&digits, size);
    int length = (int)strcspn(text, " ");
    buffer_printf(console_output(), " %14.*s %-7s", length, text, unit ? unit : text + length + 1);
}

static void print_type(const Tally *tally) {
    Buffer *out = console_output();
    text_show(slice_of(tally->type), out);
    buffer_printf(out, "%*s", 10 - (int)MIN(strlen(tally->type), 10), "");
}

static int compare_tallies(const void *a, const void *b) {
    const Tally *left = a, *right = b;
    return left->keys == right->keys  ? strcmp(left->type, right->type)
           : left->keys < right->keys ? 1
                                      : -1;
}

static void print_tables(Survey *survey) {
    Buffer *out = console_output();
    int64_t keys = 0;
    VECTOR_EACH (&survey->tallies, tally) keys += tally->keys;
    buffer_printf(out, "%s %s in database %d\n", figure_count(&(Digits){}, keys),
                  keys == 1 ? "key" : "keys", (int)survey->link->database);
    if (keys == 0) return;
    qsort(survey->tallies.items, survey->tallies.count, sizeof(Tally), compare_tallies);
    const char *bold = console_style(STYLE_BOLD), *plain = console_style(STYLE_PLAIN);

    buffer_printf(out, "\n%s%-10s %13s %7s %14s %-7s %14s%s\n", bold, "Type", "Keys", "Share",
                  "Total", "", "Average", plain);
    VECTOR_EACH (&survey->tallies, tally) {
        if (tally->keys == 0) continue;
        print_type(tally);
        buffer_printf(out, " %13s %6.1f%%", figure_count(&(Digits){}, tally->keys),
                      100.0 * (double)tally->keys / (double)keys);
        print_size(tally, tally->total);
        print_size(tally, tally->total / tally->keys +
                              (tally->total % tally->keys >= (tally->keys + 1) / 2));
        while (out->data[out->size - 1] == ' ') out->size--;
        buffer_append_byte(out, '\n');
    }
    buffer_printf(out, "\n%s%-10s %14s %-7s  %s%s\n", bold, "Biggest", "Size", "", "Key", plain);
    VECTOR_EACH (&survey->tallies, tally) {
        for (size_t i = 0; i < tally->biggest_count; i++) {
            print_type(tally);
            print_size(tally, tally->biggest[i].size);
            buffer_append(out, SLICE("  "));
            text_quote(buffer_slice(&tally->biggest[i].name), out);
            buffer_append_byte(out, '\n');
        }
    }
}

bool run_bigkeys(ServerLink *link) {
    Survey survey = {.link = link};
    Scanner scanner;
    bool is_sound = scanner_start(&scanner, link);
    console_catch_interrupts();
    while (is_sound && scanner_next(&scanner)) is_sound = measure_page(&survey, &scanner);
    bool is_whole = is_sound && scanner.is_finished;
    if (console_is_interrupted()) console_note("\nInterrupted. These are the keys seen so far.");
    if (is_whole || console_is_interrupted()) print_tables(&survey);

    scanner_free(&scanner);
    VECTOR_EACH (&survey.tallies, tally) {
        mem_free(tally->type);
        for (size_t i = 0; i < BIGGEST_COUNT; i++) buffer_free(&tally->biggest[i].name);
    }
    vector_free(&survey.tallies);
    vector_free(&survey.tally_of_key);
    return is_whole;
}
