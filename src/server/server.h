// A running server: an engine, the workers that drive it, and the sockets that feed them.
//
// Threads: The pointers never change once server_start has returned.
#pragma once
#include "commands/engine.h"
#include "server/clients.h"
#include "server/listener.h"
#include "server/stop_options.h"

constexpr int RUN_ID_SIZE = 40;

typedef struct Server {
    Engine *engine;
    struct Access *access; // The main thread's.
    struct Persistence *persistence;
    struct Replication *replication;
    struct Migrations *migrations;
    Listeners listeners;
    Clients clients;
    VECTOR(struct Worker *) workers;
    // Under the exclusive gate: SHUTDOWN's options, and the Sleepers that have sent it.
    StopOptions stop_options;
    Link awaiting_stop;
    _Atomic bool stopping;
    int stop_bell;      // An eventfd.
    int signals;        // A signalfd.
    int64_t started_us; // On the monotonic clock.
    char run_id[RUN_ID_SIZE + 1];
    char *config_path; // Absolute, or null.
} Server;

// Starts serving as the settings say. Returns null after logging why it cannot.
Server *server_start(const char *config_path);

// Returns when a signal or SHUTDOWN has asked the server to stop, and it has. It does not while
// that would lose data.
void server_wait(Server *server);
void server_free(Server *server);

void server_request_stop(Server *server); // From any thread.

// Under the exclusive gate, while a script is busy: ends the process at once. The data in memory is
// half changed, and the log has none of that.
[[noreturn]] void server_abandon_script(Server *server);
