#include "cli/conversation.h"

#include "base/number.h"
#include "cli/console.h"
#include "cli/help.h"

#define IS_AMONG(word, ...) slice_is_among(word, (const char *const[]){__VA_ARGS__, nullptr})

static bool is_shard_subscribing(Slice name) {
    return IS_AMONG(name, "ssubscribe", "sunsubscribe");
}

// A command's name, which is also the first word of each of its confirmations.
static bool is_subscribing(Slice name) {
    return IS_AMONG(name, "subscribe", "psubscribe", "unsubscribe", "punsubscribe") ||
           is_shard_subscribing(name);
}

// RESP2 has no mark for text that is meant to be read as it is.
static bool gives_report(const Slice *args, size_t count) {
    Slice name = args[0], sub = count > 1 ? args[1] : SLICE("");
    return IS_AMONG(name, "info", "lolwut") ||
           (slice_is(name, "client") && IS_AMONG(sub, "list", "info")) ||
           (slice_is(name, "cluster") && IS_AMONG(sub, "nodes", "info")) ||
           (slice_is(name, "memory") && IS_AMONG(sub, "doctor", "malloc-stats")) ||
           (slice_is(name, "latency") && IS_AMONG(sub, "doctor", "graph")) ||
           (slice_is(name, "debug") && IS_AMONG(sub, "htstats", "htstats-key", "client-eviction"));
}

// The first word of a push, or of an array that may stand for one. Else it is empty.
static Slice kind_of(Slice reply) {
    RespItem item = resp_take(&reply);
    bool has_kind = (item.type == RESP_PUSH || item.type == RESP_ARRAY) && item.count >= 3;
    return has_kind ? resp_take(&reply).text : SLICE("");
}

static bool is_message(Slice reply) {
    Slice kind = kind_of(reply);
    return is_subscribing(kind) || IS_AMONG(kind, "message", "pmessage", "smessage");
}

// A confirmation ends with the number of subscriptions that are left.
static void count_subscriptions(ConnectionState *state, Slice confirmation) {
    bool is_shard = is_shard_subscribing(kind_of(confirmation));
    resp_take(&confirmation), resp_take_value(&confirmation), resp_take_value(&confirmation);
    *(is_shard ? &state->shard_subscriptions : &state->subscriptions) =
        resp_take_int(&confirmation);
}

void conversation_hear(Conversation *conversation, Slice message) {
    const Options *options = conversation->link->options;
    if (is_subscribing(kind_of(message))) count_subscriptions(&conversation->state, message);
    if (options->shows_pushes || resp_peek(message).type != RESP_PUSH || is_message(message))
        print_reply(&options->printer, message);
}

void conversation_listen(Conversation *conversation) {
    const Printer *printer = &conversation->link->options->printer;
    for (Slice message; link_receive(conversation->link, &message);)
        if (!conversation->state.is_monitoring || !print_monitored(printer, message))
            conversation_hear(conversation, message);
}

void conversation_reset(Conversation *conversation) {
    if (conversation->state.is_in_transaction)
        console_note("The open transaction has ended with the connection.");
    conversation->state = (ConnectionState){};
}

static void follow_auth(ServerLink *link, const Slice *args, size_t count) {
    if (count == 2 || count == 3)
        link_set_login(link, count == 3 ? &args[1] : nullptr, &args[count - 1]);
}

static void follow_hello(ServerLink *link, const Slice *args, size_t count) {
    if (count > 1) slice_to_int64(args[1], &link->protocol);
    for (size_t i = 2; i + 2 < count; i += slice_is(args[i], "auth") ? 3 : 2)
        if (slice_is(args[i], "auth")) link_set_login(link, &args[i + 1], &args[i + 2]);
}

