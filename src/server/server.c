#include "server/server.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/check.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/setting.h"
#include "base/version.h"
#include "commands/errand.h"
#include "commands/janitor.h"
#include "commands/memory_limit.h"
#include "script/scripts.h"
#include "server/acl_config.h"
#include "server/client_commands.h"
#include "server/migrate.h"
#include "server/persistence.h"
#include "server/replication.h"
#include "server/service.h"
#include "server/sleepers.h"
#include "server/tls.h"
#include "server/worker.h"

SETTING(threads, .name = "threads", .kind = SETTING_INTEGER, .initial = "0", .min = 0,
        .max = RANGES_MAX, .flags = SETTING_FIXED,
        .summary = "How many workers run commands; 0 is one for each usable core.");

static uint32_t worker_count() {
    if (setting_number(&threads) == 0) {
        int64_t cores = machine_usable_cores();
        counter_set(&threads.number, MIN(cores, RANGES_MAX));
    }
    return (uint32_t)setting_number(&threads);
}

// Comes before any thread is started, since threads inherit the mask.
static int take_over_signals() {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    pthread_sigmask(SIG_BLOCK, &stopping, nullptr);
    return signalfd(-1, &stopping, SFD_CLOEXEC);
}

static bool start_access_control(Engine *engine) {
    Buffer error = {};
    bool ok = tls_configure(&error) && acl_config_start(engine, &error);
    if (!ok) log_warning("Cannot start: %s", buffer_text(&error));
    buffer_free(&error);
    return ok;
}

Server *server_start(const char *config_path) {
    uint32_t count = worker_count();
    log_notice("Ondol %s is starting with %u worker%s", ONDOL_VERSION, count, count > 1 ? "s" : "");
    Server *server = mem_zalloc(sizeof *server);
    if (!clients_init(&server->clients, count) || !listeners_open(&server->listeners)) {
        mem_free(server);
        return nullptr;
    }
    server->signals = take_over_signals();
    server->stop_bell = eventfd(0, EFD_CLOEXEC);
    ASSERT(server->signals >= 0 && server->stop_bell >= 0);
    server->started_us = clock_monotonic_us();
    server->config_path = config_path ? mem_copy_text(slice_of(config_path)) : nullptr;
    entropy_fill_hex(server->run_id, RUN_ID_SIZE);

    server->engine = engine_new(count, server);
    server->engine->write_address = client_write_address;
    server->engine->scripts = scripts_new(count);
    server->engine->errands = errands_new(count);
    for (uint32_t i = 0; i < count; i++) vector_push(&server->workers, worker_new(server, i));
    server->engine->janitor = janitor_new(server->engine);
    server->migrations = migrations_new(server->engine);
    server->access = access_new(server->engine->store);
    link_init(&server->awaiting_stop);
    if (start_access_control(server->engine)) server->persistence = persistence_new(server->engine);
    if (!server->persistence) {
        listeners_close(&server->listeners);
        server_free(server);
        return nullptr;
    }
    server->replication = replication_new(server->engine);
    memory_limit_start(server->engine);
    janitor_start(server->engine->janitor);
    persistence_start(server->persistence);
    VECTOR_EACH (&server->workers, worker) worker_start(*worker);
    return server;
}

void server_request_stop(Server *server) { eventfd_write(server->stop_bell, 1); }

static StopOptions await_stop_request(Server *server) {
    struct pollfd requests[] = {{server->signals, POLLIN, 0}, {server->stop_bell, POLLIN, 0}};
    while (poll(requests, COUNT_OF(requests), -1) <= 0) {
    }
    bool is_signal = requests[0].revents;
    log_notice("Stopping on %s", is_signal ? "a signal" : "SHUTDOWN");
    struct signalfd_siginfo request; // The larger of the two.
    (void)!read(requests[!is_signal].fd, &request, sizeof request);
    if (is_signal) return stop_options_for_signal((int)request.ssi_signo);
    access_enter_exclusive(server->access);
    StopOptions options = server->stop_options;
    access_leave(server->access);
    return options;
}

void server_wait(Server *server) {
    while (!persistence_prepare_to_stop(server->persistence, await_stop_request(server))) {
        log_warning("Not stopping, since the data could not be saved. SHUTDOWN FORCE stops anyway");
        access_enter_exclusive(server->access);
        sleepers_wake_all(&server->awaiting_stop,
                          SLICE("-ERR Errors trying to SHUTDOWN. Check logs.\r\n"));
        access_leave(server->access);
    }
    replication_stop(server->replication);
    server->stopping = true;
    VECTOR_EACH (&server->workers, worker) worker_stop(*worker);
    migrations_stop(server->migrations);
    janitor_stop(server->engine->janitor);
    persistence_stop(server->persistence);
    listeners_close(&server->listeners);
    log_notice("Stopped");
}

void server_abandon_script(Server *server) {
    log_warning("Stopping on SHUTDOWN NOSAVE, without the writes of the script that is running");
    (void)!journal_sync(server->persistence->journal); // What it cannot write was not acknowledged.
    if (*listener_unix_path()) unlink(listener_unix_path());
    service_end();
    _exit(EXIT_SUCCESS);
}

void server_free(Server *server) {
    VECTOR_EACH (&server->workers, worker) worker_free(*worker);
    vector_free(&server->workers);
    migrations_free(server->migrations);
    if (server->replication) replication_free(server->replication);
    if (server->persistence) persistence_free(server->persistence);
    scripts_free(server->engine->scripts);
    engine_free(server->engine);
    tls_release();
    close(server->stop_bell);
    close(server->signals);
    mem_free(server->config_path);
    mem_free(server);
}
