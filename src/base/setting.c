#include "base/setting.h"

#include <inttypes.h>
#include <stdckdint.h>

#include "base/check.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/spelling.h"

void settings_reset() {
    Buffer error = {};
    REGISTRY_EACH (ondol_settings, row) {
        bool valid = setting_parse(*row, slice_of((*row)->initial), &error);
        ASSERT(valid);
        (*row)->value->is_configured = (*row)->value->is_included = false;
    }
}

const Setting *setting_find(Slice name) {
    const Setting *inert = nullptr;
    REGISTRY_EACH (ondol_settings, row) {
        if (!slice_is(name, (*row)->name) && !((*row)->alias && slice_is(name, (*row)->alias)))
            continue;
        if (!((*row)->flags & SETTING_INERT)) return *row;
        inert = *row;
    }
    return inert;
}

const char *setting_nearest_name(Slice name) {
    const char *nearest = nullptr;
    size_t least = SIZE_MAX;
    REGISTRY_EACH (ondol_settings, row) {
        const char *names[] = {(*row)->name, (*row)->alias};
        for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
            size_t distance = spelling_distance(name, names[i]);
            if (distance < least) least = distance, nearest = names[i];
        }
    }
    return nearest;
}

void setting_store_text(SettingValue *value, Slice text) {
    char *copy = mem_copy_text(text);
    mem_free(value->text);
    value->text = copy;
    value->is_configured = true;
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
            return !ckd_mul(bytes, *bytes, units[i].factor);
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

static bool parse_by_kind(const Setting *setting, Slice text, Buffer *error) {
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
    case SETTING_WORDS:
        if (memchr(text.data, '\0', text.size))
            return refuse(error, "argument must not contain a zero byte");
        setting_store_text(setting->value, text);
        break;
    }
    counter_set(&setting->value->number, number);
    return true;
}

bool setting_parse(const Setting *setting, Slice text, Buffer *error) {
    SettingValue *value = setting->value;
    if (setting->flags & SETTING_PINNED && !slice_is(text, setting->initial))
        return refuse(error, setting->summary);
    if (!(setting->parse ? setting->parse(text, value, error)
                         : parse_by_kind(setting, text, error)))
        return false;
    value->is_configured = true;
    value->given_number = setting_number(value);
    return true;
}

static void format_by_kind(const Setting *setting, int64_t number, Buffer *out) {
    switch (setting->kind) {
    case SETTING_BOOL: buffer_append(out, slice_of(number ? "yes" : "no")); break;
    case SETTING_INTEGER:
    case SETTING_BYTES: buffer_printf(out, "%" PRId64, number); break;
    case SETTING_CHOICE: buffer_append(out, slice_of(setting->choices[number])); break;
    case SETTING_TEXT:
    case SETTING_WORDS: buffer_append(out, slice_of(setting->value->text)); break;
    }
}

void setting_format(const Setting *setting, Buffer *out) {
    format_by_kind(setting, setting_number(setting->value), out);
}

void setting_format_given(const Setting *setting, Buffer *out) {
    static const char *const units[] = {"", "kb", "mb", "gb"};
    int64_t number = setting->value->given_number;
    size_t unit = 0;
    if (setting->kind == SETTING_BYTES)
        for (; number > 0 && number % 1024 == 0 && unit + 1 < COUNT_OF(units); unit++)
            number /= 1024;
    format_by_kind(setting, number, out);
    buffer_append(out, slice_of(units[unit]));
}
