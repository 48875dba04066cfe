// What a batch of commands did, as commands that do the same whenever and wherever they are
// replayed. This is the journal's only input, and so that of the log and of replicas.
//
// Threads:    One executor's own. It is flushed before the batch's locks are released, so for any
//             key the journal's order is the order of events.
// Invariants: 1. A unit is one command, transaction or script. One with several effects is wrapped
//                in MULTI and EXEC.
//             2. The bytes start in `first_db`, and SELECT any other themselves.
#pragma once
#include <stdint.h>

#include "base/buffer.h"

typedef struct EffectSink {
    void *context;
    // Null while nothing is journalled.
    void (*append)(void *context, uint32_t first_db, uint32_t last_db, Slice bytes);
} EffectSink;

typedef struct Effects {
    Buffer bytes;
    uint32_t first_db, last_db, unit_db;
    size_t unit_start, unit_effects;
} Effects;

// Starts an effect of `arg_count` arguments, each of which is then given to effects_arg.
void effects_begin(Effects *effects, uint32_t db, size_t arg_count);
void effects_arg(Effects *effects, Slice arg);
void effects_add(Effects *effects, uint32_t db, const Slice *args, size_t count);

void effects_end_unit(Effects *effects);
void effects_drop_unit(Effects *effects); // As if the open one had had no effects.
void effects_flush(Effects *effects, const EffectSink *sink);
void effects_flush_ended(Effects *effects, const EffectSink *sink); // Keeps the open unit.
