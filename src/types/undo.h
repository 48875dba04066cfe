// Taking back the changes to a value, at a cost that follows the changes.
//
// A value that may have to be brought back is lent to whoever changes it. Each function that
// changes a value first asks undo_of whether it is on loan, and if so records a step that reverses
// the change. Where there is no such step, undo_copy ends the loan: a copy takes the value's place
// in the Undo, and the steps so far apply to that.
//
// Threads: Each has its own lender, if any.
#pragma once
#include "types/type.h"

typedef struct UndoStep UndoStep;
typedef void UndoApply(Value *value, const UndoStep *step);

struct UndoStep {
    UndoApply *apply;
    // What these mean is between whoever records the step and `apply`.
    int64_t numbers[3];
    Slice texts[2]; // Copied.
};

// A zeroed one has no steps.
typedef struct Undo {
    Value *lent; // Where the value is, as of the last undo_of. Null once the loan has ended.
    Value value; // After the loan: the value that the steps start from.
    Buffer steps;
} Undo;

// Whoever has lent values out. `find` answers undo_of, and undo_copy adds to `copied_bytes`.
typedef struct UndoLender {
    Undo *(*find)(struct UndoLender *lender, const void *address);
    size_t copied_bytes;
} UndoLender;

extern thread_local UndoLender *undo_lender;

// All that a change costs while nothing is lent.
static inline bool undo_is_on() { return UNLIKELY(undo_lender != nullptr); }

// `address` is that of the value's handle, or its root if that never moves. Null if it is not lent.
static inline Undo *undo_of(const void *address) {
    return undo_is_on() ? undo_lender->find(undo_lender, address) : nullptr;
}

void undo_record(Undo *undo, UndoStep step); // Null is allowed.
void undo_end_loan(Undo *undo);

// Comes before a change that no step can reverse. Null is allowed.
static inline void undo_copy(Undo *undo) {
    if (UNLIKELY(undo)) undo_end_loan(undo);
}

// Before `count` elements are removed: gives `undo` back, or null if a copy was cheaper than steps.
Undo *undo_for_removing(Undo *undo, size_t count);

// Applies the steps to `value`, the last first. The thread has no lender.
void undo_apply(Undo *undo);
