// Who a session is, and whether it may make a request.
//
// Only a session with SESSION_SCREENED is checked. The first check takes the flag from one whose
// user may do anything, and mail gives it back, so whoever changes a user posts to its sessions.
//
// Threads: The users change under the exclusive gate, and may be read inside the gate.
#pragma once
#include "commands/acl_log.h"
#include "commands/acl_user.h"

typedef struct Acl {
    Table users;        // From name to User.
    User *default_user; // Always the same one.
    // The default user is on and needs no password; it needs none. Both may be read anywhere.
    _Atomic bool is_open, has_no_password;
    AclLog *log;
} Acl;

Acl *acl_new(DescribeClient *describe_client); // With a default user who is allowed nothing yet.
void acl_free(Acl *acl);
void acl_free_users(Table *users); // Releases those of such a table, and empties it.

User *acl_find_user(const Acl *acl, Slice name); // Null if there is none such.
void acl_note_change(Acl *acl);                  // Follows any change to the default user.

// Makes the session the default user's, as a new connection is. Also outside the gate.
void acl_start_session(const Acl *acl, Session *session);

// For the session's own thread, also outside the gate.
static inline bool acl_needs_login(const Acl *acl, const Session *session) {
    return UNLIKELY(!session->is_logged_in) && session->user && !acl->is_open;
}

[[nodiscard]] bool acl_log_in(Call *call, Slice name, Slice password); // Or sends the error.

// Logs in whom a verified certificate names, or else notes the failure in the log.
void acl_log_in_certified(Call *call, Slice name);

// How a request has come to be run, which decides the wording of a refusal.
typedef enum { ACL_DIRECT, ACL_QUEUED, ACL_SCRIPTED } AclOrigin;

// For a request that satisfies its arity and has opened no key yet. False after sending the error.
[[nodiscard]] bool acl_admits(Call *call, AclOrigin origin);

// Whether `user` may make the call's request. If not, `reason` gets a sentence that says why.
bool acl_would_allow(const User *user, const Call *call, Buffer *reason);

// For a command that reads keys which its arguments do not name, as SORT does with BY.
bool acl_may_read_any_key(const Call *call);
