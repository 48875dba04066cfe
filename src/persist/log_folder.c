#include "persist/log_folder.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"

static bool create_increment(const Manifest *manifest, const LogPart *part, LogFile *file,
                             Buffer *error) {
    Path path = manifest_part_path(manifest, part);
    if (!log_file_open(file, path.text, part->sequence, true, error)) return false;
    if (file_sync_folder_of(path.text, error)) return true;
    log_file_close(file);
    return false;
}

// Closes the file if that fails.
static bool list_increment(LogFolder *folder, Manifest *manifest, LogPart part, LogFile *file,
                           Buffer *error) {
    vector_push(&manifest->parts, part);
    bool is_listed = manifest_write(manifest, error);
    if (is_listed) folder->last_sequence = part.sequence;
    else log_file_close(file);
    return is_listed;
}

// A rewrite that was cut short may have left its base, whole or not.
static void remove_unlisted_base(const Manifest *manifest) {
    LogPart part = manifest_next_part(manifest, PART_BASE);
    Path path = manifest_part_path(manifest, &part);
    draft_remove(path.text);
    unlink(path.text);
}

// A file that cannot be read may hold anything.
static void add_to_sequel(LogSequel *sequel, const LogPart *part, const char *later_path) {
    MappedFile file;
    Buffer ignored = {};
    sequel->has_commands |= !file_map(later_path, &file, &ignored);
    buffer_free(&ignored);
    LogSeam seam = log_seam_parse(file.bytes);
    if (part->kind == PART_INCREMENT && seam.sequence == part->sequence)
        sequel->size_owed = seam.size;
    LogReader log;
    log_reader_open(&log, file.bytes, 0);
    sequel->has_commands |= log_reader_next(&log, &(Slice){}) || log.state == LOG_DAMAGED;
    log_reader_close(&log);
    file_unmap(&file);
}

LogSequel log_folder_sequel(const Manifest *manifest, const LogPart *part) {
    LogSequel sequel = {};
    VECTOR_EACH (&manifest->parts, later) {
        if (later <= part || later->kind == PART_HISTORY || sequel.has_commands) continue;
        Path path = manifest_part_path(manifest, later);
        add_to_sequel(&sequel, part, path.text);
    }
    return sequel;
}

// A process that was killed leaves bytes and names that only the kernel has. Whatever is synced
// from now on rests on them.
static bool sync_inheritance(const Manifest *manifest, Buffer *error) {
    VECTOR_EACH (&manifest->parts, part) {
        Path path = manifest_part_path(manifest, part);
        if (part->kind != PART_HISTORY && !file_sync(path.text, error)) return false;
    }
    Path folder = path_folder(manifest->path.text);
    return file_sync(folder.text, error) && file_sync_folder_of(folder.text, error);
}

bool log_folder_resume(LogFolder *folder, Manifest *manifest, LogFile *file, Buffer *error) {
    if (!sync_inheritance(manifest, error)) return false;
    bool is_outdated = manifest_delete_history(manifest) || !manifest->id;
    if (manifest->id) folder->id = manifest->id;
    manifest->id = folder->id;
    folder->is_ours = true;
    remove_unlisted_base(manifest);

    const LogPart *last = manifest_last(manifest, PART_INCREMENT);
    if (!last) {
        LogPart first = manifest_next_part(manifest, PART_INCREMENT);
        return create_increment(manifest, &first, file, error) &&
               list_increment(folder, manifest, first, file, error);
    }
    folder->last_sequence = last->sequence;
    Path path = manifest_part_path(manifest, last);
    return (!is_outdated || manifest_write(manifest, error)) &&
           log_file_open(file, path.text, last->sequence, false, error);
}

// A manifest comes before any part, so parts without one always mean that it was lost.
static bool create_empty_log(const LogFolder *folder, Manifest *manifest, Buffer *error) {
    Path path = path_folder(folder->manifest.text);
    if (mkdir(path.text, 0755) != 0 && errno != EEXIST)
        return file_fail(error, "create", path.text);
    *manifest = (Manifest){.path = folder->manifest, .id = folder->id};
    return file_sync_folder_of(path.text, error) && manifest_write(manifest, error);
}

// The manifest is read afresh, because one whose writing failed may be in place all the same.
bool rewrite_begin(Rewrite *rewrite, LogFolder *folder, bool continues, LogFile *increment,
                   Buffer *error) {
    *rewrite = (Rewrite){.folder = folder};
    Manifest *manifest = &rewrite->manifest;
    bool is_first = !continues && file_is_missing(folder->manifest.text);
    if (is_first ? !create_empty_log(folder, manifest, error)
                 : !manifest_read(manifest, folder->manifest.text, error))
        return false;
    rewrite->size_before = manifest_info(manifest).size;
    rewrite->base = manifest_next_part(manifest, PART_BASE);
    rewrite->base_path = manifest_part_path(manifest, &rewrite->base);
    rewrite->increment = manifest_next_part(manifest, PART_INCREMENT);
    return create_increment(manifest, &rewrite->increment, increment, error) &&
           (!continues || list_increment(folder, manifest, rewrite->increment, increment, error));
}

// Its files keep their names, which the new log's numbers have passed.
static bool set_aside(const Manifest *manifest, Buffer *error) {
    Manifest copy = *manifest;
    copy.path = path_aside(manifest->path.text, "replaced");
    if (!manifest_write(&copy, error)) return false;
    log_warning("A new log replaces the old one, whose files are kept and listed in %s",
                copy.path.text);
    return true;
}

bool rewrite_commit(Rewrite *rewrite, Buffer *error) {
    LogFolder *folder = rewrite->folder;
    const Manifest *old = &rewrite->manifest;
    if (!folder->is_ours && old->parts.count > 0 && !set_aside(old, error)) return false;

    Manifest manifest = {.path = old->path, .id = folder->id};
    vector_push(&manifest.parts, rewrite->base);
    VECTOR_EACH (&old->parts, part) {
        LogPart history = *part;
        history.kind = PART_HISTORY;
        if (folder->is_ours && strcmp(part->name, rewrite->increment.name) != 0)
            vector_push(&manifest.parts, history);
    }
    vector_push(&manifest.parts, rewrite->increment);
    bool is_committed = manifest_write(&manifest, error);
    folder->is_ours |= is_committed;
    if (is_committed) folder->last_sequence = rewrite->increment.sequence;

    // History that stays listed does no harm, so this write may fail.
    Buffer ignored = {};
    if (is_committed && manifest_delete_history(&manifest))
        (void)!manifest_write(&manifest, &ignored);
    buffer_free(&ignored);
    manifest_free(&manifest);
    return is_committed;
}

void rewrite_free(Rewrite *rewrite) { manifest_free(&rewrite->manifest); }
