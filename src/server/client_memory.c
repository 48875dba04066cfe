#include "server/client_memory.h"

#include "base/log.h"
#include "base/setting.h"
#include "commands/memory_limit.h"
#include "commands/transaction.h"
#include "server/server.h"
#include "server/worker.h"

constexpr int CLOSABLE_MIN_BYTES = 64 << 10;
constexpr int LARGE_INPUT_BYTES = 1 << 20;
// A worker counts again when its clients have grown by such a part of the margin.
constexpr int RECOUNT_PER_MARGIN = 64;

// The setting's number is bytes, or if negative a percentage.
static bool parse_share(Slice text, SettingValue *value, Buffer *error) {
    int64_t number;
    bool is_percent = text.size > 0 && text.data[text.size - 1] == '%';
    if (is_percent ? !slice_to_int64(slice_prefix(text, text.size - 1), &number) || number < 0
                   : !setting_parse_bytes(text, &number)) {
        buffer_printf(error, "argument must be a memory or percent value");
        return false;
    }
    if (is_percent && number > 100) {
        buffer_printf(error, "percentage argument must be less or equal to 100");
        return false;
    }
    setting_store_text(value, is_percent ? text : slice_from_int64(&(Digits){}, number));
    counter_set(&value->number, is_percent ? -number : number);
    return true;
}

SETTING(share, .name = "maxmemory-clients", .kind = SETTING_TEXT, .initial = "0",
        .parse = parse_share,
        .summary = "The most that all clients' buffers may take, in bytes or as a percentage of "
                   "maxmemory. With 0, only maxmemory bounds them.");

static int64_t configured_bytes() {
    int64_t number = setting_number(&share);
    if (number == 0) return INT64_MAX;
    return number > 0 ? number : memory_limit_bytes() / 100 * -number;
}

// Clients' buffers displace keys, but not beyond half of the limit. Once no key can go, they have a
// third of the margin.
static int64_t allowed_bytes(Engine *engine, int64_t total) {
    int64_t margin = memory_margin_bytes(), excess = memory_excess_bytes(engine);
    int64_t allowed = INT64_MAX;
    if (memory_is_exhausted(engine)) allowed = MAX(total - excess, 0) + margin / 3;
    else if (excess > -margin) allowed = MAX(memory_limit_bytes() / 2, margin);
    int64_t configured = configured_bytes();
    return MIN(allowed, configured);
}

// Under the Clients' lock.
static int64_t sum_and_find_largest(Clients *clients, Connection **largest) {
    int64_t total = 0, most = CLOSABLE_MIN_BYTES;
    *largest = nullptr;
    for (Connection *each = nullptr; (each = clients_next(clients, each));) {
        int64_t bytes = counter_get(&each->held_bytes);
        total += bytes;
        if (bytes <= most || each->is_spared) continue;
        most = bytes;
        *largest = each;
    }
    return total;
}

int64_t client_memory_total(Server *server) {
    Connection *largest;
    lock_acquire(&server->clients.lock);
    int64_t total = sum_and_find_largest(&server->clients, &largest);
    lock_release(&server->clients.lock);
    return total;
}

static NOINLINE void close_largest(Server *server) {
    Clients *clients = &server->clients;
    Connection *largest;
    int closed = 0;
    lock_acquire(&clients->lock);
    int64_t total = sum_and_find_largest(clients, &largest);
    for (int64_t allowed = allowed_bytes(server->engine, total); largest && total > allowed;) {
        connection_kill(largest);
        closed++;
        total = sum_and_find_largest(clients, &largest);
    }
    clients->evicted += closed;
    lock_release(&clients->lock);
    if (closed)
        log_warning("Closing %d of the clients, whose buffers take too much memory", closed);
}

void client_memory_account(Connection *connection) {
    static thread_local int64_t growth;
    const Session *session = &connection->session;
    int64_t bytes = (int64_t)(connection->input.capacity + session->output.capacity);
    if (UNLIKELY(session->flags & SESSION_IN_MULTI))
        bytes += (int64_t)transaction_memory(session->transaction);
    int64_t before = counter_get(&connection->held_bytes);
    counter_set(&connection->held_bytes, bytes);
    if (LIKELY(bytes <= CLOSABLE_MIN_BYTES)) return;

    connection->is_spared = session->flags & SESSION_NO_EVICT;
    growth += MAX(bytes - before, 0);
    int64_t margin = memory_margin_bytes(), configured = configured_bytes();
    if (growth < MIN(margin, configured) / RECOUNT_PER_MARGIN) return;
    growth = 0;
    close_largest(connection->worker->server);
}

bool client_memory_allows_input(const Connection *connection) {
    const Buffer *input = &connection->input;
    return input->size < LARGE_INPUT_BYTES || input->capacity - input->size > TRANSPORT_ROOM_MIN ||
           memory_has_room(2 * input->size);
}
