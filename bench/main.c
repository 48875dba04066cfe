// ondol-load: a load generator that costs far less per command than the servers it measures.
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "check.h"
#include "clock.h"
#include "crowd.h"
#include "template.h"

static const char USAGE[] =
    "Usage: ondol-load (--port N | --socket PATH) [OPTION]... COMMAND...\n"
    "Repeats the commands against a server on this machine and prints a tally as JSON.\n"
    "An error reply ends the run with status 1. SIGTERM ends it early, with its tally.\n"
    "\n"
    "  --connections N   senders (50)\n"
    "  --pipeline N      commands in each sender's batch (1)\n"
    "  --probe           one sender, one command at a time: longest_wait_ns is a latency\n"
    "  --count N         stop after N repetitions (10000000000)\n"
    "  --ms N            stop after N milliseconds (1000)\n"
    "  --warm-up-ms N    run this long before counting (0)\n"
    "  --subscribers N   clients that must each get one message per command (0)\n"
    "  --channel NAME    what they subscribe to (news)\n"
    "  --consumers N     clients of which one must get a reply for each command (0)\n"
    "  --consume TEXT    the command that they repeat (BLPOP jobs 0)\n"
    "  --rate N          offer N commands a second, and report p99_ns and p999_ns\n"
    "  --reconnect N     take a new connection for every Nth batch\n"
    "  --first N         the first value of seq (0)\n"
    "  --seed N          for rand (0)\n"
    "  --server-pid N    report this process's CPU time as server_cpu_ns\n"
    "  --resp3           greet with HELLO 3\n"
    "  --tls             speak TLS, and accept any certificate\n"
    "\n"
    "Example: ondol-load --port 6379 --pipeline 64 'SET key:<rand(1000000):8> <text:40>'\n"
    "docs/benchmarks.md describes the fields.\n";

constexpr int NS_PER_MS = 1000000;
constexpr int MS_MAX = 3600 * 1000;
constexpr int CLIENTS_MAX = 20000;
constexpr int PIPELINE_MAX = 100000;
constexpr int RATE_MAX = 100000000;
static const uint64_t COUNT_MAX = 10000000000;

typedef struct {
    CrowdShape shape;
    Cursor cursor;
    uint64_t count, duration_ms, warm_up_ms;
    pid_t server_pid;
} Options;

static const struct option OPTION_NAMES[] = {
    {"port", required_argument, nullptr, 'p'},
    {"socket", required_argument, nullptr, 'u'},
    {"connections", required_argument, nullptr, 'c'},
    {"pipeline", required_argument, nullptr, 'P'},
    {"probe", no_argument, nullptr, 'L'},
    {"count", required_argument, nullptr, 'n'},
    {"ms", required_argument, nullptr, 't'},
    {"warm-up-ms", required_argument, nullptr, 'w'},
    {"subscribers", required_argument, nullptr, 'S'},
    {"channel", required_argument, nullptr, 'C'},
    {"consumers", required_argument, nullptr, 'B'},
    {"consume", required_argument, nullptr, 'b'},
    {"rate", required_argument, nullptr, 'r'},
    {"reconnect", required_argument, nullptr, 'R'},
    {"tls", no_argument, nullptr, 'T'},
    {"first", required_argument, nullptr, 'f'},
    {"seed", required_argument, nullptr, 's'},
    {"server-pid", required_argument, nullptr, 'i'},
    {"resp3", no_argument, nullptr, '3'},
    {"help", no_argument, nullptr, 'h'},
    {0},
};

static volatile sig_atomic_t stop_requested;

static void request_stop(int signal_number) { stop_requested = signal_number; }

static uint64_t option_number(uint64_t least, uint64_t most) {
    char *end;
    uint64_t number = strtoull(optarg, &end, 10);
    if (!isdigit((unsigned char)*optarg) || *end != '\0' || number < least || number > most)
        errx(EXIT_FAILURE, "'%s' is not a number from %" PRIu64 " to %" PRIu64, optarg, least,
             most);
    return number;
}

// Names the key exchange, which would otherwise follow this machine's configuration of OpenSSL.
static SSL_CTX *tls_context() {
    SSL_CTX *context = check_memory(SSL_CTX_new(TLS_client_method()));
    if (!SSL_CTX_set1_groups_list(context, "X25519")) errx(EXIT_FAILURE, "OpenSSL lacks X25519");
    return context;
}

