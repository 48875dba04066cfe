#include "generator.h"

#include <ctype.h>

#include "instance.h"
#include "samples.h"

#define INTEGERS                                                                                  \
    "0 0 0 1 1 1 2 2 3 5 7 8 10 63 64 65 100 128 1000 65536 -1 -1 -1 -2 -3 -100 2147483647 "      \
    "2147483648 -2147483648 4294967295 4294967296 4611686018427387904 9223372036854775806 "       \
    "9223372036854775807 -9223372036854775807 -9223372036854775808 18446744073709551615 1048575 " \
    "8388607"
#define TIMES                                                                               \
    "0 1 2 10 100000 -1 4102444800 4102444801 4102444800010 4102444900000 281474976710655 " \
    "70368744177663 9223372036854775 9223372036854775807 9223367934409975000 -9223372036854775808"
#define REALS "0 -0 1 2 -1 0.5 1.5 0.01 0.99 1e-300 5e-324 1e17 1e308 -1e308 1e4932 inf -inf nan"
#define IDS                                                                                       \
    "* 0 0-0 0-1 1 1-1 2-0 2-1 3-0 3-1 5-0 9-0 20-0 30-* 99 - + $ > > (1-1 (0-0 4102444800000-* " \
    "18446744073709551615-18446744073709551615 18446744073709551615-* 1-18446744073709551615 "    \
    "18446744073709551615-18446744073709551614 9223372036854775808-0"
#define BOUNDS "- + -inf +inf 0 1 2 -1 100 (0 (1 (inf [a (a [b [z [ ( [1"
#define WORDS "a a a b b c d 1 1 2 3 50 m1 m50 word \"\" -0 1.5 9223372036854775807 \"\\x00\\xff\""
#define PATHS                                                                                \
    "$ $ . .a $.a $.b $.c $.new $..a $..* $.* $[*] $[0] $[-1] $[1:] $[::2] $[0,0,1] $.a[0] " \
    "$.a[*] "                                                                                \
    "$.a[2] $.b.c $..[0] $.m1 $['a','a'] $..[?(@.a)] $.a[?(@>0)] $[9223372036854775807] "    \
    "$[-9223372036854775808:9223372036854775807:9223372036854775807] '$..[?(@=~\"w.*\")]'"
#define DOCUMENTS                                                                                \
    "1 -1 0.5 1e308 9223372036854775807 -9223372036854775808 18446744073709551615 null true [] " \
    "{} '\"x\"' [1,[2,[3]]] [0.5,70000] '{\"a\":null}' '{\"a\":{\"a\":[1]},\"b\":2}'"

// What an argument may be, by a part of its name in the syntax. The first match counts.
static const struct {
    const char *names, *values;
} vocabulary[] = {
    {"path", PATHS},
    {"group", "g g g h new"},
    {"consumer pid iid channel", "a b c"},
    {"token", "TOKEN TOKEN TOKEN 1"},
    {"lease", "1 5 20 100000 2147483647 2147483648 0"},
    {"pattern", "* a* *a*a* ? [a-c] [^ \\\\ # k:* k:hash->* nosort __key*"},
    {"encoding", "u1 i1 u8 i8 i5 u32 u63 i63 i64 u64 i0"},
    {"idle time second duration ttl", TIMES},
    {"longitude latitude", "0 13.3 38.3 180 -180 85.05112878 -85.05112878 90 nan"},
    {"radius width height", "0 1 100 20000 40000000 1e308 inf"},
    {"score weight float error", REALS},
    {"increment bound number", REALS " " INTEGERS},
    {"id threshold", IDS},
    {"member field element item value pivot message", WORDS},
    {"type", "string list hash zset"},
    {"db", "0 1 2"},
};

typedef struct Generator {
    Rng *rng;
    const Command *command;
    const char *key;
    Buffer *out;
    bool has_key;
    size_t repeats; // What a count such as `numkeys` has promised, or 0.
} Generator;

static bool one_in(Generator *generator, uint64_t odds) {
    return rng_below(generator->rng, odds) == 0;
}

static bool is_of(const Generator *generator, const char *group) {
    return strcmp(generator->command->group, group) == 0;
}

static bool mentions(Slice name, const char *parts) {
    for (Slice rest = slice_of(parts); rest.size > 0;) {
        Slice part = fuzz_take_until(&rest, ' ');
        if (memmem(name.data, name.size, part.data, part.size)) return true;
    }
    return false;
}

static void put_one_of(Generator *generator, const char *values) {
    Slice chosen = SLICE("");
    uint64_t seen = 0;
    for (Slice rest = slice_of(values); rest.size > 0;) {
        Slice value = fuzz_take_until(&rest, ' ');
        if (one_in(generator, ++seen)) chosen = value;
    }
    buffer_append(generator->out, chosen);
}

