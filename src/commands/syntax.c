#include "commands/syntax.h"

#include <ctype.h>

static bool parse_choice(const char **at, Argument *choice);

static char peek(const char **at) {
    *at += strspn(*at, " ");
    return **at;
}

static bool take(const char **at, const char *mark) {
    peek(at);
    bool is_there = strncmp(*at, mark, strlen(mark)) == 0;
    if (is_there) *at += strlen(mark);
    return is_there;
}

static bool parse_word(const char **at, Argument *word) {
    word->name = (Slice){*at, strcspn(*at, " []<>|.")};
    *at += word->name.size;
    word->kind = ARGUMENT_TOKEN;
    for (size_t i = 0; i < word->name.size; i++)
        if (islower((unsigned char)word->name.data[i])) word->kind = ARGUMENT_VALUE;
    if (word->kind == ARGUMENT_TOKEN) word->token = word->name;
    return word->name.size > 0;
}

static bool parse_item(const char **at, Argument *item) {
    bool ok, is_optional = take(at, "[");
    if (is_optional) ok = parse_choice(at, item) && take(at, "]");
    else if (take(at, "<")) ok = parse_choice(at, item) && take(at, ">");
    else ok = parse_word(at, item);
    if (is_optional) item->flags |= ARGUMENT_OPTIONAL;
    if (take(at, "..."))
        item->flags |= ARGUMENT_REPEATS | (item->token.size > 0 ? ARGUMENT_REPEATS_TOKEN : 0);
    return ok;
}

// A token and the required item after it are one argument, as in `COUNT count`.
static void append_item(Arguments *items, Argument item) {
    bool takes_token =
        item.token.size == 0 && item.kind != ARGUMENT_BLOCK && !(item.flags & ARGUMENT_OPTIONAL);
    if (takes_token && items->count > 0) {
        Argument last = items->items[items->count - 1];
        if (last.kind == ARGUMENT_TOKEN && !last.flags) item.token = last.token, items->count--;
    }
    vector_push(items, item);
}

static bool parse_sequence(const char **at, Arguments *items) {
    bool ok;
    do {
        Argument item = {};
        ok = parse_item(at, &item);
        append_item(items, item);
    } while (ok && peek(at) && !strchr("|]>", **at));
    return ok;
}

// A group of one is its only part. Any other is named after its first.
static Argument group(ArgumentKind kind, Arguments parts) {
    Argument first = parts.items[0];
    if (parts.count > 1) return (Argument){.kind = kind, .name = first.name, .parts = parts};
    vector_free(&parts);
    return first;
}

static bool parse_choice(const char **at, Argument *choice) {
    Arguments alternatives = {};
    bool ok;
    do {
        Arguments items = {};
        ok = parse_sequence(at, &items);
        vector_push(&alternatives, group(ARGUMENT_BLOCK, items));
    } while (ok && take(at, "|"));
    *choice = group(ARGUMENT_CHOICE, alternatives);
    return ok;
}

bool syntax_parse(const char *text, Arguments *arguments) {
    return parse_sequence(&text, arguments) && !peek(&text);
}

void arguments_free(Arguments *arguments) {
    VECTOR_EACH (arguments, argument) arguments_free(&argument->parts);
    vector_free(arguments);
}
