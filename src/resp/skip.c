#include "resp/skip.h"

#include "base/check.h"
#include "base/number.h"

size_t resp_value_size(Slice replies) {
    size_t size = 0;
    for (int64_t values_left = 1; values_left > 0; values_left--) {
        Slice rest = slice_from(replies, size);
        const char *line_end = memchr(rest.data, '\r', rest.size);
        ASSERT(line_end);
        Slice text = {rest.data + 1, (size_t)(line_end - rest.data - 1)};
        size += 1 + text.size + 2;
        int64_t length;
        if (!slice_to_int64(text, &length) || length < 0) continue;
        if (strchr("$=", rest.data[0])) size += (size_t)length + 2;
        else if (strchr("*~>", rest.data[0])) values_left += length;
        else if (rest.data[0] == '%') values_left += 2 * length;
    }
    return size;
}
