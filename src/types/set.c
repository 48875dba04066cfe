#include "types/set.h"

#include "base/check.h"
#include "base/mem.h"
#include "base/setting.h"
#include "containers/draw.h"
#include "types/set_parts.h"
#include "types/undo_table.h"

SETTING(
    intset_entries, .name = "set-max-intset-entries", .kind = SETTING_INTEGER, .initial = "512",
    .max = INT64_MAX,
    .summary = "OBJECT ENCODING calls a set of more integers a hashtable. Storage is the same.");
SETTING(listpack_entries, .name = "set-max-listpack-entries", .kind = SETTING_INTEGER,
        .initial = "128", .max = INT64_MAX, .summary = "The same for a set of more strings.");
SETTING(listpack_value, .name = "set-max-listpack-value", .kind = SETTING_INTEGER, .initial = "64",
        .max = INT64_MAX, .summary = "The same for a set with a longer member.");

static const TableShape shape = {.ordered_max = SET_ORDERED_MAX};

// ---- Forms

// Puts back parts that were taken with set_parts and then changed.
static void store_parts(Set *set, SetParts parts) {
    SetParts *both = set_root_if(set, SET_ROOT_BOTH);
    if (parts.integers.root && parts.texts.root) {
        if (!both) both = mem_alloc(sizeof *both);
        *both = parts;
        set->root = (char *)both + SET_ROOT_BOTH;
        return;
    }
    if (both) mem_free(both);
    set->root =
        parts.integers.root ? (char *)parts.integers.root + SET_ROOT_INTEGERS : parts.texts.root;
}

static Set set_from_parts(SetParts parts) {
    Set set = {};
    store_parts(&set, parts);
    return set;
}

Set set_from_integers(IntSet integers) { return set_from_parts((SetParts){.integers = integers}); }

void set_free(Set *set) {
    SetParts parts = set_parts(set);
    int_set_free(&parts.integers);
    table_free(&parts.texts, nullptr);
    store_parts(set, parts);
}

void set_check(const Set *set) {
    SetParts parts = set_parts(set);
    int_set_check(&parts.integers);
    table_check(&parts.texts);
    Entry entry;
    int64_t integer;
    for (TableWalk walk = table_walk(&parts.texts); table_next(&walk, &entry);)
        ASSERT(!set_parts_holds_as_integer(&parts, entry.key, &integer));
}

// ---- Undoing. A member goes back into the part that it was in, whatever the set holds by then.

static void undo_text(Value *value, const UndoStep *step) {
    Set *set = (Set *)&value->root;
    SetParts parts = set_parts(set);
    undo_table_apply(&parts.texts, shape, step);
    store_parts(set, parts);
}

// The numbers are the member, and whether it was there.
static void undo_integer(Value *value, const UndoStep *step) {
    Set *set = (Set *)&value->root;
    SetParts parts = set_parts(set);
    if (step->numbers[1]) int_set_add(&parts.integers, step->numbers[0]);
    else int_set_remove(&parts.integers, step->numbers[0]);
    store_parts(set, parts);
}

static NOINLINE void record_integer(Set *set, int64_t integer) {
    SetParts parts = set_parts(set);
    bool is_there = int_set_contains(&parts.integers, integer);
    undo_record(undo_of(set), (UndoStep){.apply = undo_integer, .numbers = {integer, is_there}});
}

static NOINLINE void record_text(Set *set, Slice member, EntryChange change) {
    SetParts parts = set_parts(set);
    undo_table_record(undo_of(set), &parts.texts, shape, member, change, undo_text);
}

// ---- Single members

size_t set_count(const Set *set) {
    SetParts parts = set_parts(set);
    return int_set_count(&parts.integers) + table_count(&parts.texts);
}

bool set_contains(const Set *set, Slice member) {
    SetParts parts = set_parts(set);
    int64_t integer;
    if (set_parts_holds_as_integer(&parts, member, &integer))
        return int_set_contains(&parts.integers, integer);
    return set_parts_has_text(&parts, member, keyhash(member));
}

static bool add_text(SetParts *parts, Slice member) {
    uint64_t hash = keyhash(member);
    if (set_parts_has_text(parts, member, hash)) return false;
    Entry entry = {member, value_integer(0), NEVER, false}; // That value takes no bytes.
    table_insert(&parts->texts, shape, hash, &entry, 0);
    return true;
}

static void turn_integers_into_texts(SetParts *parts) {
    IntSetWalk walk;
    int64_t integer;
    for (int_set_walk(&walk, &parts->integers, INT64_MIN); int_set_next(&walk, &integer);)
        add_text(parts, slice_from_int64(&(Digits){}, integer));
    int_set_free(&parts->integers);
}

bool set_add(Set *set, Slice member) {
    SetParts parts = set_parts(set);
    bool has_integers = !int_set_is_empty(&parts.integers), is_new;
    int64_t integer;
    if ((has_integers || !set->root) && slice_to_int64(member, &integer)) {
        if (undo_is_on()) record_integer(set, integer);
        is_new = int_set_add(&parts.integers, integer);
    } else {
        // A small set has one order for all its members.
        if (has_integers && int_set_count(&parts.integers) < SET_ORDERED_MAX) {
            undo_copy(undo_of(set));
            turn_integers_into_texts(&parts);
        } else if (undo_is_on()) {
            record_text(set, member, ENTRY_STORED);
        }
        is_new = add_text(&parts, member);
    }
    store_parts(set, parts);
    return is_new;
}

