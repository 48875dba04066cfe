#include "cli/hint.h"

#include <ctype.h>

#include "base/check.h"
#include "cli/catalog.h"
#include "commands/syntax.h"

// An argument as it may come again: in `KEYS key ...`, without its token.
static Argument repetition(Argument argument) {
    if (!(argument.flags & ARGUMENT_REPEATS_TOKEN)) argument.token = SLICE("");
    argument.flags |= ARGUMENT_OPTIONAL;
    return argument;
}

// Writing syntax.

static void write_argument(Argument argument, Buffer *out);

static void write_parts(const Arguments *parts, char separator, Buffer *out) {
    VECTOR_EACH (parts, part) {
        if (part > parts->items) buffer_append_byte(out, separator);
        write_argument(*part, out);
    }
}

// What follows its token.
static void write_body(const Argument *argument, bool is_bracketed, Buffer *out) {
    bool needs_angles = argument->kind == ARGUMENT_CHOICE && !is_bracketed;
    if (needs_angles) buffer_append_byte(out, '<');
    if (argument->kind == ARGUMENT_VALUE) buffer_append(out, argument->name);
    write_parts(&argument->parts, argument->kind == ARGUMENT_CHOICE ? '|' : ' ', out);
    if (needs_angles) buffer_append_byte(out, '>');
}

// One that must come and may repeat is written as `key [key ...]`.
static void write_argument(Argument argument, Buffer *out) {
    bool is_optional = argument.flags & ARGUMENT_OPTIONAL,
         repeats = argument.flags & ARGUMENT_REPEATS;
    if (is_optional) buffer_append_byte(out, '[');
    buffer_append(out, argument.token);
    if (argument.token.size > 0 && argument.kind != ARGUMENT_TOKEN) buffer_append_byte(out, ' ');
    write_body(&argument, is_optional && argument.token.size == 0, out);
    if (is_optional) buffer_append(out, repeats ? SLICE(" ...]") : SLICE("]"));
    else if (repeats) buffer_append_byte(out, ' '), write_argument(repetition(argument), out);
}

// Matching words to syntax. It never goes back, so an optional value is taken to be there.

typedef struct Matcher {
    const Slice *next, *end;
    Buffer *out;
} Matcher;

// Whether an argument can start with the token `*word` or, if that is null, with any value.
static bool can_start(const Argument *argument, const Slice *word) {
    if (argument->token.size > 0)
        return word && word->size == argument->token.size &&
               strncasecmp(word->data, argument->token.data, word->size) == 0;
    if (argument->kind == ARGUMENT_VALUE) return !word;
    VECTOR_EACH (&argument->parts, part) {
        if (can_start(part, word)) return true;
        if (argument->kind == ARGUMENT_BLOCK && !(part->flags & ARGUMENT_OPTIONAL)) break;
    }
    return false;
}

static void match_sequence(Matcher *matcher, const Arguments *items);

// The next word starts it. If the words end inside it, the rest of it is written.
static void match_argument(Matcher *matcher, const Argument *argument) {
    if (argument->token.size > 0) matcher->next++;
    if (argument->kind == ARGUMENT_TOKEN) return;
    if (matcher->next == matcher->end) {
        buffer_append_byte(matcher->out, ' ');
        write_body(argument, false, matcher->out);
    } else if (argument->kind == ARGUMENT_VALUE) {
        matcher->next++;
    } else if (argument->kind == ARGUMENT_BLOCK) {
        match_sequence(matcher, &argument->parts);
    } else {
        const Argument *chosen = nullptr;
        VECTOR_EACH (&argument->parts, part)
            if (can_start(part, matcher->next) || (!chosen && can_start(part, nullptr)))
                chosen = part;
        if (chosen) match_sequence(matcher, &(Arguments){.items = (Argument *)chosen, .count = 1});
    }
}

// What is left of item `i`, in `*left`. False if nothing is.
static bool remains(const Arguments *items, size_t i, uint64_t used, Argument *left) {
    bool is_used = used >> i & 1;
    *left = is_used ? repetition(items->items[i]) : items->items[i];
    return !is_used || left->flags & ARGUMENT_REPEATS;
}

// The first item from `first` on that can come next and can start so, or the count of items.
static size_t pick(const Arguments *items, size_t first, uint64_t used, const Slice *word) {
    for (size_t i = first; i < items->count; i++) {
        Argument left;
        if (!remains(items, i, used, &left)) continue;
        if (can_start(&left, word)) return i;
        if (!(left.flags & ARGUMENT_OPTIONAL)) break;
    }
    return items->count;
}

