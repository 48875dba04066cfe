// The CLIENT subcommands that set up client-side caching.
#include <stdlib.h>

#include "base/setting.h"
#include "commands/handler.h"
#include "commands/tracking.h"
#include "server/connection.h"
#include "server/server.h"

#define COMMAND_GROUP "connection"

#define ERR_MODE_SWITCH \
    "before disabling tracking for this client, and then re-enabling it with a different mode."

constexpr int ABOUT_ITSELF = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE;

static bool apply_max_keys(Server *server, Buffer *error);

SETTING(max_keys, .name = "tracking-table-max-keys", .kind = SETTING_INTEGER, .initial = "1000000",
        .min = 0, .max = INT64_MAX, .apply = apply_max_keys,
        .summary = "How many keys are tracked for clients' caches; past that, some are invalidated "
                   "early. 0 is no limit.");

static bool apply_max_keys(Server *server, Buffer *) {
    tracking_set_limit(server->engine, setting_number(&max_keys));
    return true;
}

static const struct {
    const char *name;
    unsigned mode;
} modes[] = {{"bcast", TRACK_BROADCAST},
             {"optin", TRACK_OPT_IN},
             {"optout", TRACK_OPT_OUT},
             {"noloop", TRACK_NO_LOOP}};

typedef struct Options {
    unsigned modes;
    bool redirects;
    int64_t redirect_id;
    Slices prefixes;
} Options;

static unsigned mode_named(Slice name) {
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (slice_is(name, modes[i].name)) return modes[i].mode;
    return 0;
}

static bool parse_options(Call *call, Options *options) {
    for (size_t i = 3; i < call->arg_count; i++) {
        bool has_value = i + 1 < call->arg_count;
        if (has_value && arg_is(call, i, "prefix")) {
            vector_push(&options->prefixes, arg(call, ++i));
        } else if (has_value && arg_is(call, i, "redirect")) {
            if (options->redirects)
                return refuse(call, "ERR A client can only redirect to a single other client");
            if (!arg_int64(call, ++i, &options->redirect_id)) return false;
            options->redirects = true;
        } else {
            unsigned mode = mode_named(arg(call, i));
            if (!mode) return refuse(call, ERR_SYNTAX);
            options->modes |= mode;
        }
    }
    return arg_is(call, 2, "on") || arg_is(call, 2, "off") || refuse(call, ERR_SYNTAX);
}

static bool modes_agree(Call *call, const Options *options) {
    constexpr int OPT_MODES = TRACK_OPT_IN | TRACK_OPT_OUT;
    const Tracker *tracker = call->session->tracker;
    unsigned wanted = options->modes, present = tracker ? tracker->modes : wanted;
    if (options->prefixes.count > 0 && !(wanted & TRACK_BROADCAST))
        return refuse(call, "ERR PREFIX option requires BCAST mode to be enabled");
    if ((wanted ^ present) & TRACK_BROADCAST)
        return refuse(call, "ERR You can't switch BCAST mode on/off " ERR_MODE_SWITCH);
    if (wanted & TRACK_BROADCAST && wanted & OPT_MODES)
        return refuse(call, "ERR OPTIN and OPTOUT are not compatible with BCAST");
    if ((wanted & OPT_MODES) == OPT_MODES)
        return refuse(call, "ERR You can't specify both OPTIN mode and OPTOUT mode");
    if (((wanted | present) & OPT_MODES) == OPT_MODES)
        return refuse(call, "ERR You can't switch OPTIN/OPTOUT mode " ERR_MODE_SWITCH);
    return true;
}

typedef struct Prefix {
    Slice text;
    bool is_new;
    size_t place; // Among the new ones.
} Prefix;

static int compare_prefixes(const void *a, const void *b) {
    return slice_compare(((const Prefix *)a)->text, ((const Prefix *)b)->text);
}

static bool refuse_overlap(Call *call, const Prefix *a, const Prefix *b) {
    bool blames_a = a->is_new && (!b->is_new || a->place < b->place);
    const Prefix *given = blames_a ? a : b, *other = blames_a ? b : a;
    return refusef(call,
                   "ERR Prefix '%.*s' overlaps with %s prefix '%.*s'. Prefixes for a single "
                   "client must not overlap.",
                   SLICE_PRINT(given->text), other->is_new ? "another provided" : "an existing",
                   SLICE_PRINT(other->text));
}

// In sorted order, a prefix of any others is just ahead of one of them.
static bool prefixes_are_apart(Call *call, const Slices *added) {
    const Tracker *tracker = call->session->tracker;
    VECTOR(Prefix) all = {};
    for (size_t i = 0; i < added->count; i++) vector_push(&all, (Prefix){added->items[i], true, i});
    for (size_t i = 0; tracker && i < tracker->prefixes.count; i++)
        vector_push(&all, (Prefix){tracker->prefixes.items[i], false, 0});
    if (all.count > 1) qsort(all.items, all.count, sizeof(Prefix), compare_prefixes);
    bool are_apart = true;
    for (size_t i = 1; are_apart && i < all.count; i++)
        if (slice_starts_with(all.items[i].text, all.items[i - 1].text))
            are_apart = refuse_overlap(call, &all.items[i - 1], &all.items[i]);
    vector_free(&all);
    return are_apart;
}

