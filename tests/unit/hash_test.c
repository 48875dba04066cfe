#include "types/hash.h"

#include "unit.h"

constexpr int FIELDS = 3 * HASH_ORDERED_MAX;

typedef struct Model {
    bool present;
    int64_t version, deadline_ms;
} Model;

// Integers, short strings and long ones, by turns.
static Slice text_of(Buffer *buffer, int64_t number) {
    buffer->size = 0;
    buffer_printf(buffer, "%*d", (int[]){0, 12, 300}[number % 3], (int)number);
    return buffer_slice(buffer);
}

static Slice name_of(Digits *digits, size_t i) { return slice_from_uint64(digits, i); }

static void mark_absent(void *model, const Entry *field) {
    int64_t i;
    CHECK(slice_to_int64(field->key, &i) && ((Model *)model)[i].present);
    ((Model *)model)[i].present = false;
}

static void check_equal(const Hash *hash, const Model *model) {
    Buffer text = {};
    size_t count = 0;
    for (size_t i = 0; i < FIELDS; count += model[i++].present) {
        Entry field;
        CHECK(hash_get(hash, name_of(&(Digits){}, i), 0, &field) == model[i].present);
        if (!model[i].present) continue;
        CHECK(slice_equal(value_bytes(field.value, &(Digits){}), text_of(&text, model[i].version)));
        CHECK(field.deadline_ms == model[i].deadline_ms);
    }
    CHECK(hash_count(hash) == count);
    table_check(&hash->table);
    buffer_free(&text);
}

static void change(Hash *hash, Model *model, size_t i, int64_t now_ms, Rng *rng) {
    int64_t deadline_ms = rng_below(rng, 2) ? NEVER : now_ms + 1 + (int64_t)rng_below(rng, 9000);
    Digits digits;
    HashSlot slot;
    hash_find(hash, name_of(&digits, i), &slot);
    CHECK(slot.exists == model->present);
    uint64_t action = slot.exists ? rng_below(rng, 4) : 3;
    if (action == 0) {
        hash_remove(hash, &slot);
        model->present = false;
    } else if (action == 1) {
        hash_set_deadline(hash, &slot, deadline_ms, false);
        model->deadline_ms = deadline_ms;
    } else {
        Buffer text = {};
        CHECK(hash_set(hash, name_of(&digits, i), text_of(&text, now_ms), deadline_ms) !=
              slot.exists);
        *model = (Model){true, now_ms, deadline_ms};
        buffer_free(&text);
    }
}

SEEDED_TEST(hash_agrees_with_an_array, rng) {
    Model model[FIELDS] = {};
    Hash hash = {};
    for (int64_t now_ms = 1; now_ms < 60000; now_ms++) {
        size_t i = rng_below(rng, now_ms < 20000 ? 40 : FIELDS);
        change(&hash, &model[i], i, now_ms, rng);
        if (now_ms % 1000) continue;
        while (hash_due_ms(&hash) < now_ms)
            CHECK(hash_expire(&hash, now_ms, 7, mark_absent, model) <= 7);
        for (i = 0; i < FIELDS; i++) CHECK(!model[i].present || model[i].deadline_ms >= now_ms);
        check_equal(&hash, model);
    }
    Hash copy = hash_of(hash_type.copy(hash_value(hash)));
    hash_free(&hash);
    check_equal(&copy, model);
    hash_free(&copy);
}

SEEDED_TEST(hash_samples_are_distinct, rng) {
    Hash hash = {};
    for (size_t i = 0; i < FIELDS; i++) hash_set(&hash, name_of(&(Digits){}, i), SLICE("v"), NEVER);
    for (size_t count = 0; count < FIELDS + 100; count += 50) {
        Model model[FIELDS];
        for (size_t i = 0; i < FIELDS; i++) model[i].present = true;
        hash_sample(&hash, rng, count, mark_absent, model);
        size_t taken = 0;
        for (size_t i = 0; i < FIELDS; i++) taken += !model[i].present;
        CHECK(taken == MIN(count, FIELDS));
    }
    hash_free(&hash);
}
