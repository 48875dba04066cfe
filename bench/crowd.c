#include "crowd.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "check.h"
#include "clock.h"

constexpr int EVENTS_MAX = 256;

typedef struct {
    Connection connection;
    char *batch; // Null unless it is a sender.
    size_t batch_size, sent_size;
    uint64_t replies_due, sent_at_ns, batches;
    bool consumes;
    bool awaits_room; // Whether epoll also reports that the socket is writable.
} Client;

struct Crowd {
    CrowdShape shape;
    const Template *template;
    Cursor *cursor;
    size_t batch_repetitions, client_count;
    Client *clients; // The senders come first.
    int epoll_fd;

    // The run in progress.
    Bounds bounds;
    Tally tally;
    uint64_t started_at_ns;
    uint64_t due;       // Replies and messages that have yet to arrive.
    uint64_t *waits_ns; // At a fixed rate: one for each batch that has been answered.
    size_t answered;
};

static void watch(Crowd *crowd, Client *client, int operation) {
    struct epoll_event event = {EPOLLIN | (client->awaits_room ? EPOLLOUT : 0), {.ptr = client}};
    check_call(epoll_ctl(crowd->epoll_fd, operation, client->connection.fd, &event), "epoll_ctl");
}

static void subscribe(Client *client, const char *channel) {
    char *command;
    check_call(asprintf(&command, "SUBSCRIBE %s", channel), "asprintf");
    connection_call(&client->connection, command);
    free(command);
}

Crowd *crowd_new(CrowdShape shape, const Template *template, Cursor *cursor) {
    size_t repetitions = shape.pipeline / template_commands(template);
    size_t client_count = shape.senders + shape.subscribers + shape.consumers;
    Crowd *crowd = check_memory(malloc(sizeof *crowd));
    *crowd = (Crowd){
        .shape = shape,
        .template = template,
        .cursor = cursor,
        .batch_repetitions = repetitions > 0 ? repetitions : 1,
        .client_count = client_count,
        .clients = check_memory(calloc(client_count, sizeof(Client))),
        .epoll_fd = check_call(epoll_create1(0), "epoll_create1"),
    };
    for (size_t i = 0; i < crowd->client_count; i++) {
        Client *client = &crowd->clients[i];
        connection_open(&client->connection, shape.address);
        // Either greeting proves that the server has accepted the connection before timing starts.
        connection_call(&client->connection, shape.resp3 ? "HELLO 3" : "PING");
        client->consumes = i >= shape.senders + shape.subscribers;
        if (i < shape.senders) client->batch = template_copies(template, crowd->batch_repetitions);
        else if (client->consumes) connection_post(&client->connection, shape.consume);
        else subscribe(client, shape.channel);
        watch(crowd, client, EPOLL_CTL_ADD);
    }
    return crowd;
}

void crowd_free(Crowd *crowd) {
    for (size_t i = 0; i < crowd->client_count; i++) {
        connection_close(&crowd->clients[i].connection);
        free(crowd->clients[i].batch);
    }
    close(crowd->epoll_fd);
    free(crowd->clients);
    free(crowd);
}

static void send_rest(Crowd *crowd, Client *client) {
    client->sent_size += connection_send(&client->connection, client->batch + client->sent_size,
                                         client->batch_size - client->sent_size);
    bool unfinished = client->sent_size < client->batch_size;
    if (unfinished == client->awaits_room) return;
    client->awaits_room = unfinished;
    watch(crowd, client, EPOLL_CTL_MOD);
}

static bool send_batch(Crowd *crowd, Client *client, uint64_t now_ns) {
    uint64_t repetitions = crowd->bounds.repetitions - crowd->tally.repetitions;
    if (repetitions > crowd->batch_repetitions) repetitions = crowd->batch_repetitions;
    if (repetitions == 0 || *crowd->bounds.stop) return false;
    if (now_ns - crowd->started_at_ns >= crowd->bounds.duration_ns) return false;

    if (crowd->shape.reconnect && ++client->batches % crowd->shape.reconnect == 0) {
        connection_reopen(&client->connection, crowd->shape.address);
        watch(crowd, client, EPOLL_CTL_ADD);
    }
    template_patch(crowd->template, client->batch, repetitions, crowd->cursor);
    client->batch_size = repetitions * template_size(crowd->template);
    client->sent_size = 0;
    client->replies_due = repetitions * template_commands(crowd->template);
    client->sent_at_ns = now_ns;
    crowd->tally.repetitions += repetitions;
    crowd->tally.commands += client->replies_due;
    crowd->due += client->replies_due * (1 + crowd->shape.subscribers + !!crowd->shape.consumers);
    send_rest(crowd, client);
    return true;
}

