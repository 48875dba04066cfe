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

bool notify_is_on() { return setting_number(&wanted_events) != 0; }

// Publishes on "PREFIX@DB__:SUBJECT".
static NOINLINE void publish(Executor *executor, Slice prefix, uint32_t db, Slice subject,
                             Slice message) {
    Buffer channel = {};
    buffer_append(&channel, prefix);
    buffer_append(&channel, slice_from_int64(&(Digits){}, db));
    buffer_append(&channel, SLICE("__:"));
    buffer_append(&channel, subject);
    pubsub_publish(executor, TOPIC_CHANNEL, buffer_slice(&channel), message);
    buffer_free(&channel);
}

// ---- Subkeys. The executor keeps each as its size, in 8 bytes, and then its bytes.

void notify_note_subkey(Executor *executor, Slice subkey) {
    constexpr int CHANNELS = NOTIFY_SUBKEYSPACE | NOTIFY_SUBKEYEVENT | NOTIFY_SUBKEYSPACE_ITEM |
                             NOTIFY_SUBKEYSPACE_EVENT;
    int64_t wanted = setting_number(&wanted_events);
    if (LIKELY(!(wanted & CHANNELS)) || !(wanted & NOTIFY_HASH)) return;
    uint64_t size = subkey.size;
    buffer_append(&executor->subkeys, (Slice){(const char *)&size, sizeof size});
    buffer_append(&executor->subkeys, subkey);
}

static bool next_subkey(Slice *noted, Slice *subkey) {
    if (noted->size == 0) return false;
    *subkey = (Slice){noted->data + sizeof(uint64_t), load_u64(noted->data)};
    *noted = slice_from(*noted, sizeof(uint64_t) + subkey->size);
    return true;
}

// Appends "SIZE:TEXT".
static void append_sized(Buffer *out, Slice text) {
    buffer_printf(out, "%zu:", text.size);
    buffer_append(out, text);
}

// Ends the text in `room` with a separator and `last`, and empties `room` for the next text.
static Slice finish_with(Buffer *room, char separator, Slice last) {
    buffer_append_byte(room, separator);
    buffer_append(room, last);
    Slice text = buffer_slice(room);
    room->size = 0;
    return text;
}

static void publish_subkeys(Executor *executor, int64_t wanted, Slice event, uint32_t db,
                            Slice key) {
    Buffer list = {}, room = {};
    for (Slice noted = buffer_slice(&executor->subkeys), subkey; next_subkey(&noted, &subkey);) {
        if (list.size) buffer_append_byte(&list, ',');
        append_sized(&list, subkey);
    }
    Slice subkeys = buffer_slice(&list);
    if (wanted & NOTIFY_SUBKEYSPACE) {
        buffer_append(&room, event);
        publish(executor, SLICE("__subkeyspace@"), db, key, finish_with(&room, '|', subkeys));
    }
    if (wanted & NOTIFY_SUBKEYEVENT) {
        append_sized(&room, key);
        publish(executor, SLICE("__subkeyevent@"), db, event, finish_with(&room, '|', subkeys));
    }
    // A line break parts the key from the subkey, so a key that has one gets no such channel.
    if (wanted & NOTIFY_SUBKEYSPACE_ITEM && !memchr(key.data, '\n', key.size)) {
        for (Slice noted = buffer_slice(&executor->subkeys), subkey;
             next_subkey(&noted, &subkey);) {
            buffer_append(&room, key);
            publish(executor, SLICE("__subkeyspaceitem@"), db, finish_with(&room, '\n', subkey),
                    event);
        }
    }
    if (wanted & NOTIFY_SUBKEYSPACE_EVENT) {
        buffer_append(&room, event);
        publish(executor, SLICE("__subkeyspaceevent@"), db, finish_with(&room, '|', key), subkeys);
    }
    buffer_free(&list);
    buffer_free(&room);
}

void notify_key_event(Executor *executor, NotifyClass class, const char *event, uint32_t db,
                      Slice key) {
    int64_t wanted = setting_number(&wanted_events);
    if (LIKELY(!(wanted & class))) return;
    bool has_subkeys = class == NOTIFY_HASH && executor->subkeys.size > 0;
    if (pubsub_has_listeners(executor->engine->pubsub)) {
        Slice name = slice_of(event);
        if (wanted & NOTIFY_KEYSPACE) publish(executor, SLICE("__keyspace@"), db, key, name);
        if (wanted & NOTIFY_KEYEVENT) publish(executor, SLICE("__keyevent@"), db, name, key);
        if (has_subkeys) publish_subkeys(executor, wanted, name, db, key);
    }
    if (has_subkeys) buffer_clear(&executor->subkeys);
}
