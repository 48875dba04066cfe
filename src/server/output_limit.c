#include "server/output_limit.h"

#include <inttypes.h>

#include "base/setting.h"
#include "base/words.h"

typedef enum { CLASS_NORMAL, CLASS_REPLICA, CLASS_PUBSUB, CLASSES } ClientClass;
enum { HARD_BYTES, SOFT_BYTES, SOFT_SECONDS, FIGURES };

static const char *const class_names[CLASSES] = {"normal", "slave", "pubsub"};

// The setting's value, in a form that may be read outside the gate.
static Counter limits[CLASSES][FIGURES];

// Reads "class hard soft seconds".
static const char *parse_class(const Slice *words, int64_t figures[CLASSES][FIGURES]) {
    ClientClass class = slice_is(words[0], "replica") ? CLASS_REPLICA : CLASSES;
    for (ClientClass each = 0; each < CLASSES; each++)
        if (slice_is(words[0], class_names[each])) class = each;
    if (class == CLASSES) return "Invalid client class specified in buffer limit configuration.";
    int64_t *own = figures[class];
    if (setting_parse_bytes(words[1], &own[HARD_BYTES]) &&
        setting_parse_bytes(words[2], &own[SOFT_BYTES]) &&
        slice_to_int64(words[3], &own[SOFT_SECONDS]) && own[SOFT_SECONDS] >= 0)
        return nullptr;
    return "Error in hard, soft or soft_seconds setting in buffer limit configuration.";
}

static void store_limits(int64_t figures[CLASSES][FIGURES], SettingValue *value) {
    Buffer text = {};
    for (ClientClass class = 0; class < CLASSES; class++) {
        buffer_printf(&text, "%s%s", class ? " " : "", class_names[class]);
        for (size_t i = 0; i < FIGURES; i++) {
            counter_set(&limits[class][i], figures[class][i]);
            buffer_printf(&text, " %" PRId64, figures[class][i]);
        }
    }
    setting_store_text(value, buffer_slice(&text));
    buffer_free(&text);
}

// Classes that the text does not name keep their limits.
static bool parse_limits(Slice text, SettingValue *value, Buffer *error) {
    int64_t figures[CLASSES][FIGURES];
    for (ClientClass class = 0; class < CLASSES; class++)
        for (size_t i = 0; i < FIGURES; i++) figures[class][i] = counter_get(&limits[class][i]);

    Slices words = {};
    Buffer unquoted = {};
    const char *problem = nullptr;
    if (!words_split(text, &words, &unquoted) || words.count % (1 + FIGURES))
        problem = "Wrong number of arguments in buffer limit configuration.";
    for (size_t i = 0; !problem && i < words.count; i += 1 + FIGURES)
        problem = parse_class(words.items + i, figures);
    vector_free(&words);
    buffer_free(&unquoted);

    if (problem) buffer_append(error, slice_of(problem));
    else store_limits(figures, value);
    return !problem;
}

SETTING(output_limits, .name = "client-output-buffer-limit", .kind = SETTING_WORDS,
        .initial = "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60", .parse = parse_limits,
        .summary = "For each class of client: the unsent bytes at which it is closed at once, and "
                   "those at which it is closed after so many seconds. 0 is no limit.");

bool output_is_over_limit(const Session *session, int64_t now_ms, int64_t *over_soft_since_ms) {
    const Counter *own =
        limits[session->flags & (SESSION_SUBSCRIBED | SESSION_MONITOR) ? CLASS_PUBSUB
                                                                       : CLASS_NORMAL];
    int64_t unsent = (int64_t)session_unsent(session);
    int64_t hard = counter_get(&own[HARD_BYTES]), soft = counter_get(&own[SOFT_BYTES]);
    if (hard && unsent >= hard) return true;
    if (!soft || unsent < soft) {
        *over_soft_since_ms = 0;
        return false;
    }
    if (!*over_soft_since_ms) *over_soft_since_ms = now_ms;
    return (now_ms - *over_soft_since_ms) / 1000 > counter_get(&own[SOFT_SECONDS]);
}
