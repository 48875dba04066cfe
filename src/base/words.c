#include "base/words.h"

#include <ctype.h>

#include "base/hex.h"

static bool is_space(char c) { return isspace((unsigned char)c); }
static bool is_quote(char c) { return c == '"' || c == '\''; }
static bool is_hex(char c) { return isxdigit((unsigned char)c); }
static int hex_value(char c) { return c <= '9' ? c - '0' : ascii_lower(c) - 'a' + 10; }

// Reads one byte of quoted text, which may be written as an escape.
static char unescape(const char **cursor, const char *end, char quote) {
    const char *at = (*cursor)++;
    if (at[0] != '\\' || end - at < 2 || (quote == '\'' && at[1] != '\'')) return at[0];
    if (end - at >= 4 && at[1] == 'x' && is_hex(at[2]) && is_hex(at[3])) {
        *cursor = at + 4;
        return (char)(hex_value(at[2]) << 4 | hex_value(at[3]));
    }
    *cursor = at + 2;
    switch (at[1]) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'b': return '\b';
    case 'a': return '\a';
    default: return at[1];
    }
}

// Reads from an opening quote to past its closing one.
static bool unquote(const char **cursor, const char *end, Buffer *out) {
    char quote = *(*cursor)++;
    while (*cursor < end && **cursor != quote)
        buffer_append_byte(out, unescape(cursor, end, quote));
    return *cursor < end && (++*cursor == end || is_space(**cursor));
}

bool words_split(Slice line, Slices *words, Buffer *unquoted) {
    for (const char *at = line.data, *end = at + line.size;;) {
        while (at < end && is_space(*at)) at++;
        if (at == end) return true;
        const char *start = at;
        while (at < end && !is_space(*at) && !is_quote(*at)) at++;
        Slice word = {start, (size_t)(at - start)};
        if (at < end && is_quote(*at)) {
            const char *copy = buffer_reserve(unquoted, (size_t)(end - start));
            buffer_append(unquoted, word);
            if (!unquote(&at, end, unquoted)) return false;
            word = (Slice){copy, (size_t)(unquoted->data + unquoted->size - copy)};
        }
        vector_push(words, word);
    }
}

static bool is_printable(char c) { return c >= ' ' && c <= '~'; }

void words_quote(Slice word, Buffer *out) {
    bool is_plain = word.size > 0;
    for (size_t i = 0; i < word.size; i++)
        is_plain &= is_printable(word.data[i]) && !strchr(" \"'", word.data[i]);
    if (is_plain) buffer_append(out, word);
    else words_quote_always(word, out);
}

void words_escape(Slice text, Buffer *out) {
    static const char letters[256] = {['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't', ['\a'] = 'a',
                                      ['\b'] = 'b', ['"'] = '"',  ['\\'] = '\\'};
    for (size_t at = 0;; at++) {
        size_t start = at;
        while (at < text.size && is_printable(text.data[at]) &&
               !letters[(unsigned char)text.data[at]])
            at++;
        buffer_append(out, (Slice){text.data + start, at - start});
        if (at == text.size) return;
        unsigned char c = (unsigned char)text.data[at];
        if (letters[c]) buffer_append(out, (Slice){(char[]){'\\', letters[c]}, 2});
        else buffer_append(out, (Slice){(char[]){'\\', 'x', hex_digit(c >> 4), hex_digit(c)}, 4});
    }
}

void words_quote_always(Slice word, Buffer *out) {
    buffer_append_byte(out, '"');
    words_escape(word, out);
    buffer_append_byte(out, '"');
}
