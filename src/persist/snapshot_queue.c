#include "persist/snapshot_queue.h"

#include "base/mem.h"

void snapshot_queue_init(SnapshotQueue *queue) {
    *queue = (SnapshotQueue){.mutex = PTHREAD_MUTEX_INITIALIZER,
                             .added = PTHREAD_COND_INITIALIZER,
                             .drained = PTHREAD_COND_INITIALIZER};
    link_init(&queue->pieces);
}

void snapshot_queue_destroy(SnapshotQueue *queue) {
    pthread_cond_destroy(&queue->added);
    pthread_cond_destroy(&queue->drained);
    pthread_mutex_destroy(&queue->mutex);
}

void snapshot_queue_add(SnapshotQueue *queue, Piece piece) {
    Piece *copy = mem_alloc(sizeof *copy);
    *copy = piece;
    pthread_mutex_lock(&queue->mutex);
    link_append(&queue->pieces, &copy->link);
    queue->weight += piece.weight;
    transit_set(&queue->records, queue->records.bytes + (int64_t)piece.bytes.capacity);
    pthread_mutex_unlock(&queue->mutex);
    pthread_cond_signal(&queue->added);
}

void snapshot_queue_close(SnapshotQueue *queue) {
    pthread_mutex_lock(&queue->mutex);
    queue->is_closed = true;
    pthread_mutex_unlock(&queue->mutex);
    pthread_cond_signal(&queue->added);
}

void snapshot_queue_await_below(SnapshotQueue *queue, size_t weight) {
    if (queue->weight < weight) return;
    pthread_mutex_lock(&queue->mutex);
    while (queue->weight >= weight) pthread_cond_wait(&queue->drained, &queue->mutex);
    pthread_mutex_unlock(&queue->mutex);
}

Piece *snapshot_queue_take(SnapshotQueue *queue) {
    Piece *piece = nullptr;
    pthread_mutex_lock(&queue->mutex);
    while (link_is_alone(&queue->pieces) && !queue->is_closed)
        pthread_cond_wait(&queue->added, &queue->mutex);
    if (!link_is_alone(&queue->pieces)) {
        piece = CONTAINER_OF(queue->pieces.next, Piece, link);
        link_remove(&piece->link);
    }
    pthread_mutex_unlock(&queue->mutex);
    return piece;
}

void snapshot_queue_finish(SnapshotQueue *queue, Piece *piece) {
    pthread_mutex_lock(&queue->mutex);
    queue->weight -= piece->weight;
    transit_set(&queue->records, queue->records.bytes - (int64_t)piece->bytes.capacity);
    pthread_mutex_unlock(&queue->mutex);
    pthread_cond_broadcast(&queue->drained);
    buffer_free(&piece->bytes);
    mem_free(piece);
}
