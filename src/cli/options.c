#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/number.h"
#include "base/version.h"
#include "cli/console.h"

static const char usage[] =
    "Usage: ondol-cli [OPTION ...] [COMMAND [ARGUMENT ...]]\n"
    "\n"
    "Without a command it gives a prompt, or runs the lines of standard input.\n"
    "\n"
    "Connection:\n"
    "  -h HOST, -p PORT      the server (127.0.0.1, 6379)\n"
    "  -s PATH               its Unix socket instead\n"
    "  -u URI                redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]; rediss:// for TLS\n"
    "  -a, --pass PASSWORD   REDISCLI_AUTH in the environment is safer, as is --askpass\n"
    "  --user NAME           log in as this user\n"
    "  -n DB, --name NAME    the database, and a name for the connection\n"
    "  -2, -3                the protocol (RESP2)\n"
    "  -t SECONDS            how long connecting may take\n"
    "  --tls                 with --cacert FILE, --cacertdir FOLDER, --cert FILE, --key FILE,\n"
    "                        --sni NAME or --insecure\n"
    "\n"
    "Commands:\n"
    "  -r N, -i SECONDS      repeat N times (-1 for ever), with a pause between\n"
    "  -x, -X WORD           standard input is the last argument, or stands for WORD\n"
    "  -e                    exit with 1 after an error reply\n"
    "  --eval FILE [KEY ...] [, ARGUMENT ...]   run a Lua script\n"
    "\n"
    "Output:\n"
    "  --raw, --no-raw       bare values (as in a pipe), or with types (as on a terminal)\n"
    "  -d TEXT, -D TEXT      what follows each raw value, and each raw reply\n"
    "  --csv, --json\n"
    "  --show-pushes yes|no  whether to print RESP3 pushes (on a terminal)\n"
    "\n"
    "Tools:\n"
    "  --pipe                send standard input, as RESP or plain lines, at full speed\n"
    "  --pipe-timeout N      give up after N seconds without a reply (30; 0 for never)\n"
    "  --scan                list keys; also --pattern GLOB and --count N\n"
    "  --bigkeys, --memkeys  the biggest keys of each type, by length or by memory\n"
    "  --stat                a line of figures each second, or as -i and -r say\n";

// Past the letters.
enum {
    USER = 256,
    ASKPASS,
    NAME,
    NO_AUTH_WARNING,
    TLS,
    INSECURE,
    CACERT,
    CACERTDIR,
    CERT,
    KEY,
    SNI,
    RAW,
    NO_RAW,
    CSV,
    JSON,
    SHOW_PUSHES,
    EVAL,
    PIPE,
    PIPE_TIMEOUT,
    SCAN,
    PATTERN,
    COUNT,
    BIGKEYS,
    MEMKEYS,
    STAT,
    HELP,
};

// The plus stops it at the command, whose arguments may look like flags.
static const char letters[] = "+:h:p:s:u:a:n:t:r:i:X:d:D:23xev";

#define FLAG(name, id) {name, no_argument, nullptr, id}
#define VALUE(name, id) {name, required_argument, nullptr, id}

static const struct option long_options[] = {
    VALUE("pass", 'a'),
    VALUE("user", USER),
    FLAG("askpass", ASKPASS),
    VALUE("name", NAME),
    FLAG("no-auth-warning", NO_AUTH_WARNING),
    FLAG("tls", TLS),
    FLAG("insecure", INSECURE),
    VALUE("cacert", CACERT),
    VALUE("cacertdir", CACERTDIR),
    VALUE("cert", CERT),
    VALUE("key", KEY),
    VALUE("sni", SNI),
    FLAG("raw", RAW),
    FLAG("no-raw", NO_RAW),
    FLAG("csv", CSV),
    FLAG("json", JSON),
    VALUE("show-pushes", SHOW_PUSHES),
    VALUE("eval", EVAL),
    FLAG("pipe", PIPE),
    VALUE("pipe-timeout", PIPE_TIMEOUT),
    FLAG("scan", SCAN),
    VALUE("pattern", PATTERN),
    VALUE("count", COUNT),
    FLAG("bigkeys", BIGKEYS),
    FLAG("memkeys", MEMKEYS),
    FLAG("stat", STAT),
    FLAG("help", HELP),
    FLAG("version", 'v'),
    {},
};