static const char *values_for(Generator *generator, Slice name) {
    if (one_in(generator, 30)) return one_in(generator, 2) ? INTEGERS : REALS " " IDS " " WORDS;
    if (is_of(generator, "json") && slice_is(name, "value")) return DOCUMENTS;
    if (is_of(generator, "bitmap") && slice_is(name, "value")) return "0 0 1 1 -1 255";
    if (is_of(generator, "stream") && mentions(name, "start end")) return IDS;
    if (slice_is(name, "min") || slice_is(name, "max")) return BOUNDS;
    for (size_t i = 0; i < COUNT_OF(vocabulary); i++)
        if (mentions(name, vocabulary[i].names)) return vocabulary[i].values;
    return INTEGERS;
}

// Mostly one that suits the command.
static const char *other_key(Generator *generator) {
    const Sample *sample;
    do sample = &samples[rng_below(generator->rng, sample_count)];
    while (!is_of(generator, sample->group) && !one_in(generator, 40));
    return sample->key;
}

static void put_key(Generator *generator) {
    const char *key = generator->key;
    if (one_in(generator, 10)) key = "new";
    else if (generator->has_key ? one_in(generator, 2) : one_in(generator, 40))
        key = other_key(generator);
    generator->has_key = true;
    buffer_append(generator->out, slice_of(key));
}

static void put_word(Generator *generator, Slice name) {
    buffer_append_byte(generator->out, ' ');
    if (!islower(name.data[0])) {
        buffer_append(generator->out, name);
    } else if (mentions(name, "numkeys numfields numids") && !one_in(generator, 20)) {
        generator->repeats = 1 + rng_below(generator->rng, 3);
        buffer_printf(generator->out, "%zu", generator->repeats);
    } else if (mentions(name, "key source dest src dst")) {
        put_key(generator);
    } else if (mentions(name, "member field element value") && one_in(generator, 12)) {
        int width = 1 << rng_below(generator->rng, 11);
        buffer_printf(generator->out, "%0*d", width + (int)rng_below(generator->rng, 3) - 1, 1);
    } else {
        put_one_of(generator, values_for(generator, name));
    }
}

// Takes what comes before the first `separator` that is outside all brackets.
static Slice take_part(Slice *syntax, char separator) {
    size_t size = 0;
    for (int depth = 0; size < syntax->size && (depth || syntax->data[size] != separator); size++) {
        char c = syntax->data[size];
        depth += (c == '[' || c == '<') - (c == ']' || c == '>');
    }
    Slice part = slice_prefix(*syntax, size);
    *syntax = slice_from(*syntax, MIN(size + 1, syntax->size));
    return part;
}

static void put_choice(Generator *generator, Slice syntax);

static void put_item(Generator *generator, Slice item) {
    bool is_optional = item.data[0] == '[';
    if (!is_optional && item.data[0] != '<') put_word(generator, item);
    else if (!is_optional || one_in(generator, 2))
        put_choice(generator, (Slice){item.data + 1, item.size - 2});
}

static void put_sequence(Generator *generator, Slice syntax) {
    while (syntax.size > 0) {
        Slice item = take_part(&syntax, ' ');
        size_t times = 1;
        if (slice_starts_with(syntax, SLICE("..."))) {
            take_part(&syntax, ' ');
            if (generator->repeats) times = generator->repeats;
            else if (one_in(generator, 3)) times += rng_below(generator->rng, 4);
        }
        while (item.size > 0 && times-- > 0) put_item(generator, item);
    }
}

static void put_choice(Generator *generator, Slice syntax) {
    Slice chosen = syntax;
    for (uint64_t seen = 1; syntax.size > 0; seen++) {
        Slice alternative = take_part(&syntax, '|');
        if (one_in(generator, seen)) chosen = alternative;
    }
    put_sequence(generator, chosen);
}

static void generate_call_of(Rng *rng, const Command *command, const char *key, Buffer *out) {
    Generator generator = {.rng = rng, .command = command, .key = key, .out = out};
    for (size_t i = 0; i < command->full_name.size; i++)
        buffer_append_byte(out,
                           command->full_name.data[i] == '|' ? ' ' : command->full_name.data[i]);
    if (command->syntax) put_choice(&generator, slice_of(command->syntax));
    buffer_append_byte(out, '\n');
}

static void generate_one(Rng *rng, const char *group, const char *key, Buffer *out) {
    const CommandTable *table = instance_commands();
    bool strays = rng_below(rng, 5) == 0;
    const Command *command;
    do command = command_table_at(table, rng_below(rng, command_table_count(table)));
    while ((!strays && strcmp(command->group, group) != 0) || !instance_allows(command));
    generate_call_of(rng, command, key, out);
}

void generate_command(Rng *rng, const char *group, const char *key, Buffer *out) {
    uint64_t draw = rng_below(rng, 24);
    if (draw > 3) {
        generate_one(rng, group, key, out);
    } else if (draw == 3) {
        buffer_printf(out, "GETLEASE new 50 BLOCK 0\n");
        generate_one(rng, group, key, out);
        buffer_printf(out, "SET new 1 LEASE TOKEN\n");
    } else {
        buffer_printf(out, draw ? "MULTI ATOMIC\n" : "MULTI\n");
        for (uint64_t n = rng_below(rng, 4); n < 4; n++) generate_one(rng, group, key, out);
        if (draw == 2) buffer_printf(out, "RENAME never-set %s\n", key); // It fails once it runs.
        buffer_printf(out, "EXEC\n");
    }
}
