// OpenSSL never touches the socket: it reads what one recv brought and writes into a buffer. A
// turn therefore costs the same system calls as without TLS, however many records it has.
#include "net/transport.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/check.h"
#include "base/log.h"
#include "base/mem.h"

constexpr size_t RECEIVE_MAX = 64 << 10;
constexpr size_t SEAL_MAX = 128 << 10;
constexpr size_t SEAL_OVERHEAD = 256;  // What the usual ciphers add to that much.
constexpr size_t UNSENT_MAX = 1 << 20; // Reached only by provoking alerts and reading none.

typedef struct TlsStream {
    SSL *ssl;
    Slice arrived; // Only during transport_receive.
    Buffer unsent; // Encrypted.
    int end;       // 0 while it is open, then EPIPE once the peer has ended, or EPROTO.
} TlsStream;

static int read_arrived(BIO *bio, char *into, size_t room, size_t *size) {
    TlsStream *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *size = MIN(room, tls->arrived.size);
    if (*size == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(into, tls->arrived.data, *size);
    tls->arrived = slice_from(tls->arrived, *size);
    return 1;
}

static int write_unsent(BIO *bio, const char *data, size_t size, size_t *written) {
    TlsStream *tls = BIO_get_data(bio);
    buffer_append(&tls->unsent, (Slice){data, size});
    *written = size;
    return 1;
}

static long control(BIO *, int request, long, void *) { return request == BIO_CTRL_FLUSH; }

static BIO_METHOD *stream_method;

static void make_stream_method() {
    stream_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "ondol");
    ASSERT(stream_method);
    BIO_meth_set_read_ex(stream_method, read_arrived);
    BIO_meth_set_write_ex(stream_method, write_unsent);
    BIO_meth_set_ctrl(stream_method, control);
}

static TlsStream *stream_new(SSL *ssl) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_stream_method);
    BIO *bio = BIO_new(stream_method);
    ASSERT(ssl && bio);
    TlsStream *tls = mem_zalloc(sizeof *tls);
    tls->ssl = ssl;
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    return tls;
}

const char *tls_take_error() {
    unsigned long first = ERR_get_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(first) ? strerror(ERR_GET_REASON(first)) : ERR_reason_error_string(first);
    return reason ? reason : "unknown reason";
}

// After a call to OpenSSL that did not succeed. It leaves the thread's error queue empty, which
// SSL_get_error needs of the next call.
static void note_outcome(TlsStream *tls, int result) {
    int outcome = SSL_get_error(tls->ssl, result);
    if (outcome == SSL_ERROR_WANT_READ) return;
    tls->end = outcome == SSL_ERROR_ZERO_RETURN ? EPIPE : EPROTO;
    if (tls->end == EPROTO) log_warning("A TLS connection failed: %s", tls_take_error());
}

void transport_accept_tls(Transport *transport, SSL *ssl) {
    transport->tls = stream_new(ssl);
    SSL_set_accept_state(transport->tls->ssl);
}

bool transport_connect_tls(Transport *transport, SSL *ssl) {
    if (!ssl) return false;
    transport->tls = stream_new(ssl);
    note_outcome(transport->tls, SSL_connect(ssl));
    return !transport->tls->end;
}

// Whether everything has gone. If not, errno says why.
static bool flush(Transport *transport) {
    Buffer *unsent = &transport->tls->unsent;
    if (unsent->size == 0) return true;
    ssize_t size = send(transport->fd, unsent->data, unsent->size, MSG_NOSIGNAL);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    if (size >= 0 && (size_t)size < unsent->size) {
        buffer_drop(unsent, (size_t)size);
        errno = EAGAIN;
        return false;
    }
    int error = errno;
    buffer_free(unsent);
    errno = error;
    return size >= 0;
}

void transport_close(Transport *transport) {
    TlsStream *tls = transport->tls;
    if (tls) {
        if (tls->end != EPROTO && SSL_is_init_finished(tls->ssl)) SSL_shutdown(tls->ssl);
        ERR_clear_error();
        flush(transport);
        SSL_free(tls->ssl);
        buffer_free(&tls->unsent);
        mem_free(tls);
    }
    if (transport->fd >= 0) close(transport->fd);
    *transport = (Transport){.fd = -1};
}

