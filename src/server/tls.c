#include "server/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/lock.h"
#include "base/setting.h"
#include "base/words.h"
#include "net/transport.h"
#include "server/listener.h"

enum { CLIENTS_NO, CLIENTS_YES, CLIENTS_OPTIONAL };

static bool reconfigure(struct Server *, Buffer *error) { return tls_configure(error); }

// The number is OpenSSL's options for turning off the versions that are not named.
static bool parse_protocols(Slice text, SettingValue *value, Buffer *error) {
    static const struct {
        const char *name;
        uint64_t option;
    } versions[] = {{"TLSv1", SSL_OP_NO_TLSv1},
                    {"TLSv1.1", SSL_OP_NO_TLSv1_1},
                    {"TLSv1.2", SSL_OP_NO_TLSv1_2},
                    {"TLSv1.3", SSL_OP_NO_TLSv1_3}};
    Slices words = {};
    Buffer unquoted = {};
    bool valid = words_split(text, &words, &unquoted);
    uint64_t named = words.count ? 0 : SSL_OP_NO_TLSv1_2 | SSL_OP_NO_TLSv1_3;
    VECTOR_EACH (&words, word) {
        size_t i = 0;
        while (i < COUNT_OF(versions) && !slice_is(*word, versions[i].name)) i++;
        if (i < COUNT_OF(versions)) named |= versions[i].option;
        else valid = false;
    }
    vector_free(&words);
    buffer_free(&unquoted);
    if (!valid) {
        buffer_printf(error, "the protocols are TLSv1, TLSv1.1, TLSv1.2 and TLSv1.3");
        return false;
    }
    counter_set(&value->number, SSL_OP_NO_SSL_MASK & ~named);
    setting_store_text(value, text);
    return true;
}

#define TLS_SETTING(variable, ...) SETTING(variable, .apply = reconfigure, __VA_ARGS__)
#define TLS_TEXT(variable, ...) \
    TLS_SETTING(variable, .kind = SETTING_TEXT, .initial = "", __VA_ARGS__)

static bool apply_port(struct Server *server, Buffer *error) {
    return tls_configure(error) && listeners_apply(server, error);
}

SETTING(port, .name = "tls-port", .kind = SETTING_INTEGER, .initial = "0", .min = 0, .max = 65535,
        .apply = apply_port, .summary = "The port to listen on with TLS; 0 for none.");
TLS_TEXT(cert_file, .name = "tls-cert-file", .summary = "Our certificate and its chain, in PEM.");
TLS_TEXT(key_file, .name = "tls-key-file", .summary = "Our private key, in PEM.");
TLS_TEXT(key_pass, .name = "tls-key-file-pass", .flags = SETTING_SECRET,
         .summary = "That key's passphrase.");
TLS_TEXT(client_cert_file, .name = "tls-client-cert-file",
         .summary = "Another certificate, for the connections that we make.");
TLS_TEXT(client_key_file, .name = "tls-client-key-file", .summary = "That certificate's key.");
TLS_TEXT(client_key_pass, .name = "tls-client-key-file-pass", .flags = SETTING_SECRET,
         .summary = "That key's passphrase.");
TLS_TEXT(ca_file, .name = "tls-ca-cert-file",
         .summary = "The authorities whose certificates we trust, in PEM.");
TLS_TEXT(ca_folder, .name = "tls-ca-cert-dir",
         .summary = "A folder of such authorities, prepared with `openssl rehash`.");
TLS_TEXT(dh_file, .name = "tls-dh-params-file", .summary = "Diffie-Hellman parameters, in PEM.");
TLS_TEXT(ciphers, .name = "tls-ciphers", .summary = "OpenSSL's cipher list, up to TLS 1.2.");
TLS_TEXT(suites, .name = "tls-ciphersuites", .summary = "OpenSSL's cipher suites, for TLS 1.3.");
TLS_SETTING(protocols, .name = "tls-protocols", .kind = SETTING_WORDS, .initial = "",
            .parse = parse_protocols, .summary = "The versions to allow; none is TLSv1.2 TLSv1.3.");
