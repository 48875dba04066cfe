#include "commands/errand.h"

#include "base/crew.h"
#include "commands/error_stats.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "commands/pubsub.h"
#include "commands/reply_guard.h"
#include "commands/stored_args.h"
#include "store/reaper.h"
#include "store/view.h"

// Enough that a short errand seldom waits behind long ones.
constexpr int HELPERS_MIN = 4;
constexpr int ROAMERS_MAX = 2;

struct Errands {
    Crew *helpers;
    Crew *roamers; // Apart, since they wait for the gate, and pins should not wait with them.
    // Also guards each errand's `owner` and `is_back`. It is taken before a mailbox's lock.
    pthread_mutex_t mutex;
    pthread_cond_t released;
    bool is_held;
    _Atomic int64_t started, unfinished;
};

struct Errand {
    Task task;
    Engine *engine;
    Session *owner; // Null once it has gone, and then the helper frees the errand.
    bool is_back;

    const Command *command;
    StoredArgs stored;
    View view; // Kept until the end if it reserves.
    int64_t now_ms;
    Rng rng;
    uint8_t attempts;

    // The reply starts at the stand-in's `output_sent`, which leaves room for what the owner has
    // yet to send before it.
    Session stand_in;
    bool failed;
    Finish *finish; // Null unless there is a result.
    Result result;
    char packed[VALUE_PACKED_MAX]; // The result's bytes, if it is a short string.
    int64_t duration_ns;
    Command conclusion;
};

Errands *errands_new(size_t worker_count) {
    Errands *errands = mem_alloc(sizeof *errands);
    *errands = (Errands){.helpers = crew_new("ondol-helper", MAX(worker_count, HELPERS_MIN)),
                         .roamers = crew_new("ondol-roamer", ROAMERS_MAX),
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .released = PTHREAD_COND_INITIALIZER};
    return errands;
}

void errands_hold(Errands *errands, bool is_held) {
    pthread_mutex_lock(&errands->mutex);
    errands->is_held = is_held;
    pthread_cond_broadcast(&errands->released);
    pthread_mutex_unlock(&errands->mutex);
}

void errands_free(Errands *errands) {
    if (!errands) return;
    errands_hold(errands, false);
    crew_free(errands->helpers);
    crew_free(errands->roamers);
    mem_free(errands);
}

static void errand_free(Errand *errand) {
    Reaper *reaper = errand->engine->reaper;
    engine_close_view(errand->engine, &errand->view);
    if (errand->finish) reaper_free_value(reaper, errand->result.value);
    reaper_free_buffer(reaper, &errand->stand_in.output);
    reaper_free_buffer(reaper, &errand->stored.bytes);
    stored_args_free(&errand->stored);
    errand->engine->errands->unfinished--;
    mem_free(errand);
}

// ---- On the helper

void errand_keep_result(Session *stand_in, Finish *finish, Result result) {
    Errand *errand = CONTAINER_OF(stand_in, Errand, stand_in);
    if (result.value.form == VALUE_PACKED)
        result.value.data = memcpy(errand->packed, result.value.data, result.value.size);
    errand->finish = finish;
    errand->result = result;
}

// The handler gets an engine of its own, in which nothing is removed, journalled or listened to.
static void run_handler(Errand *errand, Access *access) {
    Engine engine = {.store = access->store,
                     .commands = errand->engine->commands,
                     .pubsub = pubsub_new(),
                     .obstacles = OBSTACLE_PASSIVE};
    Executor executor = {
        .engine = &engine, .access = access, .now_ms = errand->now_ms, .rng = errand->rng};
    Session *session = &errand->stand_in;
    Call call = call_make(&executor, session, errand->command, stored_args_seal(&errand->stored),
                          errand->stored.args.count);
    call.flags |= CMD_NO_TOUCH;

    reply_guard_watch(session);
    errand->command->run(&call);
    call_end_roaming(&call);
    if (session->flags & SESSION_REPLY_LOST) reply_guard_report(&call, session->output_sent);
    reply_guard_watch(nullptr);
    ASSERT(!call.changed);
    errand->failed = call.failed;

    key_pool_clear(&executor.keys);
    key_pool_free(&executor.keys);
    buffer_free(&executor.scratch);
    error_stats_clear(&executor);
    pubsub_free(engine.pubsub);
}

