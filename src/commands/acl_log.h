// What ACL LOG shows: the latest denials and failed logins, with repeats counted together.
//
// Threads: Anyone inside the gate may add to it. The rest needs the exclusive gate.
#pragma once
#include "commands/acl_selector.h"
#include "commands/call.h"

typedef struct AclLog AclLog;

// Appends the session's line of CLIENT LIST.
typedef void DescribeClient(const Session *session, Buffer *out);

AclLog *acl_log_new(DescribeClient *describe_client);
void acl_log_free(AclLog *log);

typedef struct AclEvent {
    DenialKind kind;
    const char *context; // "toplevel", "multi" or "lua".
    Slice object, user_name;
} AclEvent;

// Also counts it for INFO.
void acl_log_add(AclLog *log, const Call *call, AclEvent event);
void acl_log_clear(AclLog *log);
Replied acl_log_reply(AclLog *log, Call *call, size_t count_max); // Newest first.
