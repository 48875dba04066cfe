#include "cli/text.h"

#include <wchar.h>

#include "base/words.h"

static bool is_ascii(char c) { return !(c & 0x80); }

// The size of the character that `bytes` starts with, or 0 if that is not UTF-8.
static size_t decode(Slice bytes, wchar_t *character) {
    *character = (unsigned char)bytes.data[0];
    if (is_ascii(bytes.data[0])) return 1;
    size_t size = mbrtowc(character, bytes.data, bytes.size, &(mbstate_t){});
    return size <= 4 && *character <= 0x10ffff ? size : 0;
}

static bool is_utf8(Slice bytes) {
    for (size_t at = 0, size; at < bytes.size; at += size)
        if (!(size = decode(slice_from(bytes, at), &(wchar_t){}))) return false;
    return true;
}

// Besides the controls, those that break a line, reorder what follows, or hide in a name. The C
// library's iswprint would let those through, and refuse characters that are newer than it is.
static bool is_visible(wchar_t c) {
    return c >= ' ' && !(c >= 0x7f && c <= 0x9f) && c != 0x200b && !(c >= 0x2028 && c <= 0x202e) &&
           !(c >= 0x2066 && c <= 0x2069) && c != 0xfeff;
}

void text_quote(Slice bytes, Buffer *out) {
    size_t at = 0;
    while (at < bytes.size && is_ascii(bytes.data[at])) at++;
    if (at == bytes.size || !is_utf8(slice_from(bytes, at))) {
        words_quote_always(bytes, out);
        return;
    }
    buffer_append_byte(out, '"');
    size_t done = 0;
    for (size_t size; at < bytes.size; at += size) {
        wchar_t character;
        size = decode(slice_from(bytes, at), &character);
        if (size == 1 || !is_visible(character)) continue;
        if (done < at) words_escape((Slice){bytes.data + done, at - done}, out);
        buffer_append(out, (Slice){bytes.data + at, size});
        done = at + size;
    }
    words_escape(slice_from(bytes, done), out);
    buffer_append_byte(out, '"');
}

void text_show(Slice bytes, Buffer *out) {
    size_t done = 0;
    for (size_t at = 0, size; at < bytes.size; at += size) {
        Slice rest = slice_from(bytes, at);
        wchar_t c;
        size = decode(rest, &c);
        if (size &&
            (is_visible(c) || c == '\t' || c == '\n' || slice_starts_with(rest, SLICE("\r\n"))))
            continue;
        size = MAX(size, 1);
        buffer_append(out, (Slice){bytes.data + done, at - done});
        words_escape(slice_prefix(rest, size), out);
        done = at + size;
    }
    buffer_append(out, slice_from(bytes, done));
}

size_t text_columns(Slice text) {
    size_t columns = 0;
    while (text.size > 0) {
        wchar_t character;
        size_t size = decode(text, &character);
        int width = size ? wcwidth(character) : 1;
        columns += width < 0 ? 1 : (size_t)width;
        text = slice_from(text, MAX(size, 1));
    }
    return columns;
}
