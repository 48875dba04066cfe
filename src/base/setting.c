#include "base/setting.h"

#include <inttypes.h>

#include "base/check.h"
#include "base/mem.h"
#include "base/number.h"

void settings_reset(void) {
    Buffer error = {0};
    REGISTRY_EACH (ondol_settings, row) {
        bool valid = setting_parse(*row, slice_of((*row)->initial), &error);
        ASSERT(valid);
    }
}

const Setting *setting_find(Slice name) {
    REGISTRY_EACH (ondol_settings, row) {
        if (slice_is(name, (*row)->name) || ((*row)->alias && slice_is(name, (*row)->alias)))
            return *row;
    }
    return NULL;
}

void setting_store_text(SettingValue *value, Slice text) {
    char *copy = mem_copy_text(text);
    mem_free(value->text);
    value->text = copy;
}

static bool refuse(Buffer *error, const char *reason) {
    buffer_append(error, slice_of(reason));
    return false;
}

bool setting_parse_bytes(Slice text, int64_t *bytes) {
    static const struct {
        const char *suffix;
        int64_t factor;
    } units[] = {{"", 1},        {"b", 1},        {"k", 1000},       {"kb", 1 << 10},
                 {"m", 1000000}, {"mb", 1 << 20}, {"g", 1000000000}, {"gb", 1 << 30}};
    size_t digits = 0;
    while (digits < text.size && text.data[digits] >= '0' && text.data[digits] <= '9') digits++;
    if (!slice_to_int64(slice_prefix(text, digits), bytes)) return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (slice_is(slice_from(text, digits), units[i].suffix))
            return !__builtin_mul_overflow(*bytes, units[i].factor, bytes);
    return false;
}

static bool parse_choice(const Setting *setting, Slice text, int64_t *index, Buffer *error) {
    for (*index = 0; setting->choices[*index]; ++*index)
        if (slice_is(text, setting->choices[*index])) return true;
    refuse(error, "argument(s) must be one of the following: ");
    for (size_t i = 0; setting->choices[i]; i++)
        buffer_printf(error, "%s%s", i ? ", " : "", setting->choices[i]);
    return false;
}

static bool check_range(const Setting *setting, int64_t number, Buffer *error) {
    if (number >= setting->min && number <= setting->max) return true;
    buffer_printf(error, "argument must be between %" PRId64 " and %" PRId64 " inclusive",
                  setting->min, setting->max);
    return false;
}

bool setting_parse(const Setting *setting, Slice text, Buffer *error) {
    if (setting->parse) return setting->parse(text, setting->value, error);
    int64_t number = 0;
    switch (setting->kind) {
    case SETTING_BOOL:
        number = slice_is(text, "yes");
        if (!number && !slice_is(text, "no"))
            return refuse(error, "argument must be 'yes' or 'no'");
        break;
    case SETTING_INTEGER:
        if (!slice_to_int64(text, &number))
            return refuse(error, "argument couldn't be parsed into an integer");
        if (!check_range(setting, number, error)) return false;
        break;
    case SETTING_BYTES:
        if (!setting_parse_bytes(text, &number))
            return refuse(error, "argument must be a memory value");
        if (!check_range(setting, number, error)) return false;
        break;
    case SETTING_CHOICE:
        if (!parse_choice(setting, text, &number, error)) return false;
        break;
    case SETTING_TEXT:
    case SETTING_WORDS: setting_store_text(setting->value, text); break;
    }
    counter_set(&setting->value->number, number);
    return true;
}

void setting_format(const Setting *setting, Buffer *out) {
    int64_t number = setting_number(setting->value);
    switch (setting->kind) {
    case SETTING_BOOL: buffer_append(out, slice_of(number ? "yes" : "no")); break;
    case SETTING_INTEGER:
    case SETTING_BYTES: buffer_printf(out, "%" PRId64, number); break;
    case SETTING_CHOICE: buffer_append(out, slice_of(setting->choices[number])); break;
    case SETTING_TEXT:
    case SETTING_WORDS: buffer_append(out, slice_of(setting->value->text)); break;
    }
}
