#include "persist/check.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "persist/log_folder.h"
#include "persist/log_format.h"
#include "persist/rdb_file.h"
#include "types/type.h"

typedef enum { VERDICT_SOUND, VERDICT_CUTTABLE, VERDICT_HOPELESS } Verdict;

typedef struct Checker {
    bool repairs, found_any;
    Buffer message;
} Checker;

// Prints the message, which may quote a key, with its control bytes made harmless.
static void say(Checker *checker) {
    Buffer *message = &checker->message;
    for (size_t i = 0; i < message->size; i++) {
        uint8_t byte = (uint8_t)message->data[i];
        printf(byte < ' ' || byte == 0x7f ? "\\x%02x" : "%c", byte);
    }
    putchar('\n');
    message->size = 0;
}

#define SAY(checker, ...) (buffer_printf(&(checker)->message, __VA_ARGS__), say(checker))

static bool check_rdb(Checker *checker, const char *path, MappedFile *file, size_t *size) {
    RdbFile rdb = rdb_file_open(file->bytes);
    size_t keys = 0;
    for (RdbRecord record; rdb_file_next(&rdb, &record);) {
        if (record.kind != RDB_RECORD_KEY) continue;
        keys++;
        value_free(record.entry.value);
        file_release(file, rdb_file_offset(&rdb));
    }
    bool is_sound = !rdb_failed(&rdb.reader);
    if (is_sound) {
        SAY(checker, "%s: OK, a snapshot of %zu keys", path, keys);
    } else {
        buffer_printf(&checker->message, "%s: cannot be loaded: ", path);
        rdb_file_explain(&rdb, &checker->message);
        SAY(checker, ". A snapshot cannot be repaired");
    }
    *size = rdb_file_offset(&rdb);
    rdb_file_close(&rdb);
    return is_sound;
}

static bool check_commands(Checker *checker, const char *path, MappedFile *file, size_t *size) {
    LogReader log;
    log_reader_open(&log, file->bytes, *size);
    for (Slice commands; log_reader_next(&log, &commands);) file_release(file, log.offset);
    if (log.state == LOG_DAMAGED)
        SAY(checker, "%s: damaged at offset %zu: %s", path, log.damage_offset, log.damage);
    else if (log.state == LOG_TORN)
        SAY(checker, "%s: ends in a torn write at offset %zu", path, log.whole_size);
    else SAY(checker, "%s: OK, %zu bytes of log", path, file->bytes.size - *size);
    *size = log.whole_size;
    log_reader_close(&log);
    return log.state == LOG_WHOLE;
}

static Verdict check_file(Checker *checker, const char *path, size_t *sound_size) {
    MappedFile file;
    *sound_size = 0;
    checker->found_any = true;
    if (!file_map(path, &file, &checker->message)) {
        say(checker);
        return VERDICT_HOPELESS;
    }
    bool starts_with_rdb = file_starts_with_snapshot(path, file.bytes);
    Verdict verdict = VERDICT_SOUND;
    if (starts_with_rdb && !check_rdb(checker, path, &file, sound_size)) verdict = VERDICT_HOPELESS;
    else if ((!starts_with_rdb || *sound_size < file.bytes.size) &&
             !check_commands(checker, path, &file, sound_size))
        verdict = VERDICT_CUTTABLE;
    file_unmap(&file);
    return verdict;
}

static bool cut(Checker *checker, const char *path, size_t size) {
    uint64_t excess = file_info(path).size - size;
    Path copy;
    if (excess == 0) return true;
    if (!checker->repairs) {
        SAY(checker, "%s: --repair would cut %" PRIu64 " bytes, and keep a copy", path, excess);
        return false;
    }
    bool is_cut = file_cut(path, size, &copy, &checker->message);
    if (is_cut)
        SAY(checker, "%s: cut %" PRIu64 " bytes, which are kept in %s", path, excess, copy.text);
    else say(checker);
    return is_cut;
}

