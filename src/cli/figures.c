#include "cli/figures.h"

#include <stdio.h>

const char *figure_count(Digits *digits, int64_t count) {
    Digits plain;
    Slice text = slice_from_int64(&plain, count);
    char *out = digits->text;
    for (size_t i = 0; i < text.size; i++) {
        if (i > (count < 0) && (text.size - i) % 3 == 0) *out++ = ',';
        *out++ = text.data[i];
    }
    *out = '\0';
    return digits->text;
}

const char *figure_bytes(Digits *digits, int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++) size /= 1024;
    snprintf(digits->text, sizeof digits->text, "%.*f %s", unit > 0, size, units[unit]);
    return digits->text;
}
