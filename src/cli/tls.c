#include "cli/tls.h"

#include <arpa/inet.h>
#include <openssl/ssl.h>

#include "cli/console.h"
#include "net/transport.h"

static bool blame(const char *flag, const char *value) {
    console_note("Cannot use %s %s: %s", flag, value, tls_take_error());
    return false;
}

static bool has_own_authority(const Options *options) {
    return options->ca_file || options->ca_folder;
}

static bool load_authorities(SSL_CTX *context, const Options *options) {
    if (options->is_insecure) return true;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    if (options->ca_file && !SSL_CTX_load_verify_file(context, options->ca_file))
        return blame("--cacert", options->ca_file);
    if (options->ca_folder && !SSL_CTX_load_verify_dir(context, options->ca_folder))
        return blame("--cacertdir", options->ca_folder);
    return has_own_authority(options) || SSL_CTX_set_default_verify_paths(context) ||
           blame("the system's", "authorities");
}

// OpenSSL asks at the terminal for a key's passphrase.
static bool load_identity(SSL_CTX *context, const Options *options) {
    if (!options->cert_file) return true;
    if (SSL_CTX_use_certificate_chain_file(context, options->cert_file) != 1)
        return blame("--cert", options->cert_file);
    const char *key = options->key_file ? options->key_file : options->cert_file;
    return SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) == 1 || blame("--key", key);
}

// Anyone can get a certificate from a public authority, so then the name must be right. A private
// one commonly issues a single certificate for all its servers.
static bool name_server(SSL *ssl, const Options *options) {
    const char *name = options->server_name ? options->server_name : options->host;
    struct in6_addr address;
    if (inet_pton(AF_INET, name, &address) != 1 && inet_pton(AF_INET6, name, &address) != 1)
        SSL_set_tlsext_host_name(ssl, name);
    if (has_own_authority(options) && !options->server_name) return true;
    return SSL_set1_host(ssl, name) || blame("the name", name);
}

SSL *tls_client_new(const Options *options) {
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context) {
        console_note("Cannot start OpenSSL: %s", tls_take_error());
        return nullptr;
    }
    bool is_ready = load_authorities(context, options) && load_identity(context, options);
    SSL *ssl = is_ready ? SSL_new(context) : nullptr;
    SSL_CTX_free(context);
    if (ssl && name_server(ssl, options)) return ssl;
    SSL_free(ssl);
    return nullptr;
}

bool tls_client_explain(const SSL *ssl) {
    long result = SSL_get_verify_result(ssl);
    if (result == X509_V_OK || SSL_get_verify_mode(ssl) == SSL_VERIFY_NONE) return false;
    bool is_misnamed =
        result == X509_V_ERR_HOSTNAME_MISMATCH || result == X509_V_ERR_IP_ADDRESS_MISMATCH;
    console_note("The server's certificate is not trusted: %s. %s",
                 X509_verify_cert_error_string(result),
                 is_misnamed ? "Give the name that it bears with --sni."
                             : "Give its authority's certificate with --cacert.");
    return true;
}