TLS_SETTING(prefer_ours, .name = "tls-prefer-server-ciphers", .kind = SETTING_BOOL, .initial = "no",
            .summary = "Whether our order of ciphers counts, rather than the client's.");
TLS_SETTING(auth_clients, .name = "tls-auth-clients", .kind = SETTING_CHOICE, .initial = "yes",
            .choices = CHOICES("no", "yes", "optional"),
            .summary = "Whether clients need a certificate from a trusted authority.");
SETTING(user_field, .name = "tls-auth-clients-user", .kind = SETTING_CHOICE, .initial = "off",
        .choices = CHOICES("off", "CN"),
        .summary = "With CN, a client is logged in as the user that its certificate names.");
TLS_SETTING(for_replication, .name = "tls-replication", .kind = SETTING_BOOL, .initial = "no",
            .summary = "Whether a replica reaches its master through TLS.");
TLS_SETTING(for_migration, .name = "tls-cluster", .kind = SETTING_BOOL, .initial = "no",
            .summary = "Whether MIGRATE reaches its target through TLS.");
TLS_SETTING(caching, .name = "tls-session-caching", .kind = SETTING_BOOL, .initial = "yes",
            .summary = "Whether clients may resume sessions, which makes reconnecting quicker.");
TLS_SETTING(cache_size, .name = "tls-session-cache-size", .kind = SETTING_INTEGER,
            .initial = "20480", .min = 0, .max = INT32_MAX,
            .summary = "How many sessions are kept; 0 for no limit.");
TLS_SETTING(cache_seconds, .name = "tls-session-cache-timeout", .kind = SETTING_INTEGER,
            .initial = "300", .min = 0, .max = INT32_MAX,
            .summary = "For how many seconds a session is kept.");

static Lock contexts_lock;
static SSL_CTX *contexts[TLS_ROLES];

int tls_port() { return (int)setting_number(&port); }
bool tls_for_replication() { return setting_is_on(&for_replication); }
bool tls_for_migration() { return setting_is_on(&for_migration); }
bool tls_names_are_users() { return setting_is_on(&user_field); }

static const char *text_or_null(const Setting *setting) {
    const char *text = setting_text(setting->value);
    return *text ? text : nullptr;
}

static bool blame(const Setting *setting, Buffer *error) {
    const char *text = text_or_null(setting), *reason = tls_take_error();
    if (text) buffer_printf(error, "cannot use %s %s: %s", setting->name, text, reason);
    else buffer_printf(error, "TLS needs %s", setting->name);
    return false;
}

