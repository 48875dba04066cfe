#include "base/real.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"

bool slice_to_double(Slice text, double *value) {
    if (text.size == 0 || isspace((unsigned char)text.data[0])) return false;
    char *copy = mem_copy_text(text), *end;
    errno = 0;
    *value = strtod(copy, &end);
    bool out_of_range = errno == ERANGE && (isinf(*value) || *value == 0);
    bool valid = end == copy + text.size && !out_of_range && !isnan(*value);
    mem_free(copy);
    return valid;
}

Slice slice_from_double(Digits *digits, double value) {
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits->text, sizeof digits->text, "%.*g", precision, value);
        if (strtod(digits->text, NULL) == value) break;
    }
    return slice_of(digits->text);
}