static void follow(Conversation *conversation, const Slice *args, size_t count, Slice reply) {
    ServerLink *link = conversation->link;
    ConnectionState *state = &conversation->state;
    Slice name = args[0];
    RespItem item = resp_peek(reply);
    if (slice_is(name, "exec") && state->is_in_transaction) {
        if (item.type == RESP_ARRAY) link->database = state->queued_database;
        state->is_in_transaction = false;
    }
    if (item.type == RESP_ERROR) return;
    if (slice_is(name, "select") && count == 2) {
        slice_to_int64(args[1],
                       state->is_in_transaction ? &state->queued_database : &link->database);
    } else if (slice_is(name, "reset")) {
        *state = (ConnectionState){};
        link->database = 0, link->protocol = 2;
        link_set_login(link, nullptr, nullptr);
    } else if (state->is_in_transaction) {
        state->is_in_transaction = !slice_is(name, "discard");
    } else if (slice_is(name, "multi")) {
        state->is_in_transaction = true;
        state->queued_database = link->database;
    } else if (slice_is(name, "auth")) {
        follow_auth(link, args, count);
    } else if (slice_is(name, "hello")) {
        follow_hello(link, args, count);
    } else if (slice_is(name, "monitor")) {
        state->is_monitoring = true;
    }
}

static RunOutcome show(const Conversation *conversation, const Slice *args, size_t count,
                       Slice reply) {
    const Printer *printer = &conversation->link->options->printer;
    RespItem item = resp_peek(reply);
    if (item.type == RESP_ERROR && conversation->errors_are_notes)
        console_note("%.*s", (int)item.text.size, item.text.data);
    else if (gives_report(args, count)) print_report(printer, reply);
    else print_reply(printer, reply);
    if (item.type != RESP_ERROR) return RUN_DONE;
    if (slice_starts_with(item.text, SLICE("ERR unknown "))) help_suggest(args, count);
    link_advise(item.text);
    return RUN_ERROR_REPLY;
}

// SUBSCRIBE and its kin have no reply, but a confirmation for each channel. Where they name none,
// all confirmations but the first are heard later.
static RunOutcome run_once(Conversation *conversation, const Slice *args, size_t count) {
    ServerLink *link = conversation->link;
    bool subscribes = is_subscribing(args[0]), shuts_down = slice_is(args[0], "shutdown");
    size_t confirmations_due = MAX(count - 1, 1);
    link_send(link, args, count);
    link->expects_end = shuts_down;
    Slice reply;
    for (;;) {
        if (!link_receive(link, &reply))
            return shuts_down && !console_is_interrupted() ? RUN_DONE : RUN_FAILED;
        bool arrays_may_be_messages =
            link->protocol == 2 && (subscribes || conversation_is_subscribed(conversation));
        if (resp_peek(reply).type != RESP_PUSH && !(arrays_may_be_messages && is_message(reply)))
            break;
        conversation_hear(conversation, reply);
        Slice kind = kind_of(reply);
        bool confirms = subscribes && kind.size == args[0].size &&
                        strncasecmp(kind.data, args[0].data, kind.size) == 0;
        if (confirms && --confirmations_due == 0) return RUN_DONE;
    }
    link->expects_end = false;
    follow(conversation, args, count, reply);
    return show(conversation, args, count, reply);
}

RunOutcome conversation_run(Conversation *conversation, const Slice *args, size_t count,
                            int64_t repeats) {
    const Options *options = conversation->link->options;
    if (slice_is(args[0], "help") || slice_is(args[0], "?"))
        return help_print(args + 1, count - 1) ? RUN_DONE : RUN_ERROR_REPLY;
    if (slice_is(args[0], "auth") && link_waits_for_login(conversation->link))
        follow_auth(conversation->link, args, count);
    RunOutcome outcome = RUN_DONE;
    for (int64_t done = 0; done != repeats && outcome != RUN_FAILED; done++) {
        if (outcome == RUN_ERROR_REPLY && options->fails_on_error) break;
        if (done > 0 && !console_sleep(options->interval_us)) break;
        outcome = link_open(conversation->link) ? run_once(conversation, args, count) : RUN_FAILED;
        if (!link_is_open(conversation->link)) conversation_reset(conversation);
    }
    return outcome;
}

int64_t conversation_take_repeats(const Slice **args, size_t *count) {
    int64_t repeats;
    if (*count < 2 || !slice_to_int64(**args, &repeats) || repeats < 1) return 1;
    ++*args, --*count;
    return repeats;
}

bool conversation_is_farewell(Slice name) { return IS_AMONG(name, "quit", "exit"); }
