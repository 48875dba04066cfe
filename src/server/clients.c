#include "server/clients.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/setting.h"
#include "commands/info.h"
#include "commands/transaction.h"
#include "server/connection.h"
#include "server/server.h"

static bool apply_max_clients(Server *server, Buffer *error);

SETTING(max_clients, .name = "maxclients", .kind = SETTING_INTEGER, .initial = "10000", .min = 1,
        .max = UINT32_MAX, .apply = apply_max_clients,
        .summary = "How many clients may be connected at once.");

// Returns how many clients there are descriptors for.
static int64_t make_room(const Clients *clients) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t wanted = (rlim_t)(setting_number(&max_clients) + clients->reserved_fds);
    if (limit.rlim_cur < wanted) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){MIN(wanted, limit.rlim_max), limit.rlim_max});
        getrlimit(RLIMIT_NOFILE, &limit);
    }
    return (int64_t)MIN(wanted, limit.rlim_cur) - clients->reserved_fds;
}

static bool apply_max_clients(Server *server, Buffer *error) {
    int64_t room = make_room(&server->clients);
    if (room == setting_number(&max_clients)) return true;
    buffer_printf(error,
                  "The operating system is not able to handle the specified number of clients, "
                  "try with %" PRId64,
                  room);
    return false;
}

bool clients_init(Clients *clients, size_t worker_count) {
    constexpr int FDS_OF_SERVER = 32;
    constexpr int FDS_OF_WORKER = 2;
    *clients = (Clients){.reserved_fds = FDS_OF_SERVER + FDS_OF_WORKER * (int64_t)worker_count};
    link_init(&clients->all);
    int64_t room = make_room(clients);
    if (room == setting_number(&max_clients)) return true;
    log_warning("The limit on open files (ulimit -n) leaves room for only %" PRId64 " clients",
                MAX(room, 0));
    counter_set(&max_clients.number, room);
    return room > 0;
}

bool clients_add(Clients *clients, Connection *connection) {
    lock_acquire(&clients->lock);
    bool fits = (int64_t)clients->count < setting_number(&max_clients);
    if (fits) {
        connection->session.id = ++clients->last_id;
        link_append(&clients->all, &connection->in_clients);
    }
    clients->count += fits;
    clients->received += fits;
    clients->rejected += !fits;
    lock_release(&clients->lock);
    return fits;
}

void clients_remove(Clients *clients, Connection *connection) {
    lock_acquire(&clients->lock);
    clients->count -= !link_is_alone(&connection->in_clients);
    link_remove(&connection->in_clients);
    lock_release(&clients->lock);
}

Connection *clients_next(Clients *clients, const Connection *after) {
    Link *link = after ? after->in_clients.next : clients->all.next;
    for (; link != &clients->all; link = link->next) {
        Connection *connection = CONTAINER_OF(link, Connection, in_clients);
        if (!connection->killed) return connection;
    }
    return nullptr;
}

INFO_FIELDS(clients, INFO_CLIENTS) {
    Clients *clients = &executor->engine->server->clients;
    int64_t connected = 0, blocked = 0, subscribed = 0, watching = 0;
    int64_t most_input = 0, most_output = 0;
    lock_acquire(&clients->lock);
    for (Connection *each = nullptr; (each = clients_next(clients, each)); connected++) {
        most_input = MAX(most_input, counter_get(&each->input_bytes));
        most_output = MAX(most_output, counter_get(&each->output_bytes));
        blocked += connection_is_blocked(each);
        subscribed += each->session.subscriptions != nullptr;
        watching += transaction_watch_count(&each->session) > 0;
    }
    lock_release(&clients->lock);
    info_int(out, "connected_clients", connected);
    info_int(out, "maxclients", setting_number(&max_clients));
    info_int(out, "client_recent_max_input_buffer", most_input);
    info_int(out, "client_recent_max_output_buffer", most_output);
    info_int(out, "blocked_clients", blocked);
    info_int(out, "pubsub_clients", subscribed);
    info_int(out, "watching_clients", watching);
}

INFO_FIELDS(arrivals, INFO_STATS) {
    Clients *clients = &executor->engine->server->clients;
    lock_acquire(&clients->lock);
    info_int(out, "total_connections_received", clients->received);
    info_int(out, "rejected_connections", clients->rejected);
    lock_release(&clients->lock);
}

INFO_RESET(arrivals) {
    Clients *clients = &executor->engine->server->clients;
    lock_acquire(&clients->lock);
    clients->received = clients->rejected = 0;
    lock_release(&clients->lock);
}
