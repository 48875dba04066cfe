// The tls-* settings, and the OpenSSL contexts that are made from them.
//
// Threads: tls_configure reads settings, so it runs at start-up or under the exclusive gate. The
//          rest may be used anywhere. A connection keeps the context that it began with.
#pragma once
#include "base/buffer.h"

typedef enum { TLS_ACCEPTS, TLS_CONNECTS, TLS_ROLES } TlsRole;

// Reads the certificates, if any setting asks for TLS. On failure the earlier ones stay in use.
bool tls_configure(Buffer *error);
void tls_release();

int tls_port();             // 0 if there is none.
bool tls_for_replication(); // Whether a replica reaches its primary through TLS.
bool tls_for_migration();   // Whether MIGRATE reaches its target so.
bool tls_names_are_users(); // Whether a client's certificate logs it in.

struct ssl_st *tls_new(TlsRole role); // Null if no setting asks for TLS.
