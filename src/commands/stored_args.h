// A copy of arguments that outlives the input they came in, for commands that run later.
// A zeroed one is empty.
#pragma once
#include "base/words.h"

typedef struct StoredArgs {
    Buffer bytes;
    Slices args; // Their `data` means nothing until stored_args_seal.
} StoredArgs;

static inline void stored_args_add(StoredArgs *stored, const Slice *args, size_t count) {
    for (size_t i = 0; i < count; i++) {
        buffer_append(&stored->bytes, args[i]);
        vector_push(&stored->args, (Slice){.size = args[i].size});
    }
}

// Returns all the arguments, which last until the next change.
static inline const Slice *stored_args_seal(StoredArgs *stored) {
    const char *data = stored->bytes.data;
    VECTOR_EACH (&stored->args, arg) {
        arg->data = data;
        data += arg->size;
    }
    return stored->args.items;
}

static inline void stored_args_clear(StoredArgs *stored) {
    buffer_clear(&stored->bytes);
    vector_clear(&stored->args);
}

static inline void stored_args_free(StoredArgs *stored) {
    buffer_free(&stored->bytes);
    vector_free(&stored->args);
}
