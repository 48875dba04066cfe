// Where users come from: `requirepass`, a configuration's `user` lines, and the ACL file.
// No message from here quotes a rule, since that could be a password or a part of one.
//
// Threads: At start-up, or under the exclusive gate.
#pragma once
#include "base/words.h"
#include "commands/acl.h"

struct Server;

// Keeps the words after `user` in a configuration, for acl_config_start.
bool acl_declare_user(const Slice *words, size_t count, Buffer *error);

// Gives the engine its users.
[[nodiscard]] bool acl_config_start(Engine *engine, Buffer *error);

// Appends the `user` lines that a rewritten configuration needs. None if there is an ACL file.
void acl_write_config_lines(const struct Server *server, Buffer *out);

bool acl_has_file();
[[nodiscard]] bool acl_save_file(const Acl *acl, Buffer *error);

// Replaces all users, or none. The caller then reviews the sessions.
[[nodiscard]] bool acl_load_file(Engine *engine, Buffer *error);

// Why a user cannot have that name, or null.
const char *acl_name_fault(Slice name);

typedef VECTOR(const User *) Users;
Users acl_sorted_users(const Acl *acl);
