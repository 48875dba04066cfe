#include "persist/manifest.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "base/words.h"

#define ID_PREFIX "#ondol-log " // Redis takes the line for a comment.

static bool is_plain_name(Slice name) {
    return name.size > 0 && name.size <= NAME_MAX && !memchr(name.data, '/', name.size) &&
           !memchr(name.data, '\0', name.size);
}

// The words are names and values in turn. Redis adds names that mean nothing to us.
static bool parse_part(const Slices *words, LogPart *part) {
    *part = (LogPart){};
    for (size_t i = 0; i + 1 < words->count; i += 2) {
        Slice name = words->items[i], value = words->items[i + 1];
        if (slice_is(name, "file") && is_plain_name(value))
            snprintf(part->name, sizeof part->name, "%.*s", SLICE_PRINT(value));
        if (slice_is(name, "seq") && !slice_to_uint64(value, &part->sequence)) return false;
        if (slice_is(name, "type") && value.size == 1) part->kind = (PartKind)value.data[0];
    }
    return words->count % 2 == 0 && part->name[0] && part->sequence > 0 &&
           (part->kind == PART_BASE || part->kind == PART_INCREMENT || part->kind == PART_HISTORY);
}

// There is one base, which goes first wherever it is listed, and increments ascend.
static bool add_part(Manifest *manifest, const LogPart *part) {
    const LogPart *previous = manifest_last(manifest, part->kind);
    if (previous && part->kind == PART_BASE) return false;
    if (previous && part->kind == PART_INCREMENT && previous->sequence >= part->sequence)
        return false;
    vector_push(&manifest->parts, *part);
    if (part->kind == PART_BASE) {
        LogPart *parts = manifest->parts.items;
        memmove(parts + 1, parts, (manifest->parts.count - 1) * sizeof *parts);
        parts[0] = *part;
    }
    return true;
}

static bool parse_line(Manifest *manifest, Slice line) {
    Slices words = {};
    Buffer unquoted = {};
    LogPart part;
    bool is_valid = words_split(line, &words, &unquoted);
    if (slice_starts_with(line, SLICE(ID_PREFIX)))
        is_valid = is_valid && words.count == 2 && slice_to_uint64(words.items[1], &manifest->id);
    else if (slice_starts_with(line, SLICE("#"))) is_valid = true;
    else if (is_valid && words.count > 0)
        is_valid = parse_part(&words, &part) && add_part(manifest, &part);
    vector_free(&words);
    buffer_free(&unquoted);
    return is_valid;
}

static bool parse(Manifest *manifest, Slice text, Buffer *error) {
    text = slice_without_bom(text);
    for (size_t number = 1; text.size > 0; number++) {
        const char *newline = memchr(text.data, '\n', text.size);
        size_t size = newline ? (size_t)(newline + 1 - text.data) : text.size;
        if (!parse_line(manifest, slice_prefix(text, size))) {
            buffer_printf(error, "%s is damaged at line %zu", manifest->path.text, number);
            return false;
        }
        text = slice_from(text, size);
    }
    if (manifest->id || manifest->parts.count > 0) return true;
    buffer_printf(error, "%s is damaged: it lists no files", manifest->path.text);
    return false;
}

bool manifest_read(Manifest *manifest, const char *path, Buffer *error) {
    *manifest = (Manifest){.path = path_format("%s", path)};
    MappedFile file;
    if (!file_map(path, &file, error)) return false;
    bool is_valid = parse(manifest, file.bytes, error);
    file_unmap(&file);
    return is_valid;
}

bool manifest_write(const Manifest *manifest, Buffer *error) {
    Buffer text = {};
    VECTOR_EACH (&manifest->parts, part) {
        buffer_append(&text, SLICE("file "));
        words_quote(slice_of(part->name), &text);
        buffer_printf(&text, " seq %" PRIu64 " type %c\n", part->sequence, part->kind);
    }
    if (manifest->id) buffer_printf(&text, ID_PREFIX "%" PRIu64 "\n", manifest->id);
    bool written = file_replace(manifest->path.text, buffer_slice(&text), error);
    buffer_free(&text);
    return written;
}

void manifest_free(Manifest *manifest) { vector_free(&manifest->parts); }

Path manifest_part_path(const Manifest *manifest, const LogPart *part) {
    const char *path = manifest->path.text;
    return path_format("%.*s%s", (int)(path_name(path) - path), path, part->name);
}

bool is_part_name(const char *path) {
    return path_ends_with(path, ".incr.aof") || path_ends_with(path, ".base.aof") ||
           path_ends_with(path, ".base.rdb");
}

Path manifest_path_of_part(const char *part_path) {
    constexpr int DOTS_IN_SUFFIX = 3; // As in ".1.incr.aof".
    int size = (int)strlen(part_path);
    for (int dots = 0; size > 0 && dots < DOTS_IN_SUFFIX;) dots += part_path[--size] == '.';
    return path_format("%.*s" MANIFEST_SUFFIX, size, part_path);
}

const LogPart *manifest_last(const Manifest *manifest, PartKind kind) {
    for (size_t i = manifest->parts.count; i > 0; i--)
        if (manifest->parts.items[i - 1].kind == kind) return &manifest->parts.items[i - 1];
    return nullptr;
}

LogPart manifest_next_part(const Manifest *manifest, PartKind kind) {
    const LogPart *last = manifest_last(manifest, kind);
    const char *stem = path_name(manifest->path.text);
    LogPart part = {.kind = kind, .sequence = last ? last->sequence + 1 : 1};
    snprintf(part.name, sizeof part.name, "%.*s.%" PRIu64 ".%s",
             (int)(strlen(stem) - strlen(MANIFEST_SUFFIX)), stem, part.sequence,
             kind == PART_BASE ? "base.rdb" : "incr.aof");
    return part;
}

static FileInfo part_info(const Manifest *manifest, const LogPart *part) {
    Path path = manifest_part_path(manifest, part);
    return part->kind == PART_HISTORY ? (FileInfo){} : file_info(path.text);
}

FileInfo manifest_info(const Manifest *manifest) {
    FileInfo all = {};
    VECTOR_EACH (&manifest->parts, part) {
        FileInfo info = part_info(manifest, part);
        all.size += info.size;
        all.modified_us = MAX(all.modified_us, info.modified_us);
    }
    return all;
}

bool manifest_delete_history(Manifest *manifest) {
    size_t kept = 0, count = manifest->parts.count;
    VECTOR_EACH (&manifest->parts, part) {
        Path path = manifest_part_path(manifest, part);
        if (part->kind == PART_HISTORY) unlink(path.text);
        else manifest->parts.items[kept++] = *part;
    }
    manifest->parts.count = kept;
    return kept < count;
}
