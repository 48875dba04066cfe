#include "commands/effects.h"

#include "base/check.h"
#include "resp/writer.h"

static void select_db(Effects *effects, uint32_t db) {
    if (effects->bytes.size == 0) {
        effects->first_db = db;
    } else if (UNLIKELY(db != effects->last_db)) {
        Digits digits;
        Slice select[] = {SLICE("SELECT"), slice_from_int64(&digits, db)};
        resp_request(&effects->bytes, select, COUNT_OF(select));
    }
    effects->last_db = db;
}

void effects_begin(Effects *effects, uint32_t db, size_t arg_count) {
    select_db(effects, db);
    if (effects->unit_effects++ == 0) {
        effects->unit_start = effects->bytes.size;
        effects->unit_db = db;
    }
    resp_array((RespWriter){.buffer = &effects->bytes}, arg_count);
}

void effects_arg(Effects *effects, Slice arg) {
    resp_bulk((RespWriter){.buffer = &effects->bytes}, arg);
}

void effects_add(Effects *effects, uint32_t db, const Slice *args, size_t count) {
    effects_begin(effects, db, count);
    for (size_t i = 0; i < count; i++) effects_arg(effects, args[i]);
}

void effects_end_unit(Effects *effects) {
    if (UNLIKELY(effects->unit_effects > 1)) {
        buffer_insert(&effects->bytes, effects->unit_start, SLICE("*1\r\n$5\r\nMULTI\r\n"));
        buffer_append(&effects->bytes, SLICE("*1\r\n$4\r\nEXEC\r\n"));
    }
    effects->unit_effects = 0;
}

// A SELECT that was written for the unit stays, and leads nowhere.
void effects_drop_unit(Effects *effects) {
    if (effects->unit_effects == 0) return;
    effects->bytes.size = effects->unit_start;
    effects->last_db = effects->unit_db;
    effects->unit_effects = 0;
}

void effects_flush(Effects *effects, const EffectSink *sink) {
    ASSERT(effects->unit_effects == 0);
    if (effects->bytes.size == 0) return;
    if (sink->append)
        sink->append(sink->context, effects->first_db, effects->last_db,
                     buffer_slice(&effects->bytes));
    buffer_clear(&effects->bytes);
}

void effects_flush_ended(Effects *effects, const EffectSink *sink) {
    if (effects->unit_effects == 0) effects_flush(effects, sink);
    if (effects->unit_effects == 0 || effects->unit_start == 0) return;
    Slice ended = slice_prefix(buffer_slice(&effects->bytes), effects->unit_start);
    if (sink->append) sink->append(sink->context, effects->first_db, effects->unit_db, ended);
    buffer_drop(&effects->bytes, ended.size);
    effects->first_db = effects->unit_db;
    effects->unit_start = 0;
}
