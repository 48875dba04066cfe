#include "server/doorman.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/setting.h"
#include "commands/acl.h"
#include "server/tls.h"
#include "server/worker.h"

SETTING(protected_mode, .name = "protected-mode", .kind = SETTING_BOOL, .initial = "yes",
        .summary = "Whether only this machine may connect while the default user has no password.");

SETTING(
    handshake_seconds, .name = "tls-handshake-timeout", .kind = SETTING_INTEGER, .initial = "10",
    .min = 1, .max = INT32_MAX,
    .summary = "Seconds after which a client that has not completed its TLS handshake is closed.");

bool doorman_is_local(const Connection *connection) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {};
    if (connection->is_unix) return true;
    if (getpeername(connection->transport.fd, &peer.any, &(socklen_t){sizeof peer})) return false;
    if (peer.any.sa_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&peer.v6.sin6_addr);
    return ntohl(peer.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

void doorman_greet(Connection *connection) {
    Session *session = &connection->session;
    const Acl *acl = connection->worker->executor->engine->acl;
    acl_start_session(acl, session);
    if (transport_is_shaking_hands(&connection->transport))
        session->timeout_at_ms = connection->created_ms + 1000 * setting_number(&handshake_seconds);
    if (!setting_is_on(&protected_mode) || !acl->has_no_password || doorman_is_local(connection))
        return;
    resp_error((RespWriter){.buffer = &session->output},
               SLICE("DENIED Redis is running in protected mode because protected mode is enabled "
                     "and no password is set for the default user. Only the server's own machine "
                     "may connect. To let others in, set a password with requirepass or ACL "
                     "SETUSER. If nobody untrusted can reach the server, you may instead start it "
                     "with '--protected-mode no', or send 'CONFIG SET protected-mode no' from its "
                     "machine."));
    session->halted |= HALT_CLOSING;
}

void doorman_end_handshake(Connection *connection) {
    connection->session.timeout_at_ms = NEVER;
    Buffer name = {};
    if (tls_names_are_users() && transport_peer_name(&connection->transport, &name)) {
        Executor *executor = connection->worker->executor;
        access_enter(executor->access);
        executor_tick(executor);
        Call call = call_make(executor, &connection->session, nullptr, nullptr, 0);
        acl_log_in_certified(&call, buffer_slice(&name));
        executor_leave(executor);
    }
    buffer_free(&name);
}
