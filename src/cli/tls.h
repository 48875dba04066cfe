// The client's side of TLS, from its options.
#pragma once
#include "cli/options.h"

struct ssl_st *tls_client_new(const Options *options); // Null after saying why not.

// Says what to try, if it was the server's certificate that made the handshake fail.
bool tls_client_explain(const struct ssl_st *ssl);
