#include "server/data_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.h"
#include "base/rng.h"
#include "base/setting.h"
#include "persist/rdb_file.h"
#include "persist/rdb_output.h"
#include "server/data_paths.h"
#include "server/listener.h"
#include "server/tls.h"

static bool parse_name(Slice text, SettingValue *value, Buffer *error) {
    constexpr int ROOM_FOR_AFFIXES = 48;
    if (text.size == 0 || text.size > NAME_MAX - ROOM_FOR_AFFIXES || slice_is(text, ".") ||
        slice_is(text, "..") || memchr(text.data, '/', text.size) ||
        memchr(text.data, 0, text.size)) {
        buffer_printf(error, "must be a plain name of at most %d bytes, not a path",
                      NAME_MAX - ROOM_FOR_AFFIXES);
        return false;
    }
    setting_store_text(value, text);
    return true;
}

#define NAME_SETTING(variable, ...)                                                     \
    SETTING(variable, .kind = SETTING_TEXT, .flags = SETTING_FIXED | SETTING_PROTECTED, \
            .parse = parse_name, __VA_ARGS__)

SETTING(dump_name, .name = "dbfilename", .kind = SETTING_TEXT, .initial = "dump.rdb",
        .flags = SETTING_PROTECTED, .parse = parse_name, .obstacle = data_paths_obstacle,
        .summary = "The file that SAVE and BGSAVE write.");
NAME_SETTING(log_folder_name, .name = "appenddirname", .initial = "appendonlydir",
             .summary = "The folder, inside the data folder, that holds the log.");
NAME_SETTING(log_name, .name = "appendfilename", .initial = "appendonly.aof",
             .summary = "What the names of the log's files start with.");

const char *data_dump_path() { return setting_text(&dump_name); }
const char *data_single_log_path() { return setting_text(&log_name); }

Path data_manifest_path() {
    return path_format("%s/%s" MANIFEST_SUFFIX, setting_text(&log_folder_name),
                       setting_text(&log_name));
}

// Servers that save nothing may share a folder. A name that stays the same lets no file pile up.
Path data_received_path() {
    int port = listener_tcp_port() ? listener_tcp_port() : tls_port();
    return path_format("temp-received-%d.rdb", port ? port : -getpid());
}

bool data_folder_lock(int *fd, Buffer *error) {
    if (*fd >= 0) return true;
    Path folder = path_absolute("");
    *fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0) return file_fail(error, "open", folder.text);
    if (file_lock(*fd, folder.text, error)) return true;
    close(*fd);
    *fd = -1;
    return false;
}

#define LOG_MARK_FIELD "ondol.log"

void data_write_log_mark(RdbWriter *writer, LogMark mark) {
    rdb_write_field(writer, LOG_MARK_FIELD, (Slice){(const char *)&mark, sizeof mark});
}

typedef struct Dump {
    FileInfo info;
    int64_t taken_us; // At the latest.
    uint64_t fingerprint;
    LogMark mark;
    StreamPosition position;
} Dump;

// A copied file has a new date but says when it was taken, to the second.
static void read_fields(Slice bytes, Dump *dump) {
    RdbFile file = rdb_file_open(bytes);
    for (RdbRecord field; rdb_file_next_field(&file, &field);) {
        int64_t time_s;
        if (slice_is(field.name, "ctime") && slice_to_int64(field.text, &time_s) && time_s >= 0 &&
            time_s < dump->taken_us / 1000000)
            dump->taken_us = (time_s + 1) * 1000000;
        if (slice_is(field.name, LOG_MARK_FIELD) && field.text.size == sizeof dump->mark)
            memcpy(&dump->mark, field.text.data, sizeof dump->mark);
    }
    rdb_file_close(&file);
}

static bool describe_dump(Dump *dump, Buffer *error) {
    constexpr int SAMPLE_SIZE = 1024; // At either end, so with its date and its checksum.
    MappedFile file;
    if (!file_map(data_dump_path(), &file, error)) return false;
    Slice bytes = file.bytes, tail = slice_from(bytes, bytes.size - MIN(bytes.size, SAMPLE_SIZE));
    dump->info = file_info(data_dump_path());
    dump->taken_us = dump->info.modified_us;
    dump->fingerprint = rdb_checksum(rdb_checksum(1, slice_prefix(bytes, SAMPLE_SIZE)), tail);
    read_fields(bytes, dump);
    dump->position = position_read(bytes);
    file_unmap(&file);
    return true;
}

