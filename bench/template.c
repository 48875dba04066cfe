#include "template.h"

#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

constexpr int STEPS_MAX = 8;
constexpr int FIELDS_MAX = 256;
constexpr int DIGITS_MAX = 20;
constexpr int TEXT_MAX = 64 << 20;

typedef enum { OPERAND_NUMBER, OPERAND_ORDINAL, OPERAND_RANDOM, OPERAND_PREVIOUS } Operand;

typedef struct {
    char operation;
    Operand operand;
    uint64_t number; // The operand itself, or the bound of a random one.
} Step;

typedef struct {
    size_t offset, width, step_count;
    Step steps[STEPS_MAX];
} Field;

struct Template {
    char *encoded;
    size_t size, command_count, field_count;
    Field fields[FIELDS_MAX];
};

// SplitMix64: any state is a good seed.
static uint64_t random_below(uint64_t *state, uint64_t bound) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return (uint64_t)(((__uint128_t)(bits ^ (bits >> 31)) * bound) >> 64);
}

// The parsers advance `*at` past what they recognise.

static bool accept_text(const char **at, const char *text) {
    if (strncmp(*at, text, strlen(text)) != 0) return false;
    *at += strlen(text);
    return true;
}

static void expect_text(const char **at, const char *text) {
    if (!accept_text(at, text)) errx(EXIT_FAILURE, "expected '%s' at \"%s\"", text, *at);
}

static uint64_t parse_number(const char **at, uint64_t least, uint64_t most) {
    char *end;
    uint64_t number = strtoull(*at, &end, 10);
    if (!isdigit((unsigned char)**at)) errx(EXIT_FAILURE, "expected a number at \"%s\"", *at);
    if (number < least || number > most) errx(EXIT_FAILURE, "number out of range at \"%s\"", *at);
    *at = end;
    return number;
}

static Step parse_step(const char **at, char operation) {
    // Only a constant divides, so that a zero divisor is caught here.
    if (operation == '/' || operation == '%')
        return (Step){operation, OPERAND_NUMBER, parse_number(at, 1, INT64_MAX)};
    if (accept_text(at, "seq")) return (Step){operation, OPERAND_ORDINAL, 0};
    if (accept_text(at, "prev")) return (Step){operation, OPERAND_PREVIOUS, 0};
    if (!accept_text(at, "rand("))
        return (Step){operation, OPERAND_NUMBER, parse_number(at, 0, INT64_MAX)};
    uint64_t bound = parse_number(at, 1, INT64_MAX);
    expect_text(at, ")");
    return (Step){operation, OPERAND_RANDOM, bound};
}

static void parse_field(Template *template, const char **at, FILE *word) {
    if (template->field_count == FIELDS_MAX) errx(EXIT_FAILURE, "too many fields at \"%s\"", *at);
    Field *field = &template->fields[template->field_count++];
    field->steps[field->step_count++] = parse_step(at, '+');
    while (**at != '\0' && strchr("+*/%", **at)) {
        if (field->step_count == STEPS_MAX) errx(EXIT_FAILURE, "too many operands at \"%s\"", *at);
        char operation = *(*at)++;
        field->steps[field->step_count++] = parse_step(at, operation);
    }
    expect_text(at, ":");
    field->width = parse_number(at, 1, DIGITS_MAX);
    expect_text(at, ">");
    field->offset = (size_t)ftell(word);
    fprintf(word, "%*s", (int)field->width, "");
}

// Random letters, because a run of one letter would flatter whatever compresses it.
static void parse_text(const char **at, FILE *word) {
    uint64_t length = parse_number(at, 0, TEXT_MAX), state = length;
    expect_text(at, ">");
    while (length-- > 0) fputc('a' + (int)random_below(&state, 26), word);
}

static void parse_word(Template *template, const char **at, FILE *out) {
    char *bytes;
    size_t size, first_field = template->field_count;
    FILE *word = check_memory(open_memstream(&bytes, &size));
    while (**at != '\0' && **at != ' ') {
        if (accept_text(at, "<text:")) parse_text(at, word);
        else if (accept_text(at, "<")) parse_field(template, at, word);
        else fputc(*(*at)++, word);
    }
    check_call(fclose(word), "encoding a word");

    fprintf(out, "$%zu\r\n", size);
    for (size_t i = first_field; i < template->field_count; i++)
        template->fields[i].offset += (size_t)ftell(out);
    fwrite(bytes, 1, size, out);
    fputs("\r\n", out);
    free(bytes);
}

static void parse_command(Template *template, const char *command, FILE *out) {
    size_t words = 0;
    for (const char *at = command; *at != '\0'; at++)
        words += *at != ' ' && (at == command || at[-1] == ' ');
    if (words == 0) errx(EXIT_FAILURE, "a command is empty");
    fprintf(out, "*%zu\r\n", words);
    while (words-- > 0) {
        command += strspn(command, " ");
        parse_word(template, &command, out);
    }
}

Template *template_new(char *const commands[], size_t count) {
    Template *template = check_memory(calloc(1, sizeof *template));
    FILE *out = check_memory(open_memstream(&template->encoded, &template->size));
    for (size_t i = 0; i < count; i++) parse_command(template, commands[i], out);
    check_call(fclose(out), "encoding the commands");
    template->command_count = count;
    return template;
}

void template_free(Template *template) {
    free(template->encoded);
    free(template);
}

size_t template_commands(const Template *template) { return template->command_count; }
size_t template_size(const Template *template) { return template->size; }

char *template_copies(const Template *template, size_t repetitions) {
    char *copies = check_memory(calloc(repetitions, template->size));
    for (size_t i = 0; i < repetitions; i++)
        memcpy(copies + i * template->size, template->encoded, template->size);
    return copies;
}

static uint64_t evaluate(const Field *field, Cursor *cursor, uint64_t previous) {
    uint64_t value = 0;
    for (const Step *step = field->steps; step < field->steps + field->step_count; step++) {
        uint64_t operand = step->number;
        if (step->operand == OPERAND_RANDOM) operand = random_below(&cursor->random_state, operand);
        else if (step->operand == OPERAND_ORDINAL) operand = cursor->ordinal;
        else if (step->operand == OPERAND_PREVIOUS) operand = previous;

        if (step->operation == '+') value += operand;
        else if (step->operation == '*') value *= operand;
        else if (step->operation == '/') value /= step->number;
        else value %= step->number;
    }
    return value;
}

// Two digits at a time, since each division waits for the one before.
static void write_digits(char *digits, size_t width, uint64_t value) {
    static const char PAIRS[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    uint64_t rest = value;
    size_t left = width;
    for (; left >= 2; left -= 2, rest /= 100) memcpy(digits + left - 2, PAIRS + rest % 100 * 2, 2);
    if (rest > 9 * left) errx(EXIT_FAILURE, "%ju exceeds %zu digits", (uintmax_t)value, width);
    if (left == 1) digits[0] = (char)('0' + rest);
}

void template_patch(const Template *template, char *copies, size_t repetitions, Cursor *cursor) {
    const Field *end = template->fields + template->field_count;
    for (; repetitions > 0; repetitions--, copies += template->size, cursor->ordinal++) {
        uint64_t value = 0;
        for (const Field *field = template->fields; field < end; field++) {
            value = evaluate(field, cursor, value);
            write_digits(copies + field->offset, field->width, value);
        }
    }
}
