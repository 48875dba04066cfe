// Runs a user's commands one at a time and prints the replies. It follows what they do to the
// connection, for the prompt, for reconnecting, and to tell messages from replies.
#pragma once
#include "cli/link.h"

// What ends with the connection.
typedef struct ConnectionState {
    bool is_in_transaction, is_monitoring;
    int64_t queued_database; // Selected within the transaction, or the one before it.
    int64_t subscriptions, shard_subscriptions;
} ConnectionState;

typedef struct Conversation {
    ServerLink *link;
    ConnectionState state;
    bool errors_are_notes; // Then an error reply goes to standard error.
} Conversation;

typedef enum { RUN_DONE, RUN_ERROR_REPLY, RUN_FAILED } RunOutcome;

// Connects if need be, and runs the command `repeats` times, or for ever if that is negative. With
// -e it stops at an error reply.
RunOutcome conversation_run(Conversation *conversation, const Slice *args, size_t count,
                            int64_t repeats);

static inline bool conversation_is_subscribed(const Conversation *conversation) {
    return conversation->state.subscriptions > 0 || conversation->state.shard_subscriptions > 0;
}

void conversation_reset(Conversation *conversation); // Once the link has closed.

// Prints what comes unasked: one message, or all of them until the link fails or Ctrl-C is pressed.
void conversation_hear(Conversation *conversation, Slice message);
void conversation_listen(Conversation *conversation);

// A typed line may start with a number of repeats. This takes it off and returns it, or else 1.
int64_t conversation_take_repeats(const Slice **args, size_t *count);
bool conversation_is_farewell(Slice name); // `quit` or `exit`.
