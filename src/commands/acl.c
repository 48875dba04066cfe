#include "commands/acl.h"

#include "commands/handler.h"
#include "containers/name_map.h"

Acl *acl_new(DescribeClient *describe_client) {
    Acl *acl = mem_zalloc(sizeof *acl);
    acl->default_user = user_new(SLICE("default"));
    name_map_put(&acl->users, acl->default_user->name, acl->default_user);
    acl->log = acl_log_new(describe_client);
    return acl;
}

void acl_free_users(Table *users) {
    Entry entry;
    for (TableWalk walk = table_walk(users); table_next(&walk, &entry);)
        user_release(entry.value.root);
    table_free(users, nullptr);
}

void acl_free(Acl *acl) {
    if (!acl) return;
    acl_free_users(&acl->users);
    acl_log_free(acl->log);
    mem_free(acl);
}

User *acl_find_user(const Acl *acl, Slice name) { return name_map_get(&acl->users, name); }

void acl_note_change(Acl *acl) {
    const UserRules *rules = &acl->default_user->rules;
    acl->has_no_password = rules->needs_no_password;
    acl->is_open = rules->needs_no_password && rules->is_on;
}

static void become(Session *session, User *user, bool is_logged_in) {
    user_retain(user);
    user_release(session->user);
    session->user = user;
    session->is_logged_in = is_logged_in;
    session->flags |= SESSION_SCREENED;
}

void acl_start_session(const Acl *acl, Session *session) {
    become(session, acl->default_user, acl->is_open);
}

static Acl *acl_of(const Call *call) { return call->executor->engine->acl; }

static void note_denial(const Call *call, AclOrigin origin, DenialKind kind, Slice object,
                        Slice user_name) {
    bool in_multi = call->session->flags & SESSION_IN_MULTI;
    const char *context = origin == ACL_SCRIPTED ? "lua" : in_multi ? "multi" : "toplevel";
    acl_log_add(acl_of(call)->log, call, (AclEvent){kind, context, object, user_name});
}

bool acl_log_in(Call *call, Slice name, Slice password) {
    if (!call->session->user) return true;
    User *user = acl_find_user(acl_of(call), name);
    if (user_accepts_password(user, password)) {
        become(call->session, user, true);
        return true;
    }
    note_denial(call, ACL_DIRECT, DENIED_AUTH, arg(call, 0), name);
    return refuse(call, "WRONGPASS invalid username-password pair or user is disabled.");
}

void acl_log_in_certified(Call *call, Slice name) {
    User *user = acl_find_user(acl_of(call), name);
    if (user && user->rules.is_on) become(call->session, user, true);
    else note_denial(call, ACL_DIRECT, DENIED_TLS_CERT, SLICE(""), name);
}

// With the keys that were planned for the call or, if none were, those that it puts in `found`.
static AclRequest request_of(const Call *call, KeyRefs *found) {
    AclRequest request = {call->command, call->args, call->arg_count, call->keys, call->keys_end};
    if (call->keys) return request;
    command_find_keys(call->command, call->args, call->arg_count, found);
    if (found->count == 0) return request;
    request.keys = found->items;
    request.keys_end = found->items + found->count;
    return request;
}

static bool allows(const User *user, const Call *call, Denial *denial) {
    KeyRefs found = {};
    AclRequest request = request_of(call, &found);
    bool is_allowed = user_allows(user, &request, denial);
    if (UNLIKELY(found.items)) vector_free(&found);
    return is_allowed;
}

static Slice denied_object(const Call *call, Denial denial) {
    return denial.kind == DENIED_COMMAND ? call->command->full_name : arg(call, denial.index);
}

static void explain(const User *user, const Call *call, Denial denial, bool names_object,
                    Buffer *out) {
    const char *noun = denial.kind == DENIED_KEY ? "key" : "channel";
    Slice object = denied_object(call, denial);
    if (denial.kind == DENIED_COMMAND)
        buffer_printf(out, "User %s has no permissions to run the '%s' command", user->name.data,
                      object.data);
    else if (names_object)
        buffer_printf(out, "User %s has no permissions to access the '%.*s' %s", user->name.data,
                      SLICE_PRINT(object), noun);
    else buffer_printf(out, "No permissions to access a %s", noun);
}

static void explain_change(DenialKind kind, Buffer *out) {
    static const char *const lacks[] = {[DENIED_COMMAND] = "execute the command or subcommand",
                                        [DENIED_KEY] = "touch the specified keys",
                                        [DENIED_CHANNEL] =
                                            "access one of the channels used as arguments"};
    buffer_printf(out,
                  "ACLs rules changed between the moment the transaction was accumulated and the "
                  "EXEC call. This command is no longer allowed for the following reason: no "
                  "permission to %s",
                  lacks[kind]);
}

static NOINLINE bool refuse_denied(Call *call, AclOrigin origin, Denial denial) {
    const User *user = call->session->user;
    note_denial(call, origin, denial.kind, denied_object(call, denial), user->name);
    Buffer text = {};
    buffer_printf(&text, origin == ACL_SCRIPTED ? "ERR ACL failure in script: " : "NOPERM ");
    if (origin == ACL_QUEUED) explain_change(denial.kind, &text);
    else explain(user, call, denial, false, &text);
    reply_error(call, buffer_text(&text));
    buffer_free(&text);
    return false;
}

FLATTEN NOINLINE bool acl_admits(Call *call, AclOrigin origin) {
    Session *session = call->session;
    const User *user = session->user;
    if (!user) return true;
    if (acl_needs_login(acl_of(call), session))
        return call->flags & CMD_NO_AUTH || refuse(call, "NOAUTH Authentication required.");
    if (user->rules.is_unrestricted) {
        // A blocked command runs again on any thread, and the flags are for the session's own.
        if (session->is_logged_in && !call->waiter) session->flags &= ~SESSION_SCREENED;
        return true;
    }
    Denial denial;
    return allows(user, call, &denial) || refuse_denied(call, origin, denial);
}

bool acl_would_allow(const User *user, const Call *call, Buffer *reason) {
    Denial denial;
    if (!user || allows(user, call, &denial)) return true;
    explain(user, call, denial, true, reason);
    return false;
}

bool acl_may_read_any_key(const Call *call) {
    const User *user = call->session->user;
    if (!user || user->rules.is_unrestricted) return true;
    Call unplanned = {.command = call->command, .args = call->args, .arg_count = call->arg_count};
    KeyRefs found = {};
    AclRequest request = request_of(&unplanned, &found);
    bool may = false;
    VECTOR_EACH (&user->rules.selectors, selector)
        may |= selector_reads_any_key(selector) && selector_allows(selector, &request, &(Denial){});
    vector_free(&found);
    return may;
}