// Neighbouring options may come in any order.
static void match_sequence(Matcher *matcher, const Arguments *items) {
    ASSERT(items->count <= 64);
    uint64_t used = 0;
    size_t first = 0;
    Argument left;
    while (matcher->next < matcher->end) {
        size_t i = pick(items, first, used, matcher->next);
        bool is_option = i < items->count && items->items[i].flags & ARGUMENT_OPTIONAL;
        if (i == items->count) i = pick(items, first, used, nullptr);
        if (i == items->count) return;
        const Slice *before = matcher->next;
        remains(items, i, used, &left);
        match_argument(matcher, &left);
        if (matcher->next == before) return;
        used |= (uint64_t)1 << i;
        if (!is_option) first = i;
    }
    for (size_t i = first; i < items->count; i++) {
        if (!remains(items, i, used, &left)) continue;
        buffer_append_byte(matcher->out, ' ');
        write_argument(left, matcher->out);
    }
}

void hint_arguments(const Slice *words, size_t count, Buffer *out) {
    const CatalogCommand *command = catalog_find(words, count);
    if (!command) return;
    Arguments arguments = {};
    Matcher matcher = {words + 1 + catalog_is_subcommand(command), words + count, out};
    if (syntax_parse(command->syntax, &arguments)) match_sequence(&matcher, &arguments);
    arguments_free(&arguments);
}

// Completion.

typedef struct Completions {
    Slice start;
    Buffer *out;
} Completions;

// In capitals if it `shouts` and the user has typed no small letter.
static void offer(const Completions *completions, Slice name, bool shouts) {
    Slice start = completions->start;
    Buffer *out = completions->out;
    if (name.size == 0 || name.size < start.size ||
        strncasecmp(name.data, start.data, start.size) != 0)
        return;
    for (size_t at = 0; at < out->size; at += strlen(out->data + at) + 1)
        if (slice_is(name, out->data + at)) return;
    for (size_t i = 0; i < start.size; i++) shouts &= !islower((unsigned char)start.data[i]);
    for (size_t i = 0; i < name.size; i++)
        buffer_append_byte(out, shouts ? (char)toupper(name.data[i]) : ascii_lower(name.data[i]));
    buffer_append_byte(out, '\0');
}

static void offer_tokens(const Completions *completions, const Arguments *arguments) {
    VECTOR_EACH (arguments, argument) {
        offer(completions, argument->token, true);
        offer_tokens(completions, &argument->parts);
    }
}

// Commands if there are no words before, and else the first word's subcommands.
static void offer_names(const Completions *completions, const Slice *words, size_t count) {
    for (const CatalogCommand *command = catalog_commands; command->name; command++) {
        const char *name = count > 0 ? catalog_subcommand_name(command, words[0])
                           : catalog_is_subcommand(command) ? nullptr
                                                            : command->name;
        if (name) offer(completions, slice_of(name), true);
    }
}

static void offer_groups(const Completions *completions) {
    Buffer name = {};
    for (const CatalogCommand *command = catalog_commands; command->name; command++) {
        name.size = 0;
        buffer_printf(&name, "@%s", command->group);
        offer(completions, buffer_slice(&name), false);
    }
    buffer_free(&name);
}

void hint_completions(const Slice *words, size_t count, Slice start, Buffer *out) {
    Completions completions = {start, out};
    bool is_topic = count > 0 && slice_is(words[0], "help");
    if (is_topic) words++, count--;
    if (is_topic && count == 0) offer_groups(&completions);
    if (count < 2 && !(is_topic && count == 0 && start.size == 0))
        offer_names(&completions, words, count);
    if (is_topic) return;
    if (count == 0)
        offer(&completions, SLICE("help"), true), offer(&completions, SLICE("clear"), true);

    const CatalogCommand *command = catalog_find(words, count);
    if (!command) return;
    if (strcmp(command->name, "config|get") == 0 ||
        (strcmp(command->name, "config|set") == 0 && count % 2 == 0))
        for (const CatalogSetting *setting = catalog_settings; setting->name; setting++)
            offer(&completions, slice_of(setting->name), false);
    Arguments arguments = {};
    // Not where a key or another value must stand, which could be taken for the start of a token.
    if (syntax_parse(command->syntax, &arguments) &&
        (count > 1 + (size_t)catalog_is_subcommand(command) ||
         !can_start(arguments.items, nullptr)))
        offer_tokens(&completions, &arguments);
    arguments_free(&arguments);
}