bool set_is_list(const Set *set) {
    SetParts parts = set_parts(set);
    return int_set_is_empty(&parts.integers) && table_bucket_count(&parts.texts) <= 1;
}

bool set_append(Set *set, Slice member) {
    SetParts parts = set_parts(set);
    ASSERT(int_set_is_empty(&parts.integers));
    if (undo_is_on()) record_text(set, member, ENTRY_STORED);
    bool is_new = add_text(&parts, member);
    store_parts(set, parts);
    return is_new;
}

static bool remove_text(SetParts *parts, Slice member) {
    Spot spot;
    Entry entry;
    if (!table_find(&parts->texts, member, keyhash(member), &spot, &entry)) return false;
    table_remove(&parts->texts, &spot);
    return true;
}

bool set_remove(Set *set, Slice member) {
    SetParts parts = set_parts(set);
    int64_t integer;
    bool was_there;
    if (set_parts_holds_as_integer(&parts, member, &integer)) {
        if (undo_is_on()) record_integer(set, integer);
        was_there = int_set_remove(&parts.integers, integer);
    } else {
        if (undo_is_on()) record_text(set, member, ENTRY_REMOVED);
        was_there = remove_text(&parts, member);
    }
    store_parts(set, parts);
    return was_there;
}

// ---- Walks and random picks

void set_walk(SetWalk *walk, const Set *set) {
    SetParts parts = set_parts(set);
    int_set_walk(&walk->integers, &parts.integers, INT64_MIN);
    walk->texts = parts.texts;
    walk->text_walk = table_walk(&walk->texts);
}

bool set_next(SetWalk *walk, Slice *member) {
    int64_t integer;
    Entry entry;
    if (int_set_next(&walk->integers, &integer)) *member = slice_from_int64(&walk->digits, integer);
    else if (table_next(&walk->text_walk, &entry)) *member = entry.key;
    else return false;
    return true;
}

// `identity` gets a number that no other member has: an integer's is negative, a text's an address.
static Slice pick(const Set *set, Rng *rng, Digits *digits, int64_t *identity) {
    SetParts parts = set_parts(set);
    size_t rank = rng_below(rng, set_count(set));
    if (rank < int_set_count(&parts.integers)) {
        *identity = -1 - (int64_t)rank;
        return slice_from_int64(digits, int_set_select(&parts.integers, rank));
    }
    Spot spot;
    Entry entry;
    table_random(&parts.texts, rng, &spot, &entry);
    *identity = (intptr_t)spot.packed;
    return entry.key;
}

Slice set_random(const Set *set, Rng *rng, Digits *digits) {
    int64_t identity;
    return pick(set, rng, digits, &identity);
}

void set_sample(const Set *set, Rng *rng, size_t count, SetVisit *visit, void *context) {
    Draw draw = draw_new(rng, count, set_count(set));
    Slice member;
    if (draw_suits_walk(&draw)) {
        SetWalk walk;
        for (set_walk(&walk, set); draw.wanted && set_next(&walk, &member);)
            if (draw_takes_next(&draw)) visit(context, member);
    }
    while (draw.wanted) {
        Digits digits;
        int64_t identity;
        member = pick(set, rng, &digits, &identity);
        if (draw_takes_pick(&draw, identity)) visit(context, member);
    }
    draw_free(&draw);
}

// ---- The descriptor

static void free_value(Value value) {
    Set set = set_of(value);
    set_free(&set);
}

static Value copy_value(Value value) {
    SetParts parts = set_parts(&(Set){value.root});
    SetParts copy = {int_set_copy(&parts.integers), table_copy(&parts.texts, nullptr)};
    return set_value(set_from_parts(copy));
}

static size_t count_value(Value value) { return set_count(&(Set){value.root}); }

static size_t measure_value(Value value, size_t samples) {
    Set set = set_of(value);
    SetParts parts = set_parts(&set);
    return mem_size(set_root_if(&set, SET_ROOT_BOTH)) + int_set_memory(&parts.integers) +
           table_memory(&parts.texts, samples, nullptr);
}

static const char *name_encoding(Value value) {
    SetParts parts = set_parts(&(Set){value.root});
    size_t count = count_value(value);
    if (table_is_empty(&parts.texts))
        return count <= (size_t)setting_number(&intset_entries) ? "intset" : "hashtable";
    if (!set_is_list(&(Set){value.root}) || count > (size_t)setting_number(&listpack_entries))
        return "hashtable";
    Entry entry;
    for (TableWalk walk = table_walk(&parts.texts); table_next(&walk, &entry);)
        if (entry.key.size > (size_t)setting_number(&listpack_value)) return "hashtable";
    return "listpack";
}

static void prefetch_member(Value value, uint64_t member_hash, PrefetchStage stage) {
    Set set = set_of(value);
    if (stage == PREFETCH_ROOT) {
        __builtin_prefetch(set.root);
        return;
    }
    SetParts parts = set_parts(&set);
    table_prefetch(&parts.texts, member_hash, stage);
}

static Table text_table(Value value) { return set_parts(&(Set){value.root}).texts; }

const ValueType set_type = {
    .name = "set",
    .records_undo = true,
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
    .prefetch = prefetch_member,
    .table = text_table,
};