static void receive(Crowd *crowd, Client *client) {
    uint64_t replies = connection_receive(&client->connection);
    if (replies > (client->batch ? client->replies_due : crowd->due))
        errx(EXIT_FAILURE, "more replies than commands");
    crowd->due -= replies;
    if (client->consumes && replies > 0) connection_post(&client->connection, crowd->shape.consume);
    if (!client->batch || replies == 0) return;
    client->replies_due -= replies;
    if (client->replies_due > 0) return;

    uint64_t now_ns = clock_read_ns(CLOCK_MONOTONIC), wait_ns = now_ns - client->sent_at_ns;
    if (wait_ns > crowd->tally.longest_wait_ns) crowd->tally.longest_wait_ns = wait_ns;
    if (crowd->shape.rate) crowd->waits_ns[crowd->answered++] = wait_ns;
    else send_batch(crowd, client, now_ns);
}

static void serve_ready_clients(Crowd *crowd, int patience_ms) {
    struct epoll_event events[EVENTS_MAX];
    int count = epoll_wait(crowd->epoll_fd, events, EVENTS_MAX, patience_ms);
    if (count < 0 && errno != EINTR) err(EXIT_FAILURE, "epoll_wait");
    if (count == 0 && patience_ms > 0)
        errx(EXIT_FAILURE, "the server owes %ju replies", (uintmax_t)crowd->due);
    for (int i = 0; i < count; i++) {
        if (events[i].events & EPOLLOUT) send_rest(crowd, events[i].data.ptr);
        if (events[i].events & ~(uint32_t)EPOLLOUT) receive(crowd, events[i].data.ptr);
    }
}

static void await_replies(Crowd *crowd) {
    while (crowd->due > 0) serve_ready_clients(crowd, CONNECTION_PATIENCE_MS);
}

static void run_flat_out(Crowd *crowd) {
    for (size_t i = 0; i < crowd->shape.senders; i++)
        send_batch(crowd, &crowd->clients[i], crowd->started_at_ns);
    await_replies(crowd);
}

static int compare_waits(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

// The senders take turns. A batch that goes late is stamped with the time at which it was due, so a
// stall counts against every batch that it holds up. Spins, since a timer would add its own delay.
static void run_at_rate(Crowd *crowd) {
    uint64_t commands = crowd->batch_repetitions * template_commands(crowd->template);
    uint64_t interval_ns = commands * 1000000000 / crowd->shape.rate;
    crowd->waits_ns =
        check_memory(calloc(crowd->bounds.duration_ns / interval_ns + 1, sizeof(uint64_t)));
    crowd->answered = 0;
    for (uint64_t turn = 0;; turn++) {
        Client *client = &crowd->clients[turn % crowd->shape.senders];
        uint64_t due_ns = crowd->started_at_ns + turn * interval_ns;
        while (client->replies_due > 0) serve_ready_clients(crowd, CONNECTION_PATIENCE_MS);
        while (clock_read_ns(CLOCK_MONOTONIC) < due_ns) serve_ready_clients(crowd, 0);
        if (!send_batch(crowd, client, due_ns)) break;
    }
    await_replies(crowd);
    qsort(crowd->waits_ns, crowd->answered, sizeof(uint64_t), compare_waits);
    crowd->tally.p99_ns = crowd->waits_ns[crowd->answered * 99 / 100];
    crowd->tally.p999_ns = crowd->waits_ns[crowd->answered * 999 / 1000];
    free(crowd->waits_ns);
}

Tally crowd_run(Crowd *crowd, Bounds bounds) {
    for (size_t i = 0; i < crowd->client_count; i++) {
        crowd->clients[i].connection.scanner.nulls = 0;
        crowd->clients[i].connection.bytes_received = 0;
    }
    crowd->bounds = bounds;
    crowd->tally = (Tally){};
    crowd->started_at_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (crowd->shape.rate) run_at_rate(crowd);
    else run_flat_out(crowd);

    crowd->tally.elapsed_ns = clock_read_ns(CLOCK_MONOTONIC) - crowd->started_at_ns;
    for (size_t i = 0; i < crowd->client_count; i++) {
        crowd->tally.nulls += crowd->clients[i].connection.scanner.nulls;
        crowd->tally.reply_bytes += crowd->clients[i].connection.bytes_received;
    }
    return crowd->tally;
}