// Dates are the last resort: a log that started from a dump has that dump's fingerprint as its id,
// and a dump taken beside a log says how far that had come.
static bool is_dump_newer(const Dump *dump, const Manifest *manifest, FileInfo log) {
    if (manifest->id && manifest->id == dump->fingerprint) return false;
    const LogPart *last = manifest_last(manifest, PART_INCREMENT);
    if (!last || !manifest->id || manifest->id != dump->mark.id)
        return dump->taken_us > log.modified_us;
    Path path = manifest_part_path(manifest, last);
    if (dump->mark.sequence != last->sequence) return dump->mark.sequence > last->sequence;
    return dump->mark.size > file_info(path.text).size;
}

static bool is_dump_at_log_end(const Dump *dump, const Manifest *manifest) {
    const LogPart *last = manifest_last(manifest, PART_INCREMENT);
    if (!last || !manifest->id || manifest->id != dump->mark.id) return false;
    Path path = manifest_part_path(manifest, last);
    return dump->mark.sequence == last->sequence && dump->mark.size == file_info(path.text).size;
}

static bool has_stray_parts(const char *manifest_path) {
    Path folder = path_folder(manifest_path);
    DIR *entries = opendir(folder.text);
    bool found = false;
    for (struct dirent *entry; entries && !found && (entry = readdir(entries));) {
        Path owner = manifest_path_of_part(entry->d_name);
        found = is_part_name(entry->d_name) && strcmp(owner.text, path_name(manifest_path)) == 0;
    }
    if (entries) closedir(entries);
    return found;
}

static bool find_log(Source *source, FileInfo *info, Buffer *error) {
    Path path = data_manifest_path();
    if (!file_is_missing(path.text)) {
        if (!manifest_read(&source->manifest, path.text, error)) return false;
    } else if (has_stray_parts(path.text)) {
        buffer_printf(error,
                      "%s is missing, but files of its log are there. Put it back, or move "
                      "them away to start without them",
                      path.text);
        return false;
    }
    if (source->manifest.parts.count > 0) {
        source->kind = SOURCE_LOG;
        *info = manifest_info(&source->manifest);
    } else if (!file_is_missing(data_single_log_path())) {
        source->kind = SOURCE_SINGLE_LOG;
        *info = file_info(data_single_log_path());
    }
    return true;
}

// A log that was only ever started, by a first try of the server, is no reason to pass over a dump.
static bool is_blank(const Source *source, FileInfo log) {
    if (source->kind != SOURCE_LOG) return log.size == 0;
    const LogPart *base = manifest_last(&source->manifest, PART_BASE);
    if (!base) return log.size == 0;
    Path path = manifest_part_path(&source->manifest, base);
    return base->sequence == 1 && file_info(path.text).size == log.size &&
           !rdb_file_may_hold_data(path.text);
}

bool data_folder_choose(bool log_is_on, Source *source, Buffer *error) {
    *source = (Source){};
    entropy_fill(&source->new_log_id, sizeof source->new_log_id);
    FileInfo log = {};
    Dump dump = {};
    bool has_dump = !file_is_missing(data_dump_path());
    if (has_dump && !describe_dump(&dump, error)) return false;
    if (!find_log(source, &log, error) && log_is_on) return false;
    error->size = 0;

    bool has_log = source->kind != SOURCE_NONE;
    uint64_t log_id = source->manifest.id;
    bool is_known = log_id && (dump.mark.id == log_id || dump.fingerprint == log_id);
    bool log_is_latest = has_log && (!has_dump || !(is_dump_newer(&dump, &source->manifest, log) ||
                                                    (!is_known && is_blank(source, log))));
    const char *name = data_dump_path();
    if (log_is_latest && log_is_on) {
        if (has_dump)
            log_write(is_known ? LOG_NOTICE : LOG_WARNING,
                      "%s is older than the log, and is not loaded. To start from it, move the "
                      "log away first",
                      name);
        source->size = log.size;
        if (is_dump_at_log_end(&dump, &source->manifest)) source->position = dump.position;
        return true;
    }
    if (log_is_latest)
        log_warning("The log may hold newer data than %s, and is not loaded because appendonly is "
                    "off. To load it, start with appendonly yes",
                    name);
    else if (has_log && log_is_on)
        log_warning("%s is newer than the log, and is loaded in its place", name);
    source->kind = has_dump ? SOURCE_DUMP : SOURCE_NONE;
    source->size = dump.info.size;
    source->position = dump.position;
    if (has_dump && dump.fingerprint != log_id) source->new_log_id = dump.fingerprint;
    return true;
}
