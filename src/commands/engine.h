// What the executors of all threads share. The pointers never change once threads run, and each
// part has its own rules for them.
#pragma once
#include "commands/command.h"
#include "commands/effects.h"
#include "store/store.h"

// What keeps some commands from running; admit.c says which.
typedef enum {
    OBSTACLE_LOADING = 1 << 0, // Nothing expires meanwhile, either.
    OBSTACLE_LOG_FAILS = 1 << 1,
    OBSTACLE_DUMP_FAILS = 1 << 2,
    OBSTACLE_STOPPING = 1 << 3,
    OBSTACLE_BUSY_SCRIPT = 1 << 4, // See busy.h.
    OBSTACLE_BUSY_FUNCTION = 1 << 5,
    OBSTACLE_BUSY = OBSTACLE_BUSY_SCRIPT | OBSTACLE_BUSY_FUNCTION,
    OBSTACLE_PAUSED = 1 << 6,     // Writes, expiry and eviction wait; see pause.h.
    OBSTACLE_ALL_PAUSED = 1 << 7, // So does every other command.
    OBSTACLE_REPLICA = 1 << 8,
    OBSTACLE_READ_ONLY = 1 << 9,
    OBSTACLE_STALE = 1 << 10, // A replica's link is down, and it is not to answer meanwhile.
    OBSTACLE_FEW_REPLICAS = 1 << 11,
    OBSTACLE_OUT_OF_MEMORY = 1 << 12, // Perhaps; see memory_is_exhausted.
    OBSTACLE_FREEING = 1 << 13,       // Memory is short until another thread has freed a value,
    OBSTACLE_COMPACTING = 1 << 14,    // or until the janitor has given some back.
    // The server removes no key of its own accord. Reads pass over what has expired.
    OBSTACLE_PASSIVE = OBSTACLE_REPLICA | OBSTACLE_PAUSED,
} Obstacle;

struct Session;
struct View;

typedef struct Engine {
    Store *store;
    CommandTable *commands;
    struct Acl *acl;
    struct Pubsub *pubsub;
    struct Pauses *pauses;
    struct Tracking *tracking;
    struct Monitors *monitors;
    struct Slowlog *slowlog;
    struct Latency *latency;
    struct Hotkeys *hotkeys;
    struct Leases *leases;
    struct Reaper *reaper;
    struct Errands *errands; // Null where heavy commands run like any other.
    struct MemoryLimit *memory;
    struct Janitor *janitor;
    struct OwnExpiry *own_expiry;
    struct Alarms *retries; // Of blocked commands; the first executor looks after them.
    EffectSink journal;     // Leads to `log`, to `stream`, or to both.
    _Atomic unsigned obstacles;
    _Atomic int log_error;               // The errno behind OBSTACLE_LOG_FAILS.
    VECTOR(struct Executor *) executors; // All are made before any thread uses one.
    struct Scripts *scripts;             // The script layer's.
    struct Server *server;               // For the commands of the server layer.
    void (*write_address)(const struct Session *session, Buffer *out); // The server layer's.
    EffectSink log, stream; // The second is for replicas.
    // Whether such a replica has ever connected; see portable.h. Set under the exclusive gate.
    bool has_fed_redis, has_fed_valkey;
} Engine;

// The executors that are made first look after one range of partitions each.
Engine *engine_new(uint32_t range_count, struct Server *server);
void engine_free(Engine *engine); // With its data and executors. Every session is closed.

// Has every parked command tried again. Any thread may call it, with any locks.
void engine_unpark(Engine *engine);

// Likewise. Taking an obstacle away unparks.
void engine_set_obstacle(Engine *engine, Obstacle obstacle, bool is_there);

// Likewise. Closes the view if it is open, and unparks whoever it has kept waiting.
void engine_close_view(Engine *engine, struct View *view);

// These say where effects go, under the exclusive gate.
void engine_set_log(Engine *engine, EffectSink log);
void engine_set_stream(Engine *engine, EffectSink stream);
