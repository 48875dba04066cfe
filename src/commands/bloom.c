// Bloom filters: the BF.* commands, with RedisBloom's replies and errors.
#include "types/bloom.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/real.h"
#include "base/setting.h"
#include "commands/handler.h"
#include "types/bloom_chunks.h"

#define COMMAND_GROUP "bf"

#define ERR_NOT_FOUND "ERR not found"
#define ERR_BAD_DATA "ERR received bad data"

// A higher rate is taken as this one.
constexpr double ERROR_RATE_MAX = 0.25;

constexpr int CAPACITY_MAX = 1 << 30;
constexpr int EXPANSION_MAX = 32768;
constexpr int CHUNK_MAX = 16 << 20;
constexpr int BF_READS = CMD_READONLY | CMD_MODULE;
constexpr int BF_WRITES = CMD_WRITE | CMD_DENYOOM | CMD_MODULE;

static bool is_error_rate(double rate) { return rate > 0 && rate < 1; }

// The setting's number holds the bits of the double.
static bool parse_default_error_rate(Slice text, SettingValue *value, Buffer *error) {
    double rate;
    if (!slice_to_double(text, &rate) || !is_error_rate(rate)) {
        buffer_printf(error, "argument must be a number between 0 and 1 exclusive");
        return false;
    }
    rate = MIN(rate, ERROR_RATE_MAX);
    setting_store_text(value, slice_from_double(&(Digits){}, rate));
    counter_set(&value->number, (int64_t)load_u64(&rate));
    return true;
}

SETTING(default_error_rate, .name = "bf-error-rate", .kind = SETTING_TEXT, .initial = "0.01",
        .parse = parse_default_error_rate,
        .summary = "The false-positive rate of a Bloom filter that is created without one.");

SETTING(default_capacity, .name = "bf-initial-size", .kind = SETTING_INTEGER, .initial = "100",
        .min = 1, .max = CAPACITY_MAX,
        .summary = "The capacity of a Bloom filter that is created without one.");

SETTING(default_expansion, .name = "bf-expansion-factor", .kind = SETTING_INTEGER, .initial = "2",
        .min = 0, .max = EXPANSION_MAX,
        .summary = "How many times larger each new layer of a Bloom filter is; 0 adds none.");

static BloomSpec default_spec() {
    BloomSpec spec = {.capacity = (uint64_t)setting_number(&default_capacity),
                      .expansion = (uint32_t)setting_number(&default_expansion),
                      .scales = true};
    store_u64(&spec.error_rate, (uint64_t)setting_number(&default_error_rate));
    return spec;
}

static bool key_bloom(Call *call, Key *key, Bloom **bloom) {
    return key_object(call, key, TYPE_BLOOM, (void **)bloom);
}

static bool key_existing_bloom(Call *call, Key *key, Bloom **bloom) {
    return key_bloom(call, key, bloom) && (*bloom || refuse(call, ERR_NOT_FOUND));
}

// Whoever replays the journal may have other defaults, so it gets the filter's exact header.
static void journal_creation(Call *call, const Key *key, const Bloom *bloom) {
    Buffer *header = &call->executor->scratch;
    buffer_clear(header);
    bloom_write_header(bloom, header);
    JOURNAL(call, SLICE("BF.LOADCHUNK"), key->name, SLICE("1"), buffer_slice(header));
}

static bool create_filter(Call *call, Key *key, BloomSpec spec) {
    spec.error_rate = MIN(spec.error_rate, ERROR_RATE_MAX);
    spec.scales = spec.scales && spec.expansion > 0;
    Bloom bloom;
    if (!bloom_create(&bloom, spec))
        return refuse(call, "ERR Insufficient memory to create filter");
    journal_creation(call, key, &bloom);
    key_update(call, key, bloom_value(bloom));
    key_changed(call, key, NOTIFY_MODULE, nullptr);
    return true;
}

