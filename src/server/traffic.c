// What the workers have counted, for INFO.
#include <math.h>

#include "commands/command_stats.h"
#include "commands/info.h"
#include "server/server.h"
#include "server/worker.h"

static int64_t total(const Server *server, Traffic kind) {
    int64_t sum = 0;
    VECTOR_EACH (&server->workers, worker) sum += meter_total(&(*worker)->traffic[kind]);
    return sum;
}

static double per_second(const Server *server, Traffic kind) {
    int64_t now_ms = clock_monotonic_ms();
    double sum = 0;
    VECTOR_EACH (&server->workers, worker)
        sum += meter_per_second(&(*worker)->traffic[kind], now_ms);
    return sum;
}

INFO_FIELDS(traffic, INFO_STATS) {
    const Server *server = executor->engine->server;
    info_int(out, "total_net_input_bytes", total(server, TRAFFIC_BYTES_IN));
    info_int(out, "total_net_output_bytes", total(server, TRAFFIC_BYTES_OUT));
    info_real(out, "instantaneous_input_kbps", per_second(server, TRAFFIC_BYTES_IN) / 1024);
    info_real(out, "instantaneous_output_kbps", per_second(server, TRAFFIC_BYTES_OUT) / 1024);
    info_int(out, "total_reads_processed", total(server, TRAFFIC_READS));
    info_int(out, "total_writes_processed", total(server, TRAFFIC_WRITES));
    info_int(out, "client_query_buffer_limit_disconnections",
             total(server, TRAFFIC_INPUT_CUT_OFFS));
    info_int(out, "client_output_buffer_limit_disconnections",
             total(server, TRAFFIC_OUTPUT_CUT_OFFS));
    info_int(out, "eventloop_cycles", total(server, TRAFFIC_TURNS));
    info_int(out, "eventloop_duration_sum", total(server, TRAFFIC_TURNS_US));
    info_int(out, "eventloop_duration_cmd_sum", command_stats_total_us(executor->engine));
    double turns = per_second(server, TRAFFIC_TURNS);
    info_int(out, "instantaneous_eventloop_cycles_per_sec", (int64_t)ceil(turns));
    info_int(out, "instantaneous_eventloop_duration_usec",
             turns > 0 ? (int64_t)ceil(per_second(server, TRAFFIC_TURNS_US) / turns) : 0);
}

INFO_RESET(traffic) {
    VECTOR_EACH (&executor->engine->server->workers, worker) {
        for (Traffic kind = 0; kind < TRAFFIC_KINDS; kind++) meter_reset(&(*worker)->traffic[kind]);
    }
}
