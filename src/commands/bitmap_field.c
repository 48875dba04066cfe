// BITFIELD: integers of any width at any place in a string.
#include "commands/bitmap.h"
#include "commands/handler.h"

#define COMMAND_GROUP "bitmap"

// STEP_OVERFLOW only changes the policy for the steps after it.
typedef enum { STEP_GET, STEP_SET, STEP_INCRBY, STEP_OVERFLOW } StepKind;
typedef enum { OVERFLOW_WRAP, OVERFLOW_SATURATE, OVERFLOW_FAIL } OverflowPolicy;

typedef struct FieldStep {
    StepKind kind;
    OverflowPolicy policy;
    bool is_signed;
    unsigned width;
    uint64_t first;
    int64_t operand;
} FieldStep;

typedef struct FieldSteps {
    VECTOR(FieldStep) list;
    uint64_t written_end; // The end of the last field that a step writes, or 0.
} FieldSteps;

static bool parse_encoding(Call *call, size_t index, FieldStep *step) {
    Slice text = arg(call, index);
    int64_t width;
    step->is_signed = slice_starts_with(text, SLICE("i"));
    if (!(step->is_signed || slice_starts_with(text, SLICE("u"))) ||
        !slice_to_int64(slice_from(text, 1), &width) || width < 1 || width > 63 + step->is_signed)
        return refuse(call, "ERR Invalid bitfield type. Use something like i16 u8. "
                            "Note that u64 is not supported but i64 is.");
    step->width = (unsigned)width;
    return true;
}

static bool parse_policy(Call *call, size_t index, OverflowPolicy *policy) {
    if (arg_is(call, index, "wrap")) *policy = OVERFLOW_WRAP;
    else if (arg_is(call, index, "sat")) *policy = OVERFLOW_SATURATE;
    else if (arg_is(call, index, "fail")) *policy = OVERFLOW_FAIL;
    else return refuse(call, "ERR Invalid OVERFLOW type specified");
    return true;
}

// Reads the step at `*index` and moves past it. The policy in `step` carries over.
static bool parse_step(Call *call, size_t *index, FieldStep *step) {
    size_t at = *index, size = 4;
    if (arg_is(call, at, "get")) step->kind = STEP_GET, size = 3;
    else if (arg_is(call, at, "set")) step->kind = STEP_SET;
    else if (arg_is(call, at, "incrby")) step->kind = STEP_INCRBY;
    else if (arg_is(call, at, "overflow")) step->kind = STEP_OVERFLOW, size = 2;
    else return refuse(call, ERR_SYNTAX);
    *index += size;
    if (*index > call->arg_count) return refuse(call, ERR_SYNTAX);

    if (step->kind == STEP_OVERFLOW) return parse_policy(call, at + 1, &step->policy);
    return parse_encoding(call, at + 1, step) &&
           arg_bit_offset(call, at + 2, step->width, &step->first) &&
           (step->kind == STEP_GET || arg_int64(call, at + 3, &step->operand));
}

static bool parse_steps(Call *call, FieldSteps *steps) {
    FieldStep step = {};
    for (size_t index = 2; index < call->arg_count;) {
        if (!parse_step(call, &index, &step)) return false;
        if (step.kind == STEP_OVERFLOW) continue;
        vector_push(&steps->list, step);
        if (step.kind != STEP_GET)
            steps->written_end = MAX(steps->written_end, step.first + step.width);
    }
    return steps->written_end == 0 || call->flags & CMD_WRITE ||
           refuse(call, "ERR BITFIELD_RO only supports the GET subcommand");
}

// The number that a field holds when it has the low bits of `bits`.
static int64_t field_value(const FieldStep *step, uint64_t bits) {
    unsigned unused = 64 - step->width;
    return step->is_signed ? (int64_t)(bits << unused) >> unused
                           : (int64_t)(bits << unused >> unused);
}

// What a writing step makes of the field. False if it is to fail.
static bool next_value(const FieldStep *step, int64_t old, int64_t *value) {
    __int128 wanted = step->operand;
    if (step->kind == STEP_INCRBY) wanted += old;
    else if (!step->is_signed) wanted = (uint64_t)step->operand; // To Redis, -1 is too large.

    *value = field_value(step, (uint64_t)wanted);
    if (*value == wanted || step->policy == OVERFLOW_WRAP) return true;
    int64_t max = (int64_t)(UINT64_MAX >> (64 - step->width) >> step->is_signed);
    *value = wanted > max ? max : step->is_signed ? -max - 1 : 0;
    return step->policy == OVERFLOW_SATURATE;
}

// Replies the step's result, and returns whether it changed the string.
static bool run_step(Call *call, Key *key, const FieldStep *step) {
    uint64_t bits = bitmap_field(key_as_bitmap(call, key), step->first, step->width);
    int64_t old = field_value(step, bits), value = old;
    if (step->kind != STEP_GET && !next_value(step, old, &value)) {
        reply_null(call);
        return false;
    }
    reply_int(call, step->kind == STEP_SET ? old : value);
    return key_bitmap_write(call, key, step->first, step->width, (uint64_t)old, (uint64_t)value);
}

static void run_steps(Call *call, const FieldSteps *steps) {
    Key *key = steps->written_end ? arg_key(call, 1) : arg_key_to_read(call, 1);
    if (!key_allows(call, key, TYPE_STRING)) return;
    bool changed = key_bitmap_grow(call, key, steps->written_end);
    reply_array(call, steps->list.count);
    VECTOR_EACH (&steps->list, step) changed |= run_step(call, key, step);
    if (changed) key_changed(call, key, NOTIFY_STRING, "setbit");
}

static uint16_t bitfield_key_flags(const Slice *args, size_t count) {
    size_t i = 2;
    while (i < count && (slice_is(args[i], "get") || slice_is(args[i], "overflow")))
        i += slice_is(args[i], "get") ? 3 : 2;
    return i == count ? KEY_READS : KEY_MODIFIES;
}

COMMAND(bitfield, .arity = -2, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_BITMAP,
        .keys = {KEY_AT(1, KEY_MODIFIES | KEY_VARIABLE_FLAGS)}, .key_flags = bitfield_key_flags,
        .since = "3.2.0",
        .syntax = "key [<GET encoding offset|[OVERFLOW <WRAP|SAT|FAIL>] "
                  "<SET encoding offset value|INCRBY encoding offset increment>> ...]",
        .summary = "Reads, sets and adds to integers of any width inside a string.");

static Replied cmd_bitfield(Call *call) {
    FieldSteps steps = {};
    if (parse_steps(call, &steps)) run_steps(call, &steps);
    vector_free(&steps.list);
    return REPLIED;
}

COMMAND_ROW(bitfield_ro, .run = cmd_bitfield, .arity = -2, .flags = CMD_READONLY | CMD_FAST,
            .acl = ACL_BITMAP, .keys = {KEY_AT(1, KEY_READS)}, .since = "6.0.0",
            .syntax = "key [GET encoding offset] ...",
            .summary = "Reads integers of any width inside a string.");
