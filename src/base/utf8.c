#include "base/utf8.h"

size_t utf8_size(Slice text) {
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint8_t lead = (uint8_t)text.data[0];
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || size > text.size) return 0;
    uint32_t code = lead & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (text.data[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[size] && code <= 0x10ffff && !is_surrogate ? size : 0;
}

bool utf8_is_valid(Slice text) {
    while (text.size) {
        size_t size = text.data[0] & 0x80 ? utf8_size(text) : 1;
        if (size == 0) return false;
        text = slice_from(text, size);
    }
    return true;
}
