// The cluster commands, which answer as those of a Redis outside a cluster do. Clients try them to
// find out what kind of server they have reached.
#include "commands/handler.h"

#define COMMAND_GROUP "cluster"

static Replied refuse_cluster(Call *call) {
    return reply_error(call, "ERR This instance has cluster support disabled");
}

#define REFUSED(id, ...)                                     \
    COMMAND_ROW(id, .run = refuse_cluster, .since = "3.0.0", \
                .summary = "Is refused: Ondol has no cluster mode.", __VA_ARGS__)

REFUSED(cluster, .arity = -2, .syntax = "subcommand [arg ...]");
REFUSED(asking, .arity = 1, .flags = CMD_FAST, .acl = ACL_CONNECTION);
REFUSED(readonly, .arity = 1, .flags = CMD_LOADING | CMD_STALE | CMD_FAST, .acl = ACL_CONNECTION);
REFUSED(readwrite, .arity = 1, .flags = CMD_LOADING | CMD_STALE | CMD_FAST, .acl = ACL_CONNECTION);
REFUSED(trimslots, .arity = -5, .flags = CMD_WRITE, .acl = ACL_KEYSPACE | ACL_DANGEROUS,
        .syntax = "RANGES numranges <startslot endslot> ...");
