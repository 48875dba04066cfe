#include "cli/editor.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <wchar.h>

#include "base/check.h"
#include "cli/console.h"
#include "cli/hint.h"
#include "cli/history.h"
#include "cli/text.h"

struct Editor {
    EditLine *edit;
    History *history;
    Conversation *conversation;
    FILE *screen; // Standard error if the replies go elsewhere.
    Buffer prompt;
    Slices words;
    Buffer unquoted;
};

// libedit redraws after these signals only in its own reader. An eventfd for each wakes ours.
static int resumed, resized;

static void note_signal(int number) {
    int error = errno;
    (void)!write(number == SIGCONT ? resumed : resized, &(uint64_t){1}, sizeof(uint64_t));
    errno = error;
}

static void watch_signals() {
    resumed = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    resized = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGCONT, &action, nullptr);
    sigaction(SIGWINCH, &action, nullptr);
}

static bool has_come(int signal_fd) { return eventfd_read(signal_fd, &(eventfd_t){}) == 0; }

static Editor *editor_of(EditLine *edit) {
    void *editor = nullptr;
    el_get(edit, EL_CLIENTDATA, &editor);
    return editor;
}

static char *make_prompt(EditLine *edit) {
    Editor *editor = editor_of(edit);
    const Conversation *conversation = editor->conversation;
    const ServerLink *link = conversation->link;
    Buffer *prompt = &editor->prompt;
    prompt->size = 0;
    if (link_is_open(link)) link_describe(link, prompt);
    else buffer_append(prompt, SLICE("not connected"));
    if (link->database != 0) buffer_printf(prompt, "[%" PRId64 "]", link->database);
    buffer_printf(prompt, "%s%s> ", conversation->state.is_in_transaction ? "(TX)" : "",
                  conversation_is_subscribed(conversation) ? "(subscribed mode)" : "");
    return prompt->data;
}

static Slice before_cursor(const Editor *editor) {
    const LineInfo *line = el_line(editor->edit);
    return (Slice){line->buffer, (size_t)(line->cursor - line->buffer)};
}

static bool split(Editor *editor, Slice text) {
    editor->words.count = editor->unquoted.size = 0;
    return words_split(text, &editor->words, &editor->unquoted);
}

// Where the cursor is, from the start of the prompt. A wide character is not split over two rows.
typedef struct Place {
    size_t row, column, columns;
} Place;

static Place cursor_place(const Editor *editor) {
    size_t columns = console_columns(fileno(editor->screen)),
           used = text_columns(buffer_slice(&editor->prompt));
    const LineInfoW *line = el_wline(editor->edit);
    for (const wchar_t *c = line->buffer; c < line->cursor; c++) {
        int width = wcwidth(*c);
        used += width < 0 ? 2 : (size_t)width + (width == 2 && used % columns == columns - 1);
    }
    return (Place){used / columns, used % columns, columns};
}

// libedit knows nothing of a hint: it is drawn after the cursor, and erased before the next key.
static bool show_hint(Editor *editor) {
    const LineInfoW *line = el_wline(editor->edit);
    Slice typed = before_cursor(editor);
    if (line->cursor != line->lastchar || !*console_style(STYLE_FAINT) || !split(editor, typed))
        return false;
    Buffer hint = {};
    hint_arguments(editor->words.items, editor->words.count, &hint);
    Slice shown = buffer_slice(&hint);
    if (shown.size > 0 && typed.data[typed.size - 1] == ' ') shown = slice_from(shown, 1);
    Place place = cursor_place(editor);
    shown = slice_prefix(shown, place.columns - place.column - 1);
    if (shown.size > 0)
        fprintf(editor->screen, STYLE_FAINT "%.*s" STYLE_PLAIN "\033[%zuD", SLICE_PRINT(shown),
                shown.size);
    fflush(editor->screen);
    buffer_free(&hint);
    return shown.size > 0;
}

static void erase_line(const Editor *editor) {
    size_t row = cursor_place(editor).row;
    if (!console_is_capable(fileno(editor->screen))) fputc('\n', editor->screen);
    else if (row > 0) fprintf(editor->screen, "\r\033[%zuA\033[J", row);
    else fputs("\r\033[J", editor->screen);
    fflush(editor->screen);
}

// Prints what has arrived, after receiving more if `is_ready`.
static void hear(Conversation *conversation, bool is_ready) {
    ServerLink *link = conversation->link;
    if (!is_ready || link_step(link))
        for (Slice message; link_take(link, &message);) conversation_hear(conversation, message);
    if (!link_is_open(link)) conversation_reset(conversation);
    console_flush();
}

