// The settings of Redis and Valkey that have no meaning here. They are checked for their kind, kept
// and reported back, so that existing configurations and tools go on working. Where ignoring a
// value would mislead, only the default is accepted.
#include "base/setting.h"

// The variable is named after the line, which takes a second expansion.
#define NUMBERED_SETTING(line, ...) \
    SETTING(line_##line, .min = INT64_MIN, .max = INT64_MAX, __VA_ARGS__)
#define UNUSED_SETTING(line, ...) NUMBERED_SETTING(line, __VA_ARGS__)

// After the name may come an `.alias`.
#define INERT(reason, kind_name, default_value, ...)                      \
    UNUSED_SETTING(__LINE__, .flags = SETTING_INERT, .summary = (reason), \
                   .kind = SETTING_##kind_name, .initial = (default_value), .name = __VA_ARGS__)
#define PINNED(reason, kind_name, default_value, ...)                                      \
    UNUSED_SETTING(__LINE__, .flags = SETTING_INERT | SETTING_PINNED, .summary = (reason), \
                   .kind = SETTING_##kind_name, .initial = (default_value), .name = __VA_ARGS__)

static const char no_cluster[] = "Ondol has no cluster mode.";
INERT(no_cluster, BOOL, "yes", "cluster-allow-pubsubshard-when-down");
INERT(no_cluster, BOOL, "no", "cluster-allow-reads-when-down");
INERT(no_cluster, BOOL, "yes", "cluster-allow-replica-migration");
INERT(no_cluster, INTEGER, "0", "cluster-announce-bus-port");
INERT(no_cluster, TEXT, "", "cluster-announce-client-ipv4");
INERT(no_cluster, TEXT, "", "cluster-announce-client-ipv6");
INERT(no_cluster, INTEGER, "0", "cluster-announce-client-port");
INERT(no_cluster, INTEGER, "0", "cluster-announce-client-tls-port");
INERT(no_cluster, TEXT, "", "cluster-announce-hostname");
INERT(no_cluster, TEXT, "", "cluster-announce-human-nodename");
INERT(no_cluster, TEXT, "", "cluster-announce-ip");
INERT(no_cluster, INTEGER, "0", "cluster-announce-port");
INERT(no_cluster, INTEGER, "0", "cluster-announce-tls-port");
INERT(no_cluster, INTEGER, "60", "cluster-blacklist-ttl");
INERT(no_cluster, INTEGER, "0", "cluster-compatibility-sample-ratio");
INERT(no_cluster, TEXT, "nodes.conf", "cluster-config-file");
INERT(no_cluster, TEXT, "sync", "cluster-config-save-behavior");
INERT(no_cluster, INTEGER, "1", "cluster-databases");
INERT(no_cluster, BYTES, "0", "cluster-link-sendbuf-limit");
INERT(no_cluster, INTEGER, "5000", "cluster-manual-failover-timeout");
INERT(no_cluster, INTEGER, "1", "cluster-migration-barrier");
INERT(no_cluster, INTEGER, "15000", "cluster-node-timeout");
INERT(no_cluster, INTEGER, "0", "cluster-port");
INERT(no_cluster, TEXT, "ip", "cluster-preferred-endpoint-type");
INERT(no_cluster, BOOL, "no", "cluster-replica-no-failover", .alias = "cluster-slave-no-failover");
INERT(no_cluster, INTEGER, "10", "cluster-replica-validity-factor",
      .alias = "cluster-slave-validity-factor");
INERT(no_cluster, BOOL, "yes", "cluster-require-full-coverage");
INERT(no_cluster, BYTES, "1048576", "cluster-slot-migration-handoff-max-lag-bytes");
INERT(no_cluster, INTEGER, "1000", "cluster-slot-migration-log-max-len");
INERT(no_cluster, INTEGER, "10000", "cluster-slot-migration-write-pause-timeout");
INERT(no_cluster, WORDS, "no", "cluster-slot-stats-enabled");
INERT(no_cluster, TEXT, "0", "slot-migration-max-failover-repl-bytes");
INERT(no_cluster, TEXT, "", "availability-zone");

static const char no_type[] = "Ondol has no arrays or vector sets.";
INERT(no_type, INTEGER, "4096", "array-slice-size");
INERT(no_type, INTEGER, "10", "array-sparse-kmax");
INERT(no_type, INTEGER, "5", "array-sparse-kmin");
INERT(no_type, BOOL, "no", "vset-force-single-threaded-execution");

static const char frees_lazily[] = "Large values are always freed in the background.";
INERT(frees_lazily, BOOL, "no", "lazyfree-lazy-eviction");
INERT(frees_lazily, BOOL, "no", "lazyfree-lazy-expire");
INERT(frees_lazily, BOOL, "no", "lazyfree-lazy-server-del");
INERT(frees_lazily, BOOL, "no", "lazyfree-lazy-user-del");
INERT(frees_lazily, BOOL, "no", "lazyfree-lazy-user-flush");
INERT(frees_lazily, BOOL, "no", "replica-lazy-flush", .alias = "slave-lazy-flush");

static const char has_workers[] =
    "Ondol has workers of its own (see `threads`), and leaves their placement to the system.";
INERT(has_workers, INTEGER, "1", "io-threads");
INERT(has_workers, BOOL, "no", "io-threads-do-reads");
INERT(has_workers, TEXT, "", "server-cpulist", .alias = "server_cpulist");
INERT(has_workers, TEXT, "", "bio-cpulist", .alias = "bio_cpulist");
INERT(has_workers, TEXT, "", "aof-rewrite-cpulist", .alias = "aof_rewrite_cpulist");
INERT(has_workers, TEXT, "", "bgsave-cpulist", .alias = "bgsave_cpulist");
INERT(has_workers, INTEGER, "16", "lookahead");
INERT(has_workers, INTEGER, "16", "prefetch-batch-max-size");
INERT(has_workers, INTEGER, "10", "max-new-connections-per-cycle");
INERT(has_workers, INTEGER, "1", "max-new-tls-connections-per-cycle");

static const char paces_itself[] = "Background work paces itself.";
INERT(paces_itself, INTEGER, "10", "hz");
INERT(paces_itself, BOOL, "yes", "dynamic-hz");
INERT(paces_itself, BOOL, "yes", "activerehashing");
INERT(paces_itself, BOOL, "no", "activedefrag");
INERT(paces_itself, INTEGER, "1", "active-expire-effort");
INERT(paces_itself, BOOL, "yes", "jemalloc-bg-thread");
INERT(paces_itself, INTEGER, "25", "active-defrag-cycle-max");
INERT(paces_itself, INTEGER, "1", "active-defrag-cycle-min");
INERT(paces_itself, INTEGER, "500", "active-defrag-cycle-us");
INERT(paces_itself, BYTES, "104857600", "active-defrag-ignore-bytes");
INERT(paces_itself, INTEGER, "1000", "active-defrag-max-scan-fields");
INERT(paces_itself, INTEGER, "10", "active-defrag-threshold-lower");
INERT(paces_itself, INTEGER, "100", "active-defrag-threshold-upper");

static const char fixed_files[] = "Files are always written and checked in one way.";
INERT(fixed_files, BOOL, "yes", "rdbchecksum");
INERT(fixed_files, BOOL, "no", "rdb-del-sync-files");
INERT(fixed_files, BOOL, "yes", "rdb-save-incremental-fsync");
INERT(fixed_files, TEXT, "strict", "rdb-version-check");
INERT(fixed_files, BOOL, "yes", "aof-rewrite-incremental-fsync");
INERT(fixed_files, BOOL, "yes", "aof-use-rdb-preamble");
INERT(fixed_files, BOOL, "no", "aof-timestamp-enabled");
INERT(fixed_files, BOOL, "yes", "aof-load-truncated");
INERT(fixed_files, BYTES, "0", "aof-load-corrupt-tail-max-size");
INERT(fixed_files, BOOL, "no", "no-appendfsync-on-rewrite");
INERT(fixed_files, TEXT, "no", "sanitize-dump-payload");

static const char one_sync[] = "Replication works in one way.";
INERT(one_sync, BOOL, "yes", "repl-diskless-sync");
INERT(one_sync, INTEGER, "5", "repl-diskless-sync-delay");
INERT(one_sync, INTEGER, "0", "repl-diskless-sync-max-replicas");
INERT(one_sync, TEXT, "disabled", "repl-diskless-load");
INERT(one_sync, BOOL, "no", "repl-disable-tcp-nodelay");
INERT(one_sync, BYTES, "0", "replica-full-sync-buffer-limit");
INERT(one_sync, BOOL, "no", "replica-ignore-disk-write-errors");
INERT(one_sync, BOOL, "no", "dual-channel-replication-enabled");
INERT(one_sync, TEXT, "ignore", "propagation-error-behavior");
INERT(one_sync, INTEGER, "10", "shutdown-timeout");

static const char plain_process[] =
    "Ondol leaves its title, its priorities and its crashes to the system.";
INERT(plain_process, BOOL, "yes", "set-proc-title");
INERT(plain_process, TEXT, "{title} {listen-addr} {server-mode}", "proc-title-template");
INERT(plain_process, TEXT, "no", "oom-score-adj");
INERT(plain_process, WORDS, "0 200 800", "oom-score-adj-values");
INERT(plain_process, BOOL, "yes", "disable-thp");
INERT(plain_process, BOOL, "yes", "crash-log-enabled");
INERT(plain_process, BOOL, "yes", "crash-memcheck-enabled");

static const char plain_log[] = "The log has one layout, and holds no values.";
INERT(plain_log, BOOL, "no", "always-show-logo");
INERT(plain_log, TEXT, "legacy", "log-format");
INERT(plain_log, TEXT, "legacy", "log-timestamp-format");
INERT(plain_log, BOOL, "no", "hide-user-data-from-log");
INERT(plain_log, WORDS, "", "ignore-warnings");

static const char no_figures[] = "Ondol does not gather these figures.";
INERT(no_figures, BOOL, "no", "key-memory-histograms");
INERT(no_figures, INTEGER, "128", "commandlog-large-reply-max-len");
INERT(no_figures, INTEGER, "128", "commandlog-large-request-max-len");
INERT(no_figures, TEXT, "1048576", "commandlog-reply-larger-than");
INERT(no_figures, TEXT, "1048576", "commandlog-request-larger-than");

static const char no_transport[] = "Ondol speaks plain TCP, not RDMA or multipath TCP.";
INERT(no_transport, BOOL, "no", "mptcp");
INERT(no_transport, BOOL, "no", "repl-mptcp");
INERT(no_transport, WORDS, "", "rdma-bind");
INERT(no_transport, INTEGER, "-1", "rdma-completion-vector");
INERT(no_transport, BYTES, "1048576", "rdma-rx-size");

static const char no_modules[] = "Ondol loads no modules.";
INERT(no_modules, TEXT, "no", "enable-module-command");

static const char as_redis[] = "Ondol always answers as Redis does.";
INERT(as_redis, BOOL, "no", "extended-redis-compatibility");

static const char by_bytes[] = "`SORT ALPHA` always compares bytes.";
INERT(by_bytes, TEXT, "", "locale-collate");

static const char own_seed[] = "The hash seed is drawn at each start.";
INERT(own_seed, TEXT, "", "hash-seed");

static const char reloads_on_set[] = "Certificates are read again by `CONFIG SET`, not by a timer.";
INERT(reloads_on_set, INTEGER, "0", "tls-auto-reload-interval");

PINNED("Ondol has no cluster mode.", BOOL, "no", "cluster-enabled");
PINNED("Ondol has no import mode.", BOOL, "no", "import-mode");
PINNED("Ondol does not speak RDMA.", INTEGER, "0", "rdma-port");
PINNED("Ondol does not mark its sockets.", INTEGER, "0", "socket-mark-id");
PINNED("Ondol lets the system choose the address that it connects from.", TEXT, "",
       "bind-source-addr");
PINNED("Ondol does not change its socket's group; use a folder with the setgid bit.", TEXT, "",
       "unixsocketgroup");

PINNED("A replica never evicts by itself.", BOOL, "yes", "replica-ignore-maxmemory",
       .alias = "slave-ignore-maxmemory");
