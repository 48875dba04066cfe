// What a handler knows of heavy commands, which run on a helper thread so that no other client
// waits for them; errand.h has the mechanism.
//
// A row with `may_be_heavy` changes no value in place, and opens only the keys that it names. Its
// handler says how much work lies ahead as soon as it knows:
//
//   if (call_is_heavy(call, set_count(&set))) return REPLIED;
//
// It then returns without having changed anything. What it has replied is dropped, and it is run
// again from the start on a helper, where the keys that it reads are as they were and any other
// is missing. A write ends in call_finish, which brings its result back.
#pragma once
#include "commands/call.h"
#include "commands/notify.h"

// Work is counted in elements that are replied, each of which takes some 30 nanoseconds.
constexpr int WORK_TO_LOOK_UP = 2; // An element in another collection.
constexpr int WORK_TO_SORT = 8;    // Or to put in a new collection.
constexpr int BYTES_PER_WORK = 256;

// Adds to the call's work. True if that is now too much, and the call can be moved to a helper.
[[nodiscard]] bool call_is_heavy(Call *call, size_t work);

// The same for bytes that are to be copied or scanned. Cheap enough to ask of every element.
[[nodiscard]] static inline bool call_is_heavy_with(Call *call, size_t bytes) {
    return UNLIKELY(bytes >= BYTES_PER_WORK) && call_is_heavy(call, bytes / BYTES_PER_WORK);
}

// The same for copying or encoding all of a value.
[[nodiscard]] bool call_is_heavy_value(Call *call, Value value);

// For a search that cannot know its work beforehand: the least that would make the call heavy, or
// a number that nothing reaches. It stops there, and tells call_is_heavy what it has done.
size_t call_work_limit(const Call *call);

// As call_is_heavy, for a write of one key that is made in place when it is light. Its row is
// therefore without `may_be_heavy`, and on a helper it must change a copy.
[[nodiscard]] bool call_is_heavy_edit(Call *call, size_t work);

static inline bool call_is_on_helper(const Call *call) {
    return UNLIKELY(call->session->flags & SESSION_STAND_IN);
}

// What a write has computed and has yet to store.
typedef struct Result {
    Value value;        // Owned. VALUE_NONE deletes the destination.
    size_t destination; // An argument.
    int64_t size;       // The reply.
    uint32_t class;     // A NotifyClass.
    const char *event;

    // For other ways to finish than call_store.
    uint32_t db;
    bool replaces;
} Result;

typedef Replied Finish(Call *call, const Result *result);

// Ends a handler with `finish`, which takes over the value and replies. It runs on the worker with
// all the keys locked, and those that the call has read are still as it saw them.
Replied call_finish(Call *call, Finish *finish, Result result);

// The usual way to finish: overwrites or deletes the destination, and replies the size.
Replied call_store(Call *call, Result result);

// For CMD_ROAMS: gives up the previous partition and waits for this one. On a helper it leaves the
// gate meanwhile, so the database is to be looked up again. The end comes before any long step.
void call_roam_to(Call *call, uint32_t partition);
void call_end_roaming(Call *call);