// The index of the first argument from `from` on that is `word`, or 0.
static size_t find_word(const Call *call, size_t from, const char *word) {
    for (size_t i = from; i < call->arg_count; i++)
        if (arg_is(call, i, word)) return i;
    return 0;
}

// Like RedisBloom, this passes over words that it does not know.
static bool parse_reserve(Call *call, BloomSpec *spec) {
    int64_t number;
    if (!slice_to_double(arg(call, 2), &spec->error_rate))
        return refuse(call, "ERR bad error rate");
    if (!is_error_rate(spec->error_rate))
        return refuse(call, "ERR error rate must be in the range (0.000000, 1.000000)");
    if (!slice_to_int64(arg(call, 3), &number)) return refuse(call, "ERR bad capacity");
    if (number < 1 || number > CAPACITY_MAX)
        return refusef(call, "ERR capacity must be in the range [1, %d]", CAPACITY_MAX);
    spec->capacity = (uint64_t)number;
    spec->scales = !find_word(call, 4, "nonscaling");

    size_t at = find_word(call, 4, "expansion");
    if (!at) return true;
    if (at + 1 == call->arg_count) return refuse(call, "ERR no expansion");
    if (!slice_to_int64(arg(call, at + 1), &number)) return refuse(call, "ERR bad expansion");
    if (number != 0 && !spec->scales) return refuse(call, "Nonscaling filters cannot expand");
    if (number < 0 || number > EXPANSION_MAX)
        return refusef(call, "ERR expansion must be in the range [0, %d]", EXPANSION_MAX);
    spec->expansion = (uint32_t)number;
    return true;
}

COMMAND(bf_reserve, .name = "bf.reserve", .arity = -4, .flags = BF_WRITES | CMD_FAST,
        .acl = ACL_BLOOM, .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "8.0.0",
        .syntax = "key error_rate capacity [EXPANSION expansion] [NONSCALING]",
        .summary = "Creates an empty Bloom filter for so many items at so many false positives.");

static Replied cmd_bf_reserve(Call *call) {
    BloomSpec spec = default_spec();
    if (call->arg_count > 7) return reply_wrong_arity(call);
    if (!parse_reserve(call, &spec)) return REPLIED;
    Key *key = arg_key(call, 1);
    if (!key_allows(call, key, TYPE_BLOOM)) return REPLIED;
    if (key_exists(key)) return reply_error(call, "ERR item exists");
    return create_filter(call, key, spec) ? reply_ok(call) : REPLIED;
}

// How a command adds its items.
typedef struct Insertion {
    size_t first_item;
    bool gives_array, creates;
    BloomSpec spec;
} Insertion;

static Replied reply_outcome(Call *call, BloomOutcome outcome) {
    if (outcome == BLOOM_FULL) return reply_error(call, "ERR non scaling filter is full");
    if (outcome == BLOOM_CANNOT_GROW) return reply_error(call, "ERR problem inserting into filter");
    return reply_bool(call, outcome == BLOOM_ADDED);
}

// Only the items that were taken are journalled, so that a replay meets no error.
static void journal_items(Call *call, const Key *key, size_t from, size_t to) {
    if (!call_is_journalled(call)) return;
    call_journal_begin(call, 2 + to - from);
    call_journal_arg(call, SLICE("BF.MADD"));
    call_journal_arg(call, key->name);
    for (size_t i = from; i < to; i++) call_journal_arg(call, arg(call, i));
}

static Replied insert(Call *call, const Insertion *insertion) {
    Key *key = arg_key(call, 1);
    Bloom *bloom;
    if (!key_exists(key) && insertion->creates && !create_filter(call, key, insertion->spec))
        return REPLIED;
    if (!key_existing_bloom(call, key, &bloom)) return REPLIED;

    size_t mark = reply_mark(call), at = insertion->first_item, added_end = 0;
    for (bool full = false; at < call->arg_count && !full; at++) {
        BloomOutcome outcome = bloom_add(bloom, arg(call, at));
        reply_outcome(call, outcome);
        if (outcome == BLOOM_ADDED) added_end = at + 1;
        full = outcome == BLOOM_FULL;
    }
    if (added_end) {
        journal_items(call, key, insertion->first_item, added_end);
        key_changed(call, key, NOTIFY_MODULE, nullptr);
    }
    if (!insertion->gives_array) return REPLIED;
    return reply_array_at(call, mark, at - insertion->first_item);
}

