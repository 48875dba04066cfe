#include "cli/history.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/check.h"

constexpr int LINES_MAX = 1000;

// False if there is to be no file, as for an empty name or /dev/null.
static bool find_file(Buffer *path) {
    const char *named = getenv("ONDOLCLI_HISTFILE"), *home = getenv("HOME");
    if (named) buffer_append(path, slice_of(named));
    else if (home && *home) buffer_printf(path, "%s/.ondolcli_history", home);
    struct stat file;
    return path->size > 0 && (stat(buffer_text(path), &file) != 0 || S_ISREG(file.st_mode));
}

History *history_open() {
    History *lines = history_init();
    ASSERT(lines);
    HistEvent event;
    history(lines, &event, H_SETSIZE, LINES_MAX);
    history(lines, &event, H_SETUNIQUE, 1);
    Buffer path = {};
    if (find_file(&path)) history(lines, &event, H_LOAD, buffer_text(&path));
    buffer_free(&path);
    return lines;
}

// libedit makes the file for its owner alone. One that cannot be written is done without.
void history_keep(History *lines, const char *line) {
    HistEvent event;
    history(lines, &event, H_ENTER, line);
    Buffer path = {};
    if (find_file(&path)) {
        History *saved = history_open();
        history(saved, &event, H_ENTER, line);
        history(saved, &event, H_SAVE, buffer_text(&path));
        history_end(saved);
    }
    buffer_free(&path);
}
