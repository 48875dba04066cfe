// The prompt.
#include "cli/catalog.h"
#include "cli/console.h"
#include "cli/editor.h"
#include "cli/modes.h"
#include "cli/source.h"

// The server knows no way to call off a wait but a new connection.
static void start_afresh(Conversation *conversation) {
    console_clear_interrupt();
    link_close(conversation->link);
    conversation_reset(conversation);
    (void)!link_open(conversation->link);
    console_clear_interrupt();
}

static void run_command(Conversation *conversation, const Slice *args, size_t count,
                        int64_t repeats) {
    if (count == 1 && slice_is(args[0], "clear")) {
        buffer_append(console_output(), SLICE("\033[H\033[2J"));
        return;
    }
    bool was_subscribed = conversation_is_subscribed(conversation);
    conversation_run(conversation, args, count, repeats);
    if (conversation->state.is_monitoring) {
        console_note("Reading commands... (press Ctrl-C to stop)");
        conversation_listen(conversation);
    } else if (!was_subscribed && conversation_is_subscribed(conversation)) {
        console_note("Reading messages... (press Ctrl-C to stop, or type a command)");
    }
    if (!console_is_interrupted()) return;
    console_note("%s", "");
    if (link_is_open(conversation->link)) console_clear_interrupt(); // Between two repeats.
    else start_afresh(conversation);
}

// False if it asks to leave.
static bool run_line(Editor *editor, Conversation *conversation, Slice line) {
    Slices words = {};
    Buffer unquoted = {};
    bool is_sound = words_split(line, &words, &unquoted);
    if (!is_sound) vector_push(&words, SLICE("")); // For the word that could not be read.
    const Slice *args = words.items;
    size_t count = words.count;
    int64_t repeats = conversation_take_repeats(&args, &count);
    bool leaves = count > 0 && conversation_is_farewell(args[0]);
    if (count > 0 && !leaves) {
        if (!catalog_holds_secret(args, count)) editor_remember(editor, line);
        if (!is_sound) console_note("Not sent: " FAULT_QUOTES ".");
        else if (!slice_starts_with(args[0], SLICE("#")))
            run_command(conversation, args, count, repeats);
    }
    vector_free(&words);
    buffer_free(&unquoted);
    return !leaves;
}

bool run_shell(ServerLink *link) {
    Conversation conversation = {.link = link};
    (void)!link_open(link); // Help works without it, and each command tries again.
    console_catch_interrupts();
    Editor *editor = editor_new(&conversation);
    for (bool goes_on = true; goes_on;) {
        Slice line;
        if (editor_read(editor, &line)) goes_on = run_line(editor, &conversation, line);
        else if (console_is_interrupted() && conversation_is_subscribed(&conversation))
            start_afresh(&conversation);
        else goes_on = false;
    }
    editor_free(editor);
    return true;
}
