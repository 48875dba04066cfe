// Keys, as a handler reads and changes them: open one, look at or change its handle, and after a
// change call key_changed. A helper that returns false has already sent the error.
//
// Ownership:  The Call owns one handle for each distinct key, until the handler returns. Bytes of a
//             string are borrowed until that value is replaced, or until key_changed on any key;
//             opening the key again renews them. Objects stay where they are.
// Invariants: 1. An expired key opens as a missing one.
//             2. Opening a key moves nothing, so it ends no borrow.
//             3. An empty collection is a missing key, also one that was created and never filled.
#pragma once
#include "commands/call.h"
#include "commands/notify.h"
#include "types/bitmap.h"
#include "types/string.h"

// The key that an argument names, in the session's database. The row must name that argument.
Key *arg_key(Call *call, size_t index);

// The same where a command that writes reads a key, which then counts as a hit or a miss.
Key *arg_key_to_read(Call *call, size_t index);

// Any key whose name is locked. `name` must last until the handler returns, or until keys_close.
Key *key_open(Call *call, uint32_t db, Slice name);

// True if the key is missing or has this type.
[[nodiscard]] bool key_allows(Call *call, const Key *key, TypeId type);

// Gives the handle of the key's object, to be cast to that type's one-word struct; null if the key
// is missing. Whatever the type does to its root is kept.
[[nodiscard]] bool key_object(Call *call, Key *key, TypeId type, void **handle);

// For a missing key this makes an object with a null root: an empty collection, or one for the
// caller to fill in.
[[nodiscard]] bool key_object_or_create(Call *call, Key *key, TypeId type, void **handle);

// The bytes of a string, which are empty if the key is missing.
[[nodiscard]] bool key_string(Call *call, Key *key, Slice *bytes);

// The same without expanding a compressed string, for whoever needs only its size or a part of it.
[[nodiscard]] bool key_bitmap(Call *call, Key *key, Bitmap *bitmap);

// Makes a string, or a missing key, at least `size` bytes long by adding zeros, and returns its
// bytes for writing. They last until key_changed, and short ones use the executor's scratch.
char *key_string_edit(Call *call, Key *key, size_t size);

// The same for a caller that writes only `count` bytes from `offset` on, which is quicker to undo.
char *key_string_edit_part(Call *call, Key *key, size_t offset, size_t count);

// Whether there is the memory to have a string uncompressed, and at least `size` bytes long.
[[nodiscard]] bool key_may_expand(Call *call, Key *key, size_t size);

Slice key_as_string(Call *call, Key *key); // As key_string, for a caller that cannot be refused.

// These give the key a value, which the store then owns, and dispose of the old one. Updating keeps
// the deadline, as INCR does. Overwriting drops it and is notified as such, as with SET.
void key_update(Call *call, Key *key, Value value);
void key_overwrite(Call *call, Key *key, Value value);

void key_delete(Call *call, Key *key);
Value key_take(Call *call, Key *key); // Deletes the key. The caller gives its value to another.

// Of a key that exists; NEVER for none. It `is_relative` if it was given as a time to live.
void key_set_deadline(Key *key, int64_t deadline_ms, bool is_relative);

// The one point that every write passes. It stores the handle, tells watchers and blocked clients,
// has the command journalled, and notifies `event` unless that is null. A collection left empty is
// deleted, and "del" is notified too.
void key_changed(Call *call, Key *key, NotifyClass class, const char *event);

// The same for a change that is no part of the command itself, such as an expiry that it came upon.
// That may be in a read, so it is preceded by store_will_change, and has call_journal_aside.
void key_changed_aside(Call *call, Key *key, NotifyClass class, const char *event);

// A further notification, such as the "expire" of SET with EX.
static inline void key_notify(Call *call, const Key *key, NotifyClass class, const char *event) {
    notify_key_event(call->executor, class, event, key->db, key->name);
}

// Ends every handle. It follows each handler; one that opens keys without limit may call it itself.
void keys_close(Call *call);
