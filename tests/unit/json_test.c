#include "persist/rdb_value.h"
#include "types/json_print.h"
#include "types/json_wide.h"
#include "unit.h"

static int64_t integer_of(const Json *value) {
    int64_t integer;
    CHECK(json_number_int64(json_number(value), &integer));
    return integer;
}

SEEDED_TEST(json_object_agrees_with_an_array, rng) {
    // It fills and drains in turn, through every index size.
    constexpr int NAMES = 3000;
    constexpr int PHASE = 20000;
    int64_t model[NAMES] = {}; // Zero if absent.
    size_t count = 0;
    Buffer object = {}, value = {};
    json_put_empty(&object, JSON_OBJECT);
    for (int64_t step = 1; step < 4 * PHASE; step++) {
        int64_t i = (int64_t)rng_below(rng, NAMES);
        Slice name = slice_from_int64(&(Digits){}, i);
        size_t position = 0;
        const Json *found = json_find(json_in(&object, 0), name, &position);
        CHECK((found ? integer_of(found) : 0) == model[i]);
        CHECK(!found || json_at(json_in(&object, 0), position) == found);

        bool keeps = rng_below(rng, 100) < (step / PHASE % 2 ? 1 : 80);
        JsonWide *wide = json_wide_open(json_in(&object, 0));
        object.size = value.size = 0;
        json_put_number(&value, json_integer(step));
        if (keeps) json_wide_put(wide, name, json_in(&value, 0));
        else if (found) json_wide_remove(wide, position);
        json_wide_close(wide, &object);

        count = count + keeps - (found != nullptr);
        model[i] = keeps ? step : 0;
        CHECK(json_count(json_in(&object, 0)) == count);
    }
    json_free_all(&object);
    buffer_free(&value);
}

// Reads a module value with these fields, and checks its text; null if it must be refused.
static void check_fields(unsigned version, RdbWriter *fields, const char *expected) {
    RdbWriter writer = {};
    rdb_write_module_type(&writer, "ReJSON-RL", version);
    rdb_write_raw(&writer, buffer_slice(&fields->out));
    rdb_write_module_end(&writer);
    RdbReader reader = rdb_reader(slice_from(buffer_slice(&writer.out), 1), RDB_VERSION_PORTABLE);
    Value value;
    CHECK(rdb_read_value(&reader, RDB_MODULE, &value) == (expected != nullptr));
    if (expected) {
        Buffer text = {};
        json_print(&(JsonPrinter){.out = &text, .size_max = SIZE_MAX}, value.root);
        CHECK_TEXT(buffer_slice(&text), expected);
        buffer_free(&text);
        value_free(value);
    }
    rdb_reader_free(&reader);
    rdb_writer_free(&writer);
    rdb_writer_free(fields);
}

static void check_string(unsigned version, Slice bytes, const char *expected) {
    RdbWriter fields = {};
    rdb_write_module_string(&fields, bytes);
    check_fields(version, &fields, expected);
}

TEST(json_rdb_reads_cbor) {
    const struct {
        Slice cbor;
        const char *text;
    } cases[] = {
        {SLICE("\xa2\x61x\x83\xf4\xf5\xf6\x61y\x62\xc3\xa9"),
         "{\"x\":[false,true,null],\"y\":\"é\"}"},
        {SLICE("\x84\x17\x18\x18\x19\x03\xe8\x38\x63"), "[23,24,1000,-100]"},
        {SLICE("\x1b\xff\xff\xff\xff\xff\xff\xff\xff"), "18446744073709551615"},
        {SLICE("\x3b\x7f\xff\xff\xff\xff\xff\xff\xff"), "-9223372036854775808"},
        {SLICE("\x83\xf9\xc4\x00\xf9\x00\x01\xfa\x47\xc3\x50\x00"),
         "[-4.0,5.960464477539063e-8,100000.0]"},
        {SLICE("\xfb\x3f\xf1\x99\x99\x99\x99\x99\x9a"), "1.1"},
        {SLICE("\x82\xd8\x40\x42\x01\xff\xd8\x4d\x44\xfe\xff\x00\x01"), "[[1,255],[-2,256]]"},
        {SLICE("\x82\xd8\x54\x42\x00\x3e\xda\x00\x01\x00\x00\x42\xc0\x3f"), "[[1.5],[1.5]]"},
        {SLICE("\xf9\x7c\x00"), nullptr},                         // Infinity.
        {SLICE("\xa1\x01\x01"), nullptr},                         // A name that is no text.
        {SLICE("\x61\xff"), nullptr},                             // Not UTF-8.
        {SLICE("\xd8\x55\x43\x00\x00\x00"), nullptr},             // Part of an element.
        {SLICE("\x9b\xff\xff\xff\xff\xff\xff\xff\xff"), nullptr}, // A count without items.
        {SLICE("\x01\x01"), nullptr},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_string(4, cases[i].cbor, cases[i].text);
        for (size_t size = 0; cases[i].text && size < cases[i].cbor.size; size++)
            check_string(4, slice_prefix(cases[i].cbor, size), nullptr);
    }
    char deep[JSON_DEPTH_MAX + 2] = {};
    memset(deep, 0x81, JSON_DEPTH_MAX + 1);
    check_string(4, (Slice){deep, sizeof deep}, nullptr);
}

TEST(json_rdb_reads_text_and_trees) {
    check_string(3, SLICE("{\"a\": [1.5]}"), "{\"a\":[1.5]}");
    check_string(3, SLICE("12"), "12");
    check_string(3, SLICE("[1"), nullptr);
    check_string(1, SLICE("1"), nullptr);

    RdbWriter fields = {};
    rdb_write_module_string(&fields, SLICE("[]"));
    rdb_write_module_integer(&fields, 1);
    rdb_write_module_string(&fields, SLICE("index"));
    rdb_write_module_string(&fields, SLICE("field"));
    check_fields(2, &fields, "[]");

    fields = (RdbWriter){};
    const uint64_t before_name[] = {32, 1, 128}, after_name[] = {64, 3, 1, 8, (uint64_t)-7, 4};
    for (size_t i = 0; i < COUNT_OF(before_name); i++)
        rdb_write_module_integer(&fields, before_name[i]);
    rdb_write_module_string(&fields, SLICE("a"));
    for (size_t i = 0; i < COUNT_OF(after_name); i++)
        rdb_write_module_integer(&fields, after_name[i]);
    rdb_write_module_double(&fields, 0.1);
    check_fields(0, &fields, "{\"a\":[null,-7,0.1]}");
}