// The Clients' lock keeps the target from closing until it is known to need the gate for that.
static Replied start(Call *call, const Options *options) {
    Engine *engine = call->executor->engine;
    Clients *clients = &engine->server->clients;
    tracking_set_limit(engine, setting_number(&max_keys));
    lock_acquire(&clients->lock);
    Session *target = nullptr;
    for (Connection *each = nullptr; options->redirects && (each = clients_next(clients, each));)
        if (each->session.id == (uint64_t)options->redirect_id) target = &each->session;
    bool starts = target || !options->redirects;
    if (starts) tracking_start(engine, call->session, options->modes, target, &options->prefixes);
    lock_release(&clients->lock);
    return starts ? reply_ok(call)
                  : reply_error(call, "ERR The client ID you want redirect to does not exist");
}

static Replied switch_tracking(Call *call, Options *options) {
    if (!parse_options(call, options)) return REPLIED;
    if (arg_is(call, 2, "off")) {
        tracking_stop(call->executor->engine, call->session);
        return reply_ok(call);
    }
    if (options->modes & TRACK_BROADCAST && options->prefixes.count == 0 && !call->session->tracker)
        vector_push(&options->prefixes, SLICE(""));
    if (!modes_agree(call, options) || !prefixes_are_apart(call, &options->prefixes))
        return REPLIED;
    return start(call, options);
}

SUBCOMMAND(client, tracking, .arity = -3, .flags = ABOUT_ITSELF | CMD_EXCLUSIVE,
           .acl = ACL_CONNECTION, .since = "6.0.0",
           .syntax = "<ON|OFF> [REDIRECT client-id] [PREFIX prefix] ... [BCAST] [OPTIN] [OPTOUT] "
                     "[NOLOOP]",
           .summary = "Has the server tell the client when keys that it may have cached change.");

static Replied cmd_client_tracking(Call *call) {
    if (!call->session->user) return reply_error(call, "ERR CLIENT TRACKING needs a connection");
    Options options = {};
    switch_tracking(call, &options);
    vector_free(&options.prefixes);
    return REPLIED;
}

SUBCOMMAND(client, caching, .arity = 3, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION,
           .since = "6.0.0", .syntax = "<YES|NO>",
           .summary = "Says whether the keys of the next command are tracked.");

static Replied cmd_client_caching(Call *call) {
    Tracker *tracker = call->session->tracker;
    if (!tracker)
        return reply_error(call, "ERR CLIENT CACHING can be called only when the client is in "
                                 "tracking mode with OPTIN or OPTOUT mode enabled");
    bool yes = arg_is(call, 2, "yes");
    if (!yes && !arg_is(call, 2, "no")) return reply_error(call, ERR_SYNTAX);
    if (!(tracker->modes & (yes ? TRACK_OPT_IN : TRACK_OPT_OUT)))
        return reply_errorf(
            call, "ERR CLIENT CACHING %s is only valid when tracking is enabled in %s mode.",
            yes ? "YES" : "NO", yes ? "OPTIN" : "OPTOUT");
    tracker->next_is_opted = true;
    return reply_ok(call);
}

SUBCOMMAND(client, getredir, .arity = 2, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION,
           .since = "6.0.0", .summary = "Gives the connection that gets this one's invalidations.");

static Replied cmd_client_getredir(Call *call) {
    return reply_int(call, tracking_redirect_of(call->session));
}

static void reply_flags(Call *call, const Tracker *tracker) {
    const char *flags[COUNT_OF(modes) + 3] = {tracker ? "on" : "off"};
    size_t count = 1;
    for (size_t i = 0; tracker && i < COUNT_OF(modes); i++)
        if (tracker->modes & modes[i].mode) flags[count++] = modes[i].name;
    if (tracker && tracker->next_is_opted && tracker->modes & (TRACK_OPT_IN | TRACK_OPT_OUT))
        flags[count++] = tracker->modes & TRACK_OPT_IN ? "caching-yes" : "caching-no";
    if (tracker && tracker->redirect_is_broken) flags[count++] = "broken_redirect";
    reply_set(call, count);
    for (size_t i = 0; i < count; i++) reply_text(call, flags[i]);
}

SUBCOMMAND(client, trackinginfo, .arity = 2, .flags = ABOUT_ITSELF, .acl = ACL_CONNECTION,
           .since = "6.2.0", .summary = "Describes this connection's tracking.");

static Replied cmd_client_trackinginfo(Call *call) {
    const Tracker *tracker = call->session->tracker;
    size_t prefix_count = tracker ? tracker->prefixes.count : 0;
    reply_map(call, 3);
    reply_text(call, "flags"), reply_flags(call, tracker);
    reply_named_int(call, "redirect", tracking_redirect_of(call->session));
    reply_text(call, "prefixes"), reply_array(call, prefix_count);
    for (size_t i = 0; i < prefix_count; i++) reply_bulk(call, tracker->prefixes.items[i]);
    return REPLIED;
}
