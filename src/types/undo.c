// Each step is stored after its texts, so that they can be read from the end.
#include "types/undo.h"

#include "base/check.h"

thread_local UndoLender *undo_lender;

void undo_record(Undo *undo, UndoStep step) {
    if (!undo || !undo->lent) return;
    for (size_t i = 0; i < COUNT_OF(step.texts); i++)
        if (step.texts[i].size) buffer_append(&undo->steps, step.texts[i]);
    buffer_append(&undo->steps, (Slice){(const char *)&step, sizeof step});
}

void undo_end_loan(Undo *undo) {
    Value value = *undo->lent;
    undo->lent = nullptr;
    undo->value = value.root ? value_type(value)->copy(value) : value;
    if (value.root) undo_lender->copied_bytes += value_memory(value);
}

Undo *undo_for_removing(Undo *undo, size_t count) {
    constexpr size_t FEW = 16;
    constexpr size_t ELEMENTS_COPIED_PER_STEP = 8;
    if (!undo || count <= FEW) return undo;
    if (count * ELEMENTS_COPIED_PER_STEP < value_type(*undo->lent)->count(*undo->lent)) return undo;
    undo_copy(undo);
    return nullptr;
}

void undo_apply(Undo *undo) {
    ASSERT(!undo_is_on());
    Buffer *steps = &undo->steps;
    while (steps->size > 0) {
        UndoStep step;
        steps->size -= sizeof step;
        memcpy(&step, steps->data + steps->size, sizeof step);
        for (size_t i = COUNT_OF(step.texts); i-- > 0;) {
            steps->size -= step.texts[i].size;
            step.texts[i].data = steps->data + steps->size;
        }
        step.apply(&undo->value, &step);
    }
}