// Uses up all that has arrived. OpenSSL keeps the start of a record until the rest comes.
static size_t decrypt(TlsStream *tls, char *into, size_t room) {
    size_t done = 0;
    while (tls->arrived.size > 0 && !tls->end) {
        size_t size;
        if (SSL_read_ex(tls->ssl, into + done, room - done, &size)) done += size;
        else note_outcome(tls, 0);
    }
    tls->arrived = (Slice){};
    if (tls->unsent.size > UNSENT_MAX) tls->end = EPROTO;
    return done;
}

static NOINLINE ssize_t receive_tls(Transport *transport, char *into, size_t room) {
    ASSERT(room >= TRANSPORT_ROOM_MIN);
    TlsStream *tls = transport->tls;
    if (!tls->end) {
        // The text is no longer than what arrives, plus the record that this may complete.
        char sealed[RECEIVE_MAX];
        ssize_t size =
            recv(transport->fd, sealed, MIN(sizeof sealed, room - SSL3_RT_MAX_PLAIN_LENGTH), 0);
        if (size < 0 && (errno == EAGAIN || errno == EINTR)) return size;
        if (size <= 0) {
            tls->end = EPIPE;
            return size;
        }
        tls->arrived = (Slice){sealed, (size_t)size};
        size_t text_size = decrypt(tls, into, room);
        flush(transport);
        // An end that came behind some text is for the next call, which this makes poll ask for.
        if (tls->end) shutdown(transport->fd, SHUT_RD);
        if (text_size > 0) return (ssize_t)text_size;
    }
    errno = tls->end ? tls->end : EAGAIN;
    return tls->end == EPIPE ? 0 : -1;
}

ssize_t transport_receive(Transport *transport, char *into, size_t room) {
    return transport->tls ? receive_tls(transport, into, room) : recv(transport->fd, into, room, 0);
}

static NOINLINE ssize_t send_tls(Transport *transport, Slice bytes) {
    TlsStream *tls = transport->tls;
    if (!flush(transport)) return -1;
    if (tls->end == EPROTO || transport_is_shaking_hands(transport)) {
        errno = tls->end ? tls->end : EAGAIN;
        return -1;
    }
    size_t size = MIN(bytes.size, SEAL_MAX);
    // Otherwise the buffer would grow by copying, a record at a time.
    if (size > 0) buffer_reserve(&tls->unsent, size + SEAL_OVERHEAD);
    if (size > 0 && !SSL_write_ex(tls->ssl, bytes.data, size, &size)) {
        note_outcome(tls, 0);
        errno = tls->end = EPROTO;
        return -1;
    }
    return flush(transport) || errno == EAGAIN || errno == EINTR ? (ssize_t)size : -1;
}

ssize_t transport_send(Transport *transport, Slice bytes) {
    if (transport->tls) return send_tls(transport, bytes);
    return send(transport->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
}

bool transport_wants_to_write(const Transport *transport, bool has_bytes) {
    const TlsStream *tls = transport->tls;
    if (!tls) return has_bytes;
    return tls->unsent.size > 0 ||
           (has_bytes && (tls->end || !transport_is_shaking_hands(transport)));
}

bool transport_is_shaking_hands(const Transport *transport) {
    return transport->tls && !SSL_is_init_finished(transport->tls->ssl);
}

bool transport_peer_name(const Transport *transport, Buffer *out) {
    const SSL *ssl = transport->tls ? transport->tls->ssl : nullptr;
    const X509 *certificate = ssl ? SSL_get0_peer_certificate(ssl) : nullptr;
    if (!certificate || SSL_get_verify_result(ssl) != X509_V_OK) return false;
    const X509_NAME *subject = X509_get_subject_name(certificate);
    int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (index < 0) return false;
    unsigned char *name;
    int size =
        ASN1_STRING_to_UTF8(&name, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
    ERR_clear_error();
    if (size < 0) return false;
    buffer_append(out, (Slice){(char *)name, (size_t)size});
    OPENSSL_free(name);
    return true;
}
