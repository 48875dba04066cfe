// The process as a whole: TIME, SHUTDOWN, and what INFO says about it.
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/version.h"
#include "commands/busy.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "server/server.h"
#include "server/sleepers.h"
#include "server/worker.h"

#define COMMAND_GROUP "server"

COMMAND(time, .arity = 1, .flags = CMD_LOADING | CMD_STALE | CMD_FAST,
        .tips = "nondeterministic_output", .since = "2.6.0",
        .summary = "Gives the server's time, as Unix seconds and microseconds.");

static Replied cmd_time(Call *call) {
    int64_t now_us = clock_unix_us();
    reply_array(call, 2);
    reply_bulk_int(call, now_us / 1000000);
    return reply_bulk_int(call, now_us % 1000000);
}

COMMAND(shutdown, .arity = -1,
        .flags = CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_NO_MULTI |
                 CMD_ALLOW_BUSY | CMD_EXCLUSIVE,
        .since = "1.0.0", .syntax = "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]",
        .summary = "Stops the server.");

static Replied cmd_shutdown(Call *call) {
    StopOptions options = {};
    bool aborts = false;
    for (size_t i = 1; i < call->arg_count; i++) {
        if (arg_is(call, i, "save")) options.saves = true;
        else if (arg_is(call, i, "nosave")) options.skips_save = true;
        else if (arg_is(call, i, "force")) options.is_forced = true;
        else if (arg_is(call, i, "abort")) aborts = true;
        else if (!arg_is(call, i, "now")) return reply_error(call, ERR_SYNTAX);
    }
    if ((options.saves && options.skips_save) || (aborts && call->arg_count > 2))
        return reply_error(call, ERR_SYNTAX);
    if (aborts) return reply_error(call, "ERR No shutdown in progress.");
    Server *server = call->executor->engine->server;
    unsigned obstacles = server->engine->obstacles;
    if (obstacles & OBSTACLE_BUSY) {
        if (options.skips_save) server_abandon_script(server);
        return reply_error(call, busy_error(obstacles));
    }
    server->stop_options = options;
    server_request_stop(server);
    // If all goes well, the closed connection is the answer.
    return sleeper_add(&server->awaiting_stop, call, (Sleeper){}, 0);
}

INFO_FIELDS(process, INFO_SERVER, .lead = true) {
    constexpr int SECONDS_A_DAY = 86400;
    const Server *server = executor->engine->server;
    int64_t uptime_seconds = (clock_monotonic_us() - server->started_us) / 1000000;
    struct utsname system;
    uname(&system);
    char executable[PATH_MAX] = "";
    if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0) executable[0] = '\0';

    info_text(out, "redis_version", REDIS_VERSION);
    info_text(out, "redis_git_sha1", "00000000"); // As in Redis's releases.
    info_text(out, "ondol_version", ONDOL_VERSION);
    info_text(out, "redis_mode", "standalone");
    buffer_printf(out, "os:%s %s %s\r\n", system.sysname, system.release, system.machine);
    info_int(out, "arch_bits", 8 * sizeof(void *));
    info_text(out, "multiplexing_api", "epoll");
    info_int(out, "process_id", getpid());
    info_text(out, "run_id", server->run_id);
    info_int(out, "tcp_port", listener_tcp_port());
    info_int(out, "server_time_usec", clock_unix_us());
    info_int(out, "uptime_in_seconds", uptime_seconds);
    info_int(out, "uptime_in_days", uptime_seconds / SECONDS_A_DAY);
    info_int(out, "threads", (int64_t)server->workers.count);
    info_int(out, "io_threads_active", server->workers.count > 1);
    info_text(out, "executable", executable);
    info_text(out, "config_file", server->config_path ? server->config_path : "");
}

INFO_FIELDS(cpu, INFO_CPU) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    buffer_printf(out, "used_cpu_sys:%ld.%06ld\r\nused_cpu_user:%ld.%06ld\r\n",
                  usage.ru_stime.tv_sec, usage.ru_stime.tv_usec, usage.ru_utime.tv_sec,
                  usage.ru_utime.tv_usec);
    buffer_printf(out, "used_cpu_sys_children:0.000000\r\nused_cpu_user_children:0.000000\r\n");
}

// Snapshots need no fork. Dashboards chart these all the same.
INFO_FIELDS(forks, INFO_STATS) {
    info_int(out, "latest_fork_usec", 0);
    info_int(out, "total_forks", 0);
}

INFO_FIELDS(cluster, INFO_CLUSTER) { info_int(out, "cluster_enabled", 0); }