static bool load_identity(SSL_CTX *context, TlsRole role, Buffer *error) {
    bool is_apart = role == TLS_CONNECTS && text_or_null(&client_cert_file_row);
    const Setting *cert = is_apart ? &client_cert_file_row : &cert_file_row;
    const Setting *key = is_apart ? &client_key_file_row : &key_file_row;
    if (SSL_CTX_use_certificate_chain_file(context, setting_text(cert->value)) != 1)
        return blame(cert, error);
    // Given even if it is empty, or OpenSSL would ask at the terminal.
    SSL_CTX_set_default_passwd_cb_userdata(context,
                                           (is_apart ? &client_key_pass : &key_pass)->text);
    bool loaded =
        SSL_CTX_use_PrivateKey_file(context, setting_text(key->value), SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(context) == 1;
    SSL_CTX_set_default_passwd_cb_userdata(context, nullptr);
    return loaded || blame(key, error);
}

// OpenSSL would parse their extensions at first use, when workers already share them.
static void parse_authorities_now(const SSL_CTX *context) {
    STACK_OF(X509) *certificates = X509_STORE_get1_all_certs(SSL_CTX_get_cert_store(context));
    for (int i = 0; i < sk_X509_num(certificates); i++)
        X509_check_purpose(sk_X509_value(certificates, i), -1, 0);
    sk_X509_pop_free(certificates, X509_free);
}

static bool load_authorities(SSL_CTX *context, TlsRole role, Buffer *error) {
    static const int modes[] = {[CLIENTS_NO] = SSL_VERIFY_NONE,
                                [CLIENTS_YES] = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
                                [CLIENTS_OPTIONAL] = SSL_VERIFY_PEER};
    int mode = role == TLS_ACCEPTS ? modes[setting_number(&auth_clients)] : SSL_VERIFY_PEER;
    SSL_CTX_set_verify(context, mode, nullptr);
    const char *file = text_or_null(&ca_file_row), *folder = text_or_null(&ca_folder_row);
    if (file && !SSL_CTX_load_verify_file(context, file)) return blame(&ca_file_row, error);
    if (folder && !SSL_CTX_load_verify_dir(context, folder)) return blame(&ca_folder_row, error);
    parse_authorities_now(context);
    bool verifies = role == TLS_ACCEPTS ? mode != SSL_VERIFY_NONE
                                        : tls_for_replication() || tls_for_migration();
    if (file || folder || !verifies) return true;
    buffer_printf(error, "tls-auth-clients, tls-replication and tls-cluster need "
                         "tls-ca-cert-file or tls-ca-cert-dir");
    return false;
}

static bool load_dh_parameters(SSL_CTX *context, Buffer *error) {
    if (!text_or_null(&dh_file_row)) return SSL_CTX_set_dh_auto(context, 1);
    BIO *file = BIO_new_file(setting_text(&dh_file), "r");
    EVP_PKEY *parameters = file ? PEM_read_bio_Parameters(file, nullptr) : nullptr;
    BIO_free(file);
    if (parameters && SSL_CTX_set0_tmp_dh_pkey(context, parameters)) return true;
    EVP_PKEY_free(parameters);
    return blame(&dh_file_row, error);
}

static bool choose_ciphers(SSL_CTX *context, Buffer *error) {
    SSL_CTX_set_options(context, (uint64_t)setting_number(&protocols));
    if (setting_is_on(&prefer_ours)) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
    if (text_or_null(&ciphers_row) && !SSL_CTX_set_cipher_list(context, setting_text(&ciphers)))
        return blame(&ciphers_row, error);
    if (text_or_null(&suites_row) && !SSL_CTX_set_ciphersuites(context, setting_text(&suites)))
        return blame(&suites_row, error);
    return load_dh_parameters(context, error);
}

static void set_up_sessions(SSL_CTX *context) {
    static const unsigned char owner[] = "ondol";
    SSL_CTX_set_session_id_context(context, owner, sizeof owner - 1);
    SSL_CTX_sess_set_cache_size(context, setting_number(&cache_size));
    SSL_CTX_set_timeout(context, setting_number(&cache_seconds));
    if (setting_is_on(&caching)) return;
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
}

static SSL_CTX *context_new(TlsRole role, Buffer *error) {
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    if (!context) {
        buffer_printf(error, "cannot start OpenSSL: %s", tls_take_error());
        return nullptr;
    }
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS); // An idle connection holds none.
    set_up_sessions(context);
    if (load_identity(context, role, error) && load_authorities(context, role, error) &&
        choose_ciphers(context, error))
        return context;
    SSL_CTX_free(context);
    return nullptr;
}

static void install(TlsRole role, SSL_CTX *context) {
    lock_acquire(&contexts_lock);
    SSL_CTX *old = contexts[role];
    contexts[role] = context;
    lock_release(&contexts_lock);
    SSL_CTX_free(old);
}

bool tls_configure(Buffer *error) {
    if (!tls_port() && !tls_for_replication() && !tls_for_migration()) return true;
    SSL_CTX *accepting = context_new(TLS_ACCEPTS, error);
    SSL_CTX *connecting = accepting ? context_new(TLS_CONNECTS, error) : nullptr;
    ERR_clear_error();
    if (!connecting) {
        SSL_CTX_free(accepting);
        return false;
    }
    install(TLS_ACCEPTS, accepting);
    install(TLS_CONNECTS, connecting);
    return true;
}

void tls_release() {
    for (TlsRole role = 0; role < TLS_ROLES; role++) install(role, nullptr);
}

SSL *tls_new(TlsRole role) {
    lock_acquire(&contexts_lock);
    SSL *ssl = contexts[role] ? SSL_new(contexts[role]) : nullptr;
    lock_release(&contexts_lock);
    return ssl;
}
