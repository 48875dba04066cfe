#include "server/data_paths.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/rng.h"
#include "base/setting.h"
#include "server/data_folder.h"
#include "server/persistence.h"
#include "server/repl_upstream.h"
#include "server/save_rules.h"
#include "server/server.h"

const char *data_paths_obstacle(const Server *server) {
    UpstreamState link = upstream_state(server->replication->upstream);
    if (server->engine->obstacles & OBSTACLE_LOADING || link == UPSTREAM_RECEIVING ||
        link == UPSTREAM_LOADING)
        return "can't be changed while data is being loaded";
    return server->persistence->saver.job ? "can't be changed while a snapshot is being written"
                                          : nullptr;
}

// The log would go on in the old folder, and its next rewrite would look for it in the new one.
static const char *folder_obstacle(const Server *server) {
    return server->persistence->saver.log_mode == LOG_OFF
               ? data_paths_obstacle(server)
               : "can't be changed while appendonly is on; turn that off, and on again afterwards";
}

// Relative paths in later settings start from here, so the change happens as the setting is read.
static bool enter_directory(Slice text, SettingValue *value, Buffer *error) {
    char *path = mem_copy_text(text), *absolute = chdir(path) == 0 ? getcwd(nullptr, 0) : nullptr;
    if (absolute) setting_store_text(value, slice_of(absolute));
    else buffer_printf(error, "%s: %s", path, strerror(errno));
    mem_free(path);
    free(absolute);
    return absolute != nullptr;
}

// A log that is started here is a new one. Under the old id, its low numbers would make it look
// older than a dump that was taken before it.
static bool adopt_folder(Server *server, Buffer *error) {
    Saver *saver = &server->persistence->saver;
    LogFolder *log = &saver->tools.log_folder;
    entropy_fill(&log->id, sizeof log->id);
    log->last_sequence = 0;
    log->is_ours = false;
    int *lock = &saver->folder_lock;
    if (*lock >= 0) close(*lock);
    *lock = -1;
    return !save_rules_exist() || data_folder_lock(lock, error);
}

SETTING(directory, .name = "dir", .kind = SETTING_TEXT, .initial = ".", .flags = SETTING_PROTECTED,
        .parse = enter_directory, .obstacle = folder_obstacle, .apply = adopt_folder,
        .summary = "The folder that holds the data files.");
