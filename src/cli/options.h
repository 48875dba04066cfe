// The command line. Its flags are redis-cli's.
#pragma once
#include <stdint.h>

#include "cli/print.h"

typedef enum { MODE_COMMANDS, MODE_PIPE, MODE_SCAN, MODE_BIGKEYS, MODE_MEMKEYS, MODE_STAT } Mode;

constexpr int64_t REPEATS_NOT_GIVEN = INT64_MIN;

// Texts that were not given are null.
typedef struct Options {
    const char *host, *socket_path;
    int64_t port, connect_timeout_us;
    const char *user, *password, *client_name;
    int64_t database, protocol;
    bool asks_password;

    bool uses_tls, is_insecure;
    const char *ca_file, *ca_folder, *cert_file, *key_file, *server_name;

    Mode mode;
    char **words; // The command, or for --eval its keys and arguments.
    size_t word_count;
    const char *script_path;
    bool appends_input;    // -x
    const char *input_tag; // -X
    int64_t repeats;       // Negative for ever.
    int64_t interval_us, pipe_timeout_us;
    const char *pattern;
    int64_t scan_count;

    Printer printer;
    bool shows_pushes, fails_on_error;
    char *uri; // Owned; the texts that came from it point into it.
} Options;

// Ends the process after --help or --version, or with a message if the line is wrong.
void options_parse(Options *options, int argc, char **argv);
void options_free(Options *options);