COMMAND(bf_add, .name = "bf.add", .arity = 3, .flags = BF_WRITES, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "8.0.0", .syntax = "key item",
        .summary = "Adds an item to a Bloom filter, and tells whether it was new.");

static Replied cmd_bf_add(Call *call) {
    return insert(call, &(Insertion){.first_item = 2, .creates = true, .spec = default_spec()});
}

COMMAND(bf_madd, .name = "bf.madd", .arity = -3, .flags = BF_WRITES, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "8.0.0", .syntax = "key item ...",
        .summary = "Adds items to a Bloom filter, and tells of each whether it was new.");

static Replied cmd_bf_madd(Call *call) {
    Insertion insertion = {2, .gives_array = true, .creates = true, .spec = default_spec()};
    return insert(call, &insertion);
}

// Whether an argument is `word`, or its first `shortest` letters or more.
static bool arg_abbreviates(const Call *call, size_t index, const char *word, size_t shortest) {
    Slice given = arg(call, index);
    return given.size >= shortest && given.size <= strlen(word) &&
           strncasecmp(given.data, word, given.size) == 0;
}

// Parses the option at `*at`, which is not the last argument, and moves past it.
static bool parse_insert_option(Call *call, size_t *at, Insertion *insertion) {
    size_t option = (*at)++;
    BloomSpec *spec = &insertion->spec;
    int64_t number;
    if (arg_abbreviates(call, option, "nocreate", 3)) {
        insertion->creates = false;
    } else if (arg_abbreviates(call, option, "nonscaling", 3)) {
        spec->scales = false;
    } else if (arg_abbreviates(call, option, "error", 2)) {
        if (!slice_to_double(arg(call, (*at)++), &spec->error_rate) ||
            !is_error_rate(spec->error_rate))
            return refuse(call, "Bad error rate");
    } else if (arg_abbreviates(call, option, "capacity", 1)) {
        if (!arg_int64_between(call, (*at)++, 1, CAPACITY_MAX, "Bad capacity", &number))
            return false;
        spec->capacity = (uint64_t)number;
    } else if (arg_abbreviates(call, option, "expansion", 2)) {
        if (!arg_int64_between(call, (*at)++, 0, EXPANSION_MAX, "Bad expansion", &number))
            return false;
        spec->expansion = (uint32_t)number;
    } else {
        return refuse(call, "Unknown argument received");
    }
    return true;
}

COMMAND(bf_insert, .name = "bf.insert", .arity = -4, .flags = BF_WRITES, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "8.0.0",
        .syntax = "key [CAPACITY capacity] [ERROR error] [EXPANSION expansion] [NOCREATE] "
                  "[NONSCALING] ITEMS item ...",
        .summary = "As BF.MADD, with options for the filter in case it has to be created.");

static Replied cmd_bf_insert(Call *call) {
    Insertion insertion = {.gives_array = true, .creates = true, .spec = default_spec()};
    size_t at = 2;
    while (at + 1 < call->arg_count && !arg_abbreviates(call, at, "items", 1))
        if (!parse_insert_option(call, &at, &insertion)) return REPLIED;
    insertion.first_item = at + 1;
    if (insertion.first_item >= call->arg_count) return reply_wrong_arity(call);
    return insert(call, &insertion);
}

// As in RedisBloom, a key of another type holds no item, and is no error.
static Replied reply_presence(Call *call) {
    Value value = arg_key(call, 1)->value;
    for (size_t i = 2; i < call->arg_count; i++)
        reply_bool(call,
                   value.type == TYPE_BLOOM && bloom_contains(&(Bloom){value.root}, arg(call, i)));
    return REPLIED;
}

