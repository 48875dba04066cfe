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

REFUSED(asking, .arity = 1, .flags = CMD_FAST, .acl = ACL_CONNECTION);
REFUSED(readonly, .arity = 1, .flags = CMD_LOADING | CMD_STALE | CMD_FAST, .acl = ACL_CONNECTION);
REFUSED(readwrite, .arity = 1, .flags = CMD_LOADING | CMD_STALE | CMD_FAST, .acl = ACL_CONNECTION);
REFUSED(trimslots, .arity = -5, .flags = CMD_WRITE, .acl = ACL_KEYSPACE | ACL_DANGEROUS,
        .syntax = "RANGES numranges <startslot endslot> ...");

// Each subcommand has its row, so that ACL rules may name it and categories cover it.
CONTAINER(cluster, .since = "3.0.0", .summary = "Commands about a cluster, which are all refused.");

#define REFUSED_SUBCOMMAND(id, its_arity, its_flags, its_tips)                    \
    REFUSED(cluster_##id, .parent = "cluster", .name = #id, .arity = (its_arity), \
            .flags = (its_flags), .tips = (its_tips),                             \
            .syntax = (its_arity) == 2 ? nullptr : "[arg ...]")
#define VARIES "nondeterministic_output"

enum { SHOWS = CMD_LOADING | CMD_STALE, CHANGES = CMD_ADMIN | CMD_NO_ASYNC_LOADING | CMD_STALE };

REFUSED_SUBCOMMAND(addslots, -3, CHANGES, nullptr);
REFUSED_SUBCOMMAND(addslotsrange, -4, CHANGES, nullptr);
REFUSED_SUBCOMMAND(bumpepoch, 2, CHANGES, VARIES);
REFUSED_SUBCOMMAND(count_failure_reports, 3, SHOWS | CMD_ADMIN, VARIES);
REFUSED_SUBCOMMAND(countkeysinslot, 3, CMD_STALE, nullptr);
REFUSED_SUBCOMMAND(delslots, -3, CHANGES, nullptr);
REFUSED_SUBCOMMAND(delslotsrange, -4, CHANGES, nullptr);
REFUSED_SUBCOMMAND(failover, -2, CHANGES, nullptr);
REFUSED_SUBCOMMAND(flushslots, 2, CHANGES, nullptr);
REFUSED_SUBCOMMAND(forget, 3, CHANGES, nullptr);
REFUSED_SUBCOMMAND(getkeysinslot, 4, CMD_STALE, VARIES);
REFUSED_SUBCOMMAND(help, 2, SHOWS, nullptr);
REFUSED_SUBCOMMAND(info, 2, SHOWS, VARIES);
REFUSED_SUBCOMMAND(keyslot, 3, SHOWS, nullptr);
REFUSED_SUBCOMMAND(links, 2, SHOWS, VARIES);
REFUSED_SUBCOMMAND(meet, -4, CHANGES, nullptr);
REFUSED_SUBCOMMAND(migration, -4, CHANGES, nullptr);
REFUSED_SUBCOMMAND(myid, 2, SHOWS, nullptr);
REFUSED_SUBCOMMAND(myshardid, 2, SHOWS, VARIES);
REFUSED_SUBCOMMAND(nodes, 2, SHOWS, VARIES);
REFUSED_SUBCOMMAND(replicas, 3, SHOWS | CMD_ADMIN, VARIES);
REFUSED_SUBCOMMAND(replicate, 3, CHANGES, nullptr);
REFUSED_SUBCOMMAND(reset, -2, CMD_ADMIN | CMD_NOSCRIPT | CMD_STALE, nullptr);
REFUSED_SUBCOMMAND(saveconfig, 2, CHANGES, nullptr);
REFUSED_SUBCOMMAND(set_config_epoch, 3, CHANGES, nullptr);
REFUSED_SUBCOMMAND(setslot, -4, CHANGES, nullptr);
REFUSED_SUBCOMMAND(shards, 2, SHOWS, VARIES);
REFUSED_SUBCOMMAND(slaves, 3, SHOWS | CMD_ADMIN, VARIES);
REFUSED_SUBCOMMAND(slot_stats, -4, SHOWS, VARIES " request_policy:all_shards");
REFUSED_SUBCOMMAND(slots, 2, SHOWS, VARIES);
REFUSED_SUBCOMMAND(syncslots, -3, CHANGES, VARIES);
