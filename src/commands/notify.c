#include "commands/notify.h"

#include "base/setting.h"
#include "commands/pubsub.h"

// In the order of NotifyClass's bits.
static const char class_letters[] = "g$lshzxetdanocKEmSTIV";

static bool parse_classes(Slice text, SettingValue *value, Buffer *error) {
    int64_t classes = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *letter = memchr(class_letters, text.data[i], sizeof class_letters - 1);
        if (!letter && text.data[i] != 'A') {
            buffer_printf(error, "Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.");
            return false;
        }
        classes |= letter ? 1 << (letter - class_letters) : NOTIFY_ALL;
    }
    counter_set(&value->number, classes);

    char letters[sizeof class_letters], *end = letters;
    if ((classes & NOTIFY_ALL) == NOTIFY_ALL) {
        *end++ = 'A';
        classes &= ~NOTIFY_ALL;
    }
    for (size_t bit = 0; class_letters[bit]; bit++)
        if (classes >> bit & 1) *end++ = class_letters[bit];
    setting_store_text(value, (Slice){letters, (size_t)(end - letters)});
    return true;
}

SETTING(wanted_events, .name = "notify-keyspace-events", .kind = SETTING_TEXT, .initial = "",
        .parse = parse_classes,
        .summary = "Which changes to keys are published, as Redis's letters such as `KEA`.");

bool notify_is_on(void) { return setting_number(&wanted_events) != 0; }

// Publishes on "PREFIX@DB__:SUBJECT".
static void publish(Executor *executor, Slice prefix, uint32_t db, Slice subject, Slice message) {
    Buffer channel = {0};
    buffer_append(&channel, prefix);
    buffer_append(&channel, slice_from_int64(&(Digits){0}, db));
    buffer_append(&channel, SLICE("__:"));
    buffer_append(&channel, subject);
    pubsub_publish(executor, TOPIC_CHANNEL, buffer_slice(&channel), message);
    buffer_free(&channel);
}

void notify_key_event(Executor *executor, NotifyClass class, const char *event, uint32_t db,
                      Slice key) {
    int64_t wanted = setting_number(&wanted_events);
    if (LIKELY(!(wanted & class)) || !pubsub_has_listeners(executor->engine->pubsub)) return;
    if (wanted & NOTIFY_KEYSPACE) publish(executor, SLICE("__keyspace@"), db, key, slice_of(event));
    if (wanted & NOTIFY_KEYEVENT) publish(executor, SLICE("__keyevent@"), db, slice_of(event), key);
}