COMMAND(bf_exists, .name = "bf.exists", .arity = 3, .flags = BF_READS, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "8.0.0", .syntax = "key item",
        .summary = "Tells whether an item may have been added; a no is certain.");

static Replied cmd_bf_exists(Call *call) { return reply_presence(call); }

COMMAND(bf_mexists, .name = "bf.mexists", .arity = -3, .flags = BF_READS, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "8.0.0", .syntax = "key item ...",
        .summary = "Tells of each item whether it may have been added.");

static Replied cmd_bf_mexists(Call *call) {
    reply_array(call, call->arg_count - 2);
    return reply_presence(call);
}

COMMAND(bf_card, .name = "bf.card", .arity = 2, .flags = BF_READS | CMD_FAST, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "8.0.0", .syntax = "key",
        .summary = "Gives the number of items that a Bloom filter has taken as new.");

static Replied cmd_bf_card(Call *call) {
    Bloom *bloom;
    if (!key_bloom(call, arg_key(call, 1), &bloom)) return REPLIED;
    return reply_int(call, bloom ? (int64_t)bloom->filter->item_count : 0);
}

typedef struct Fact {
    const char *word, *name;
    uint64_t value;
    bool is_null;
} Fact;

static Replied reply_fact(Call *call, const Fact *fact, bool named) {
    if (named) reply_status(call, fact->name);
    return fact->is_null ? reply_null(call) : reply_int(call, (int64_t)fact->value);
}

COMMAND(bf_info, .name = "bf.info", .arity = -2, .flags = BF_READS | CMD_FAST, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "8.0.0",
        .syntax = "key [<CAPACITY|SIZE|FILTERS|ITEMS|EXPANSION>]",
        .summary = "Gives a Bloom filter's capacity, size, layers, items and expansion.");

static Replied cmd_bf_info(Call *call) {
    // As RedisBloom counts them.
    constexpr int FILTER_OVERHEAD = 32;
    constexpr int LAYER_OVERHEAD = 64;
    Bloom *bloom;
    if (call->arg_count > 3) return reply_wrong_arity(call);
    if (!key_existing_bloom(call, arg_key(call, 1), &bloom)) return REPLIED;

    const BloomFilter *filter = bloom->filter;
    uint64_t capacity = 0, overhead = FILTER_OVERHEAD + LAYER_OVERHEAD * filter->layer_count;
    for (size_t i = 0; i < filter->layer_count; i++) capacity += filter->layers[i].capacity;
    const Fact facts[] = {
        {"capacity", "Capacity", capacity, false},
        {"size", "Size", overhead + bloom_size(bloom), false},
        {"filters", "Number of filters", filter->layer_count, false},
        {"items", "Number of items inserted", filter->item_count, false},
        {"expansion", "Expansion rate", filter->expansion, filter->options & BLOOM_NON_SCALING},
    };
    if (call->arg_count == 2) {
        reply_map(call, COUNT_OF(facts));
        for (size_t i = 0; i < COUNT_OF(facts); i++) reply_fact(call, &facts[i], true);
        return REPLIED;
    }
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        if (!arg_is(call, 2, facts[i].word)) continue;
        if (call->out.resp3) reply_map(call, 1);
        else reply_array(call, 1);
        return reply_fact(call, &facts[i], call->out.resp3);
    }
    return reply_error(call, "Invalid information value");
}

COMMAND(bf_debug, .name = "bf.debug", .arity = 2, .flags = BF_READS | CMD_FAST, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "8.0.0", .syntax = "key",
        .summary = "Describes each layer of a Bloom filter.");