#define REFUSE(...) (console_note(__VA_ARGS__), exit(EXIT_FAILURE))

static int64_t integer(const char *what, const char *text, int64_t min, int64_t max) {
    int64_t value;
    if (slice_to_int64(slice_of(text), &value) && value >= min && value <= max) return value;
    REFUSE("'%s' is not a valid %s.", text, what);
}

static int64_t microseconds(const char *text) {
    char *end;
    double seconds = strtod(text, &end);
    if (end > text && !*end && seconds >= 0 && seconds < 1e9) return (int64_t)(seconds * 1e6);
    REFUSE("'%s' is not a valid number of seconds.", text);
}

static int64_t port_number(const char *text) { return integer("port", text, 1, UINT16_MAX); }
static int64_t database_number(const char *text) {
    return integer("database number", text, 0, INT32_MAX);
}

// In place.
static char *percent_decode(char *text) {
    char *out = text;
    for (const char *at = text; *at; out++) {
        bool is_escape = *at == '%';
        if (is_escape && !(isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])))
            REFUSE("In a URI, write a percent sign as %%25.");
        *out = is_escape ? (char)strtol((char[]){at[1], at[2], '\0'}, nullptr, 16) : *at;
        at += is_escape ? 3 : 1;
    }
    *out = '\0';
    return text;
}

// Ends the text before `mark` there, and returns what follows. Null stays null.
static char *split_at(char *mark) {
    if (mark) *mark++ = '\0';
    return mark;
}

static void parse_uri(Options *options, const char *uri) {
    if (options->uri) REFUSE("Give -u only once.");
    char *scheme = options->uri = mem_copy_text(slice_of(uri));
    char *rest = split_at(strstr(scheme, "://"));
    bool is_secure = !strcasecmp(scheme, "rediss") || !strcasecmp(scheme, "valkeys");
    if (!rest || !(is_secure || !strcasecmp(scheme, "redis") || !strcasecmp(scheme, "valkey")))
        REFUSE("A URI starts with redis:// or, for TLS, rediss://.");
    options->uses_tls |= is_secure;
    rest += strlen("//");

    char *host = split_at(strrchr(rest, '@'));
    if (host) {
        char *password = split_at(strchr(rest, ':'));
        if (password && *rest) options->user = percent_decode(rest);
        options->password = percent_decode(password ? password : rest);
    } else {
        host = rest;
    }
    char *database = split_at(strchr(host, '/'));
    char *after_brackets = *host == '[' ? split_at(strchr(++host, ']')) : nullptr;
    char *port = split_at(strchr(after_brackets ? after_brackets : host, ':'));
    if (*host) options->host = host;
    if (port) options->port = port_number(port);
    if (database && *database) options->database = database_number(database);
}

// False if the flag is about something else.
static bool take_connection_flag(Options *options, int flag, const char *value) {
    switch (flag) {
    case 'h': options->host = value; break;
    case 'p': options->port = port_number(value); break;
    case 's': options->socket_path = value; break;
    case 'u': parse_uri(options, value); break;
    case 'a': options->password = value; break;
    case 'n': options->database = database_number(value); break;
    case 't': options->connect_timeout_us = microseconds(value); break;
    case '2': options->protocol = 2; break;
    case '3': options->protocol = 3; break;
    case USER: options->user = value; break;
    case ASKPASS: options->asks_password = true; break;
    case NAME: options->client_name = value; break;
    case TLS: options->uses_tls = true; break;
    case INSECURE: options->is_insecure = true; break;
    case CACERT: options->ca_file = value; break;
    case CACERTDIR: options->ca_folder = value; break;
    case CERT: options->cert_file = value; break;
    case KEY: options->key_file = value; break;
    case SNI: options->server_name = value; break;
    default: return false;
    }
    return true;
}