static bool await_key(Editor *editor) {
    ServerLink *link = editor->conversation->link;
    for (;;) {
        struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0},
                                   link_watch(link),
                                   {resumed, POLLIN, 0},
                                   {resized, POLLIN, 0}};
        bool has_hint = !console_wait(watched, 1, 0) && show_hint(editor);
        bool is_ready = console_wait(watched, COUNT_OF(watched), -1);
        if (has_hint) fputs(ERASE_TO_LINE_END, editor->screen);
        if (!is_ready) return false;
        if (has_come(resumed)) {
            el_set(editor->edit, EL_PREP_TERM, 0); // The shell has changed the terminal's modes.
            el_set(editor->edit, EL_PREP_TERM, 1);
            fputc('\r', editor->screen);
        } else if (watched[0].revents) {
            return true;
        } else {
            erase_line(editor);
            if (has_come(resized)) el_resize(editor->edit);
            hear(editor->conversation, watched[1].revents);
        }
        el_set(editor->edit, EL_REFRESH);
    }
}

// Bytes that are not UTF-8 are dropped.
static int read_key(EditLine *edit, wchar_t *key) {
    for (mbstate_t state = {};;) {
        char byte;
        if (!await_key(editor_of(edit)) || read(STDIN_FILENO, &byte, 1) != 1) return 0;
        size_t size = mbrtowc(key, &byte, 1, &state);
        if (size <= 1) return 1;
        if (size == (size_t)-1) state = (mbstate_t){};
    }
}

static void list_completions(const Editor *editor, const Buffer *names) {
    size_t width = 0, columns = console_columns(fileno(editor->screen)), used = columns;
    for (size_t at = 0; at < names->size; at += strlen(names->data + at) + 1)
        width = MAX(width, strlen(names->data + at) + 2);
    for (size_t at = 0; at < names->size; at += strlen(names->data + at) + 1, used += width) {
        if (used + width >= columns) fputc('\n', editor->screen), used = 0;
        fprintf(editor->screen, "%-*s", (int)width, names->data + at);
    }
    fputc('\n', editor->screen);
}

// Adds what all the ways to finish the word have in common, or lists them if that is nothing.
static unsigned char complete(EditLine *edit, int) {
    Editor *editor = editor_of(edit);
    Slice typed = before_cursor(editor);
    size_t start = typed.size;
    while (start > 0 && typed.data[start - 1] != ' ') start--;
    Slice word = slice_from(typed, start);
    Buffer names = {};
    if (split(editor, slice_prefix(typed, start)))
        hint_completions(editor->words.items, editor->words.count, word, &names);
    if (names.size == 0) return CC_REFRESH_BEEP;

    size_t common = strlen(names.data);
    bool is_only = common + 1 == names.size;
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1)
        while (strncmp(names.data, names.data + at, common) != 0) common--;
    bool adds = is_only || common > word.size;
    if (adds) {
        names.data[common] = '\0';
        el_deletestr(edit, (int)word.size);
        el_insertstr(edit, names.data);
        if (is_only) el_insertstr(edit, " ");
    } else {
        list_completions(editor, &names);
    }
    buffer_free(&names);
    return adds ? CC_REFRESH : CC_REDISPLAY;
}

Editor *editor_new(Conversation *conversation) {
    Editor *editor = mem_alloc(sizeof *editor);
    FILE *screen = isatty(STDOUT_FILENO) ? stdout : stderr;
    EditLine *edit = el_init("ondol-cli", stdin, screen, stderr);
    ASSERT(edit);
    *editor = (Editor){
        .edit = edit, .history = history_open(), .conversation = conversation, .screen = screen};
    watch_signals();
    el_set(edit, EL_CLIENTDATA, editor);
    el_set(edit, EL_EDITOR, "emacs");
    el_set(edit, EL_SIGNAL, 1);
    el_set(edit, EL_PROMPT, make_prompt);
    el_set(edit, EL_HIST, history, editor->history);
    el_wset(edit, EL_GETCFN, read_key);
    el_wset(edit, EL_ADDFN, L"complete", L"Complete a word", complete);
    static const char *const bindings[][2] = {
        {"^I", "complete"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[1;5C", "em-next-word"},
        {"\\e[1;5D", "ed-prev-word"},
    };
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        el_set(edit, EL_BIND, bindings[i][0], bindings[i][1], nullptr);
    el_source(edit, nullptr); // The user's ~/.editrc.
    return editor;
}

void editor_free(Editor *editor) {
    el_end(editor->edit);
    history_end(editor->history);
    buffer_free(&editor->prompt);
    vector_free(&editor->words);
    buffer_free(&editor->unquoted);
    mem_free(editor);
}

bool editor_read(Editor *editor, Slice *line) {
    hear(editor->conversation, false);
    // libedit would do this only after showing the prompt, and so mangle keys that come at once.
    el_set(editor->edit, EL_PREP_TERM, 1);
    const char *text = el_gets(editor->edit, &(int){});
    fflush(editor->screen);
    if (text && !console_is_interrupted()) {
        *line = (Slice){text, strcspn(text, "\n")};
        return true;
    }
    fputc('\n', editor->screen);
    fflush(editor->screen);
    const LineInfoW *dropped = el_wline(editor->edit);
    if (!console_is_interrupted() || dropped->lastchar == dropped->buffer) return false;
    console_clear_interrupt();
    *line = SLICE("");
    return true;
}

void editor_remember(Editor *editor, Slice line) {
    char *text = mem_copy_text(line);
    history_keep(editor->history, text);
    mem_free(text);
}