static void run_on_view(Errand *errand) {
    Store *store = view_store_new(&errand->view);
    Access *access = access_new(store);
    access_enter_exclusive(access);
    run_handler(errand, access);
    view_store_free(&errand->view, store);
}

static void run_roaming(Errand *errand, void **own_access) {
    if (!*own_access) *own_access = access_new(errand->engine->store);
    run_handler(errand, *own_access);
}

// False if nobody waits for the errand any more.
static bool await_start(Errand *errand) {
    Errands *errands = errand->engine->errands;
    pthread_mutex_lock(&errands->mutex);
    while (errands->is_held) pthread_cond_wait(&errands->released, &errands->mutex);
    bool has_owner = errand->owner;
    pthread_mutex_unlock(&errands->mutex);
    return has_owner;
}

static void bring_back(Errand *errand) {
    Errands *errands = errand->engine->errands;
    pthread_mutex_lock(&errands->mutex);
    Session *owner = errand->owner;
    errand->is_back = true;
    if (owner) inbox_post(&owner->inbox, SLICE(""), true);
    pthread_mutex_unlock(&errands->mutex);
    if (!owner) errand_free(errand);
}

static void run(Task *task, void **local) {
    Errand *errand = CONTAINER_OF(task, Errand, task);
    if (await_start(errand)) {
        int64_t start_us = clock_monotonic_us();
        if (errand->command->flags & CMD_ROAMS) run_roaming(errand, local);
        else run_on_view(errand);
        errand->duration_ns = 1000 * (clock_monotonic_us() - start_us);
    }
    if (!errand->view.reserves) engine_close_view(errand->engine, &errand->view);
    bring_back(errand);
}

// ---- On the worker

// Calls `visit` with each key that the request reads until it gives false, and returns whether it
// never did. This counts as no use of the keys.
static bool each_source(const Call *call, bool (*visit)(void *context, const Key *key),
                        void *context) {
    Call look = call_in_background(call->executor, call->session);
    KeyRefs keys = {};
    command_find_keys(call->command, call->args, call->arg_count, &keys);
    bool goes_on = true;
    for (size_t i = 0; i < keys.count && goes_on; i++) {
        if (!(keys.items[i].flags & (KEY_RO | KEY_RW))) continue;
        goes_on =
            visit(context, key_open(&look, call->session->db, arg(call, keys.items[i].index)));
        keys_close(&look);
    }
    vector_free(&keys);
    return goes_on;
}

static bool is_unwanted(void *pins, const Key *key) {
    return !pins_is_marked(pins, MARK_WANTED, pins_name(key->db, key->hash));
}

static bool add_to_view(void *view, const Key *key) { return view_add(view, key), true; }

static bool is_as_in_view(void *view, const Key *key) { return view_agrees(view, key); }

static Errand *errand_new(const Call *call) {
    Executor *executor = call->executor;
    Session *session = call->session;
    bool reserves = call->flags & CMD_WRITE || session->tracker;
    Errand *errand = mem_alloc(sizeof *errand);
    *errand = (Errand){.task.run = run,
                       .engine = executor->engine,
                       .owner = session,
                       .command = call->command,
                       .view = view_open(executor->engine->store, session->db, reserves),
                       .now_ms = call->now_ms,
                       .attempts = call->attempts,
                       .rng = {rng_next(&executor->rng)},
                       .stand_in = {.db = session->db,
                                    .flags = SESSION_STAND_IN,
                                    .resp3 = session->resp3,
                                    .output_sent = session_unsent(session)}};
    each_source(call, add_to_view, &errand->view);
    stored_args_add(&errand->stored, call->args, call->arg_count);
    buffer_reserve(&errand->stand_in.output, errand->stand_in.output_sent);
    errand->stand_in.output.size = errand->stand_in.output_sent;
    return errand;
}