static bool take_task_flag(Options *options, int flag, const char *value) {
    switch (flag) {
    case 'r': options->repeats = integer("number of repeats", value, INT64_MIN, INT64_MAX); break;
    case 'i': options->interval_us = microseconds(value); break;
    case 'x': options->appends_input = true; break;
    case 'X': options->input_tag = value; break;
    case 'e': options->fails_on_error = true; break;
    case 'd': options->printer.between_values = slice_of(value); break;
    case 'D': options->printer.after_reply = slice_of(value); break;
    case RAW: options->printer.format = FORMAT_RAW; break;
    case NO_RAW: options->printer.format = FORMAT_STANDARD; break;
    case CSV: options->printer.format = FORMAT_CSV; break;
    case JSON: options->printer.format = FORMAT_JSON; break;
    case SHOW_PUSHES: options->shows_pushes = ascii_lower(*value) == 'y'; break;
    case EVAL: options->script_path = value; break;
    case PIPE: options->mode = MODE_PIPE; break;
    case PIPE_TIMEOUT: options->pipe_timeout_us = microseconds(value); break;
    case SCAN: options->mode = MODE_SCAN; break;
    case PATTERN: options->pattern = value; break;
    case COUNT: options->scan_count = integer("count", value, 1, INT32_MAX); break;
    case BIGKEYS: options->mode = MODE_BIGKEYS; break;
    case MEMKEYS: options->mode = MODE_MEMKEYS; break;
    case STAT: options->mode = MODE_STAT; break;
    default: return false;
    }
    return true;
}

[[noreturn]] static void answer(const char *text) {
    buffer_append(console_output(), slice_of(text));
    console_flush();
    exit(EXIT_SUCCESS);
}

static void check_combination(const Options *options) {
    bool has_command = options->word_count > 0 || options->script_path;
    if (options->mode != MODE_COMMANDS && has_command)
        REFUSE("--pipe, --scan, --bigkeys, --memkeys and --stat take no command.");
    if ((options->appends_input || options->input_tag) && !has_command)
        REFUSE("-x and -X need a command.");
    if (!options->uses_tls && (options->ca_file || options->ca_folder || options->cert_file))
        REFUSE("--cacert, --cacertdir and --cert need --tls.");
    if (options->user && !options->password && !options->asks_password)
        REFUSE("--user needs a password: set REDISCLI_AUTH, or add --askpass or -a PASSWORD.");
}

void options_parse(Options *options, int argc, char **argv) {
    bool is_terminal = isatty(STDOUT_FILENO), warns = true;
    *options = (Options){.host = "127.0.0.1",
                         .port = 6379,
                         .repeats = REPEATS_NOT_GIVEN,
                         .pipe_timeout_us = 30'000'000,
                         .scan_count = 1000,
                         .shows_pushes = is_terminal,
                         .printer = {.format = is_terminal ? FORMAT_STANDARD : FORMAT_RAW,
                                     .is_for_terminal = is_terminal,
                                     .between_values = SLICE("\n"),
                                     .after_reply = SLICE("\n"),
                                     .out = console_output(),
                                     .drain = console_flush}};
    for (int at = 1, flag; (flag = getopt_long(argc, argv, letters, long_options, nullptr)) != -1;
         at = optind) {
        if (take_connection_flag(options, flag, optarg) || take_task_flag(options, flag, optarg))
            continue;
        if (flag == HELP || (flag == ':' && optopt == 'h')) answer(usage);
        if (flag == 'v') answer("ondol-cli " ONDOL_VERSION "\n");
        if (flag == ':') REFUSE("%s needs a value.", argv[at]);
        if (flag != NO_AUTH_WARNING)
            REFUSE("There is no option %s. See ondol-cli --help.", argv[at]);
        warns = false;
    }
    options->words = argv + optind;
    options->word_count = (size_t)(argc - optind);
    if (!options->protocol) options->protocol = options->printer.format == FORMAT_JSON ? 3 : 2;
    if (options->password && warns)
        console_note("Warning: other users can see a password on the command line. "
                     "REDISCLI_AUTH and --askpass are safer.");
    const char *inherited = getenv("REDISCLI_AUTH");
    if (!options->password && inherited && *inherited) options->password = inherited;
    check_combination(options);
}

void options_free(Options *options) { mem_free(options->uri); }
