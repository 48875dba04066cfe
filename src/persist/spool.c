#include "persist/spool.h"

#include <pthread.h>
#include <unistd.h>

#include "base/mem.h"
#include "persist/file.h"

#define DESCRIPTION "a temporary file in the data folder"

struct Spool {
    int fd; // -1 while it is empty.
    pthread_mutex_t mutex;
    SpoolState state; // Only the writer changes it.
    Link readers;
};

Spool *spool_new() {
    Spool *spool = mem_alloc(sizeof *spool);
    *spool = (Spool){.fd = -1, .mutex = PTHREAD_MUTEX_INITIALIZER};
    link_init(&spool->readers);
    return spool;
}

static void unlock_and_free_if_unused(Spool *spool) {
    bool is_used = spool->state.progress == SPOOL_GROWING || !link_is_alone(&spool->readers);
    pthread_mutex_unlock(&spool->mutex);
    if (is_used) return;
    if (spool->fd >= 0) close(spool->fd);
    pthread_mutex_destroy(&spool->mutex);
    mem_free(spool);
}

static void wake_readers(Spool *spool) {
    for (Link *link = spool->readers.next; link != &spool->readers; link = link->next) {
        SpoolReader *reader = CONTAINER_OF(link, SpoolReader, link);
        reader->wake(reader);
    }
}

bool spool_append(Spool *spool, Slice bytes, Buffer *error) {
    if (spool->fd < 0) spool->fd = file_open_nameless();
    if (spool->fd < 0) return file_fail(error, "create", DESCRIPTION);
    if (!file_write_at(spool->fd, bytes, spool->state.size))
        return file_fail(error, "write", DESCRIPTION);
    pthread_mutex_lock(&spool->mutex);
    spool->state.size += bytes.size;
    wake_readers(spool);
    bool has_readers = !link_is_alone(&spool->readers);
    pthread_mutex_unlock(&spool->mutex);
    if (!has_readers) buffer_printf(error, "Nobody is left to read it");
    return has_readers;
}

bool spool_overwrite_start(Spool *spool, Slice bytes, Buffer *error) {
    return file_write_at(spool->fd, bytes, 0) || file_fail(error, "write", DESCRIPTION);
}

void spool_close(Spool *spool, bool is_whole) {
    pthread_mutex_lock(&spool->mutex);
    spool->state.progress = is_whole ? SPOOL_WHOLE : SPOOL_FAILED;
    wake_readers(spool);
    unlock_and_free_if_unused(spool);
}

void spool_attach(Spool *spool, SpoolReader *reader) {
    *reader = (SpoolReader){.wake = reader->wake, .spool = spool};
    pthread_mutex_lock(&spool->mutex);
    link_append(&spool->readers, &reader->link);
    pthread_mutex_unlock(&spool->mutex);
}

void spool_detach(SpoolReader *reader) {
    Spool *spool = reader->spool;
    if (!spool) return;
    reader->spool = nullptr;
    pthread_mutex_lock(&spool->mutex);
    link_remove(&reader->link);
    unlock_and_free_if_unused(spool);
}

SpoolState spool_state(const SpoolReader *reader) {
    pthread_mutex_lock(&reader->spool->mutex);
    SpoolState state = reader->spool->state;
    pthread_mutex_unlock(&reader->spool->mutex);
    return state;
}

bool spool_read(SpoolReader *reader, Buffer *out, size_t size) {
    ssize_t got = pread(reader->spool->fd, buffer_reserve(out, size), size, (off_t)reader->offset);
    if (got <= 0) return false;
    out->size += (size_t)got;
    reader->offset += (uint64_t)got;
    return true;
}