static bool check_alone(Checker *checker, const char *path) {
    size_t size;
    Verdict verdict = check_file(checker, path, &size);
    return verdict == VERDICT_SOUND || (verdict == VERDICT_CUTTABLE && cut(checker, path, size));
}

// What follows a gap would be replayed on the wrong data, so it goes too. It goes first, so that a
// repair that is interrupted leaves the damage in view.
static bool cut_from(Checker *checker, const Manifest *manifest, const LogPart *first,
                     size_t size) {
    bool is_cut = true;
    for (size_t i = manifest->parts.count; i > (size_t)(first - manifest->parts.items); i--) {
        const LogPart *part = &manifest->parts.items[i - 1];
        Path path = manifest_part_path(manifest, part);
        if (part->kind != PART_HISTORY) is_cut &= cut(checker, path.text, part == first ? size : 0);
        if (!is_cut && checker->repairs) break;
    }
    return is_cut;
}

static bool check_parts(Checker *checker, const Manifest *manifest) {
    VECTOR_EACH (&manifest->parts, part) {
        if (part->kind == PART_HISTORY) continue;
        Path path = manifest_part_path(manifest, part);
        size_t size;
        Verdict verdict = check_file(checker, path.text, &size);
        if (verdict == VERDICT_SOUND && size < log_folder_sequel(manifest, part).size_owed) {
            SAY(checker, "%s: has lost its end, and the log goes on after it", path.text);
            verdict = VERDICT_CUTTABLE;
        }
        if (verdict != VERDICT_SOUND)
            return verdict == VERDICT_CUTTABLE && cut_from(checker, manifest, part, size);
    }
    return true;
}

static bool check_manifest(Checker *checker, const char *path) {
    Manifest manifest;
    checker->found_any = true;
    bool is_readable = manifest_read(&manifest, path, &checker->message);
    if (!is_readable) say(checker);
    bool is_sound = is_readable && check_parts(checker, &manifest);
    manifest_free(&manifest);
    return is_sound;
}

static int may_hold_data(const struct dirent *entry) {
    return entry->d_name[0] != '.' && !slice_starts_with(slice_of(entry->d_name), SLICE("temp-"));
}

// A data folder has its log one level down.
static bool check_folder(Checker *checker, const char *folder, bool descends) {
    struct dirent **entries;
    int count = scandir(folder, &entries, may_hold_data, alphasort);
    if (count < 0) {
        file_fail(&checker->message, "read", folder);
        say(checker);
        return !descends;
    }
    bool is_sound = true;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        Path path = path_format("%s/%s", folder, name);
        if (file_info(path.text).is_folder)
            is_sound &= !descends || check_folder(checker, path.text, false);
        else if (path_ends_with(name, MANIFEST_SUFFIX))
            is_sound &= check_manifest(checker, path.text);
        else if (descends && !is_part_name(name) &&
                 (path_ends_with(name, ".rdb") || path_ends_with(name, ".aof")))
            is_sound &= check_alone(checker, path.text);
        free(entries[i]);
    }
    free(entries);
    return is_sound;
}

// A part of a log is repaired with the rest of it, since the later parts depend on it.
static bool check_named_file(Checker *checker, const char *path) {
    if (path_ends_with(path, MANIFEST_SUFFIX)) return check_manifest(checker, path);
    Path manifest = manifest_path_of_part(path);
    bool has_others = checker->repairs && is_part_name(path) && !file_is_missing(manifest.text);
    return has_others ? check_manifest(checker, manifest.text) : check_alone(checker, path);
}

bool check_path(const char *path, bool repairs) {
    Checker checker = {.repairs = repairs};
    bool is_folder = file_info(path).is_folder;
    bool is_sound =
        is_folder ? check_folder(&checker, path, true) : check_named_file(&checker, path);
    if (!checker.found_any) SAY(&checker, "%s: holds no snapshot and no log", path);
    buffer_free(&checker.message);
    return is_sound && checker.found_any;
}