void errand_start(Call *call) {
    Engine *engine = call->executor->engine;
    Session *session = call->session;
    call_count(call, -1);
    // An edit in place is itself one of the writers that the rest give way to.
    bool gives_way = call->attempts == 0 && call->command->may_be_heavy;
    if (gives_way && !each_source(call, is_unwanted, &engine->store->pins)) {
        session->halted |= HALT_PARKED;
        return;
    }
    Errands *errands = engine->errands;
    errands->started++;
    errands->unfinished++;
    session->errand = errand_new(call);
    session->halted |= HALT_ERRAND;
    crew_add(call->flags & CMD_ROAMS ? errands->roamers : errands->helpers, &session->errand->task);
}

// A long reply stays where it is, and the little that comes before it moves instead.
static void take_reply(Session *session, Session *stand_in) {
    Slice earlier = slice_from(buffer_slice(&session->output), session->output_sent);
    size_t room = stand_in->output_sent;
    if (session_unsent(stand_in) < SESSION_OUTPUT_PAUSE || earlier.size > room) {
        buffer_append(&session->output, slice_from(buffer_slice(&stand_in->output), room));
        return;
    }
    Buffer reply = stand_in->output;
    bytes_copy(reply.data + room - earlier.size, earlier.data, earlier.size);
    stand_in->output = session->output;
    session->output = reply;
    session->output_sent = room - earlier.size;
}

static void count_error(Call *call, const Session *stand_in) {
    error_stats_add(call->executor, reply_error_since(&stand_in->output, stand_in->output_sent));
    call->failed = true;
}

static Replied conclude(Call *call) {
    Errand *errand = call->session->errand;
    Session *stand_in = &errand->stand_in;
    if (errand->failed) count_error(call, stand_in);
    if (errand->finish) errand->finish(call, &errand->result);
    else if (!(call->session->flags & (SESSION_REPLIES_OFF | SESSION_SKIP_REPLY)))
        take_reply(call->session, stand_in);
    errand->finish = nullptr;
    return REPLIED;
}

// While a script is busy or data is loading, no key may be opened, and the command will be refused.
static bool is_still_true(Errand *errand, const Call *call) {
    if (!errand->view.store) return true;
    return !(errand->engine->obstacles & (OBSTACLE_BUSY | OBSTACLE_LOADING)) &&
           each_source(call, is_as_in_view, &errand->view);
}

bool errand_collect(Call *call) {
    Errand *errand = call->session->errand;
    call->executor->memory_mark = 0; // The helper's allocations are no part of this thread's count.
    bool is_true = is_still_true(errand, call);
    // A source may just have expired, and a command that is refused does not end that unit.
    effects_end_unit(&call->executor->effects);
    if (!is_true) {
        call->attempts = errand->attempts + 1;
        errand_end(call->session);
        return false;
    }
    engine_close_view(errand->engine, &errand->view); // The locks keep the keys from here on.

    // To all who admit, count, watch and journal commands, this is the command itself.
    errand->conclusion = *errand->command;
    errand->conclusion.run = conclude;
    errand->conclusion.only_replaces = true;
    call->command = &errand->conclusion;
    call->executor->command_stats[call->command->id].untimed_left = 0;
    return true;
}

int64_t errand_duration_ns(const Errand *errand) { return errand ? errand->duration_ns : 0; }

void errand_end(Session *session) {
    Errand *errand = session->errand;
    Errands *errands = errand->engine->errands;
    session->errand = nullptr;
    pthread_mutex_lock(&errands->mutex);
    errand->owner = nullptr;
    bool is_back = errand->is_back;
    pthread_mutex_unlock(&errands->mutex);
    if (is_back) errand_free(errand);
}

INFO_FIELDS(errands, INFO_STATS) {
    const Errands *errands = executor->engine->errands;
    info_int(out, "heavy_commands_started", errands ? errands->started : 0);
    info_int(out, "heavy_commands_in_progress", errands ? errands->unfinished : 0);
}

INFO_RESET(errands) {
    if (executor->engine->errands) executor->engine->errands->started = 0;
}