static Replied cmd_bf_debug(Call *call) {
    Bloom *bloom;
    if (!key_existing_bloom(call, arg_key(call, 1), &bloom)) return REPLIED;
    const BloomFilter *filter = bloom->filter;
    char line[256];
    reply_array(call, 1 + filter->layer_count);
    snprintf(line, sizeof line, "size:%" PRIu64, filter->item_count);
    reply_text(call, line);
    for (size_t i = 0; i < filter->layer_count; i++) {
        const BloomLayer *layer = &filter->layers[i];
        snprintf(line, sizeof line,
                 "bytes:%zu bits:%" PRIu64 " hashes:%" PRIu32 " hashwidth:%d capacity:%" PRIu64
                 " size:%" PRIu64 " ratio:%g",
                 bloom_layer_size(layer), layer->bit_count, layer->hash_count,
                 filter->options & BLOOM_HASH_64 ? 64 : 32, layer->capacity, layer->item_count,
                 layer->error_rate);
        reply_text(call, line);
    }
    return REPLIED;
}

static Replied reply_chunk(Call *call, int64_t iterator, Slice bytes) {
    reply_array(call, 2);
    reply_int(call, iterator);
    return reply_bulk(call, bytes);
}

COMMAND(bf_scandump, .name = "bf.scandump", .arity = 3, .flags = BF_READS, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_READS)}, .since = "8.0.0", .syntax = "key iterator",
        .summary = "Gives the next piece of a Bloom filter, for BF.LOADCHUNK; start at 0.");

// After the header, an iterator is one more than the number of bytes given so far.
static Replied cmd_bf_scandump(Call *call) {
    Bloom *bloom;
    int64_t iterator;
    if (!key_existing_bloom(call, arg_key(call, 1), &bloom)) return REPLIED;
    if (!slice_to_int64(arg(call, 2), &iterator))
        return reply_error(call, "Second argument must be numeric");

    if (iterator == 0) {
        Buffer *header = &call->executor->scratch;
        buffer_clear(header);
        bloom_write_header(bloom, header);
        return reply_chunk(call, 1, buffer_slice(header));
    }
    size_t size;
    const uint8_t *bytes = bloom_bytes_from(bloom, (uint64_t)iterator - 1, &size);
    if (!bytes) return reply_chunk(call, 0, SLICE(""));
    size = MIN(size, CHUNK_MAX);
    return reply_chunk(call, iterator + (int64_t)size, (Slice){(const char *)bytes, size});
}

static bool load_header(Call *call, Key *key, Slice header) {
    Bloom bloom;
    if (!bloom_read_header(&bloom, header)) return refuse(call, ERR_BAD_DATA);
    key_update(call, key, bloom_value(bloom));
    return true;
}

static bool load_bytes(Call *call, Key *key, int64_t iterator, Slice chunk) {
    Bloom *bloom;
    if (!key_existing_bloom(call, key, &bloom)) return false;
    if (iterator <= (int64_t)chunk.size) return refuse(call, ERR_BAD_DATA);
    size_t room;
    uint8_t *bytes = bloom_bytes_from(bloom, (uint64_t)iterator - 1 - chunk.size, &room);
    if (!bytes) return refuse(call, "ERR invalid offset - no link found");
    if (chunk.size > room) return refuse(call, "ERR invalid chunk - Too big for current filter");
    bytes_copy(bytes, chunk.data, chunk.size);
    return true;
}

COMMAND(bf_loadchunk, .name = "bf.loadchunk", .arity = 4, .flags = BF_WRITES, .acl = ACL_BLOOM,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "8.0.0", .syntax = "key iterator data",
        .summary = "Restores a piece of a Bloom filter, as BF.SCANDUMP gave it.");

static Replied cmd_bf_loadchunk(Call *call) {
    int64_t iterator;
    if (!slice_to_int64(arg(call, 2), &iterator))
        return reply_error(call, "ERR Second argument must be numeric");
    Key *key = arg_key(call, 1);
    bool loaded = iterator == 1 && !key_exists(key) ? load_header(call, key, arg(call, 3))
                                                    : load_bytes(call, key, iterator, arg(call, 3));
    if (!loaded) return REPLIED;
    key_changed(call, key, NOTIFY_MODULE, nullptr);
    return reply_ok(call);
}