static void apply_option(Options *options, int option) {
    CrowdShape *shape = &options->shape;
    switch (option) {
    case 'p': shape->address.port = (uint16_t)option_number(1, UINT16_MAX); break;
    case 'u': shape->address.socket_path = optarg; break;
    case 'c': shape->senders = option_number(1, CLIENTS_MAX); break;
    case 'P': shape->pipeline = option_number(1, PIPELINE_MAX); break;
    case 'L': shape->senders = shape->pipeline = 1; break;
    case 'n': options->count = option_number(1, COUNT_MAX); break;
    case 't': options->duration_ms = option_number(1, MS_MAX); break;
    case 'w': options->warm_up_ms = option_number(0, MS_MAX); break;
    case 'S': shape->subscribers = option_number(0, CLIENTS_MAX); break;
    case 'C': shape->channel = optarg; break;
    case 'B': shape->consumers = option_number(0, CLIENTS_MAX); break;
    case 'b': shape->consume = optarg; break;
    case 'r': shape->rate = option_number(1, RATE_MAX); break;
    case 'R': shape->reconnect = option_number(1, COUNT_MAX); break;
    case 'T': shape->address.tls = tls_context(); break;
    case 'f': options->cursor.ordinal = option_number(0, INT64_MAX); break;
    case 's': options->cursor.random_state = option_number(0, INT64_MAX); break;
    case 'i': options->server_pid = (pid_t)option_number(1, INT32_MAX); break;
    case '3': shape->resp3 = true; break;
    case 'h': fputs(USAGE, stdout); exit(EXIT_SUCCESS);
    default: errx(EXIT_FAILURE, "try --help");
    }
}

static Options parse_options(int argc, char *argv[]) {
    Options options = {
        .shape = {.senders = 50, .pipeline = 1, .channel = "news", .consume = "BLPOP jobs 0"},
        .count = COUNT_MAX,
        .duration_ms = 1000};
    for (int option; (option = getopt_long(argc, argv, "", OPTION_NAMES, nullptr)) != -1;)
        apply_option(&options, option);
    if (!options.shape.address.port && !options.shape.address.socket_path)
        errx(EXIT_FAILURE, "name the server with --port or --socket; try --help");
    if (optind == argc) errx(EXIT_FAILURE, "no command to send; try --help");
    return options;
}

// User and kernel time of all the process's threads; zero if there is no process.
static uint64_t cpu_time_ns(pid_t pid) {
    clockid_t clock;
    if (pid == 0) return 0;
    errno = clock_getcpuclockid(pid, &clock);
    if (errno != 0) err(EXIT_FAILURE, "process %d", pid);
    return clock_read_ns(clock);
}

static void measure(Crowd *crowd, const Options *options) {
    uint64_t server_ns = cpu_time_ns(options->server_pid);
    uint64_t own_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    Tally tally = crowd_run(
        crowd, (Bounds){options->count, options->duration_ms * NS_PER_MS, &stop_requested});
    server_ns = cpu_time_ns(options->server_pid) - server_ns;
    own_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - own_ns;

    printf("{\"repetitions\": %" PRIu64 ", \"commands\": %" PRIu64 ", \"nulls\": %" PRIu64
           ", \"reply_bytes\": %" PRIu64 ", \"elapsed_ns\": %" PRIu64
           ", \"longest_wait_ns\": %" PRIu64 ", \"p99_ns\": %" PRIu64 ", \"p999_ns\": %" PRIu64
           ", \"server_cpu_ns\": %" PRIu64 ", \"own_cpu_ns\": %" PRIu64 ", \"next_seq\": %" PRIu64
           "}\n",
           tally.repetitions, tally.commands, tally.nulls, tally.reply_bytes, tally.elapsed_ns,
           tally.longest_wait_ns, tally.p99_ns, tally.p999_ns, server_ns, own_ns,
           options->cursor.ordinal);
}

static void allow_many_connections() {
    struct rlimit files;
    check_call(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
    files.rlim_cur = files.rlim_max;
    check_call(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
}

int main(int argc, char *argv[]) {
    Options options = parse_options(argc, argv);
    allow_many_connections();
    signal(SIGPIPE, SIG_IGN); // OpenSSL writes without MSG_NOSIGNAL.
    Template *template = template_new(argv + optind, (size_t)(argc - optind));
    Crowd *crowd = crowd_new(options.shape, template, &options.cursor);
    signal(SIGTERM, request_stop);
    crowd_run(crowd, (Bounds){options.count, options.warm_up_ms * NS_PER_MS, &stop_requested});

    // Tells a driver that has put this run in the background that it may go on.
    puts("started");
    check_call(fflush(stdout), "standard output");
    measure(crowd, &options);

    crowd_free(crowd);
    template_free(template);
    SSL_CTX_free(options.shape.address.tls);
    return EXIT_SUCCESS;
}
