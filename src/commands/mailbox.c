#include "commands/mailbox.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/log.h"

void mailbox_init(Mailbox *mailbox) {
    *mailbox = (Mailbox){.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    link_init(&mailbox->unread);
    if (mailbox->bell >= 0) return;
    log_warning("Cannot create an eventfd: %s", strerror(errno));
    exit(EXIT_FAILURE);
}

void mailbox_destroy(Mailbox *mailbox) { close(mailbox->bell); }

void mailbox_ring(Mailbox *mailbox) {
    if (!mailbox->rung && !atomic_exchange(&mailbox->rung, true)) eventfd_write(mailbox->bell, 1);
}

void mailbox_unpark(Mailbox *mailbox) {
    mailbox->unparked = true;
    mailbox_ring(mailbox);
}

void mailbox_mute(Mailbox *mailbox) { mailbox->rung = true; }

void mailbox_arm(Mailbox *mailbox) { mailbox->rung = false; }

void mailbox_silence_bell(Mailbox *mailbox) { eventfd_read(mailbox->bell, &(eventfd_t){}); }

Inbox *mailbox_next_unread(Mailbox *mailbox) {
    lock_acquire(&mailbox->lock);
    Link *first = mailbox->unread.next;
    lock_release(&mailbox->lock);
    return first == &mailbox->unread ? nullptr : CONTAINER_OF(first, Inbox, link);
}

bool mailbox_has_work(Mailbox *mailbox) {
    return mailbox->unparked || mailbox_next_unread(mailbox);
}

void inbox_init(Inbox *inbox, Mailbox *mailbox) {
    *inbox = (Inbox){.mailbox = mailbox};
    link_init(&inbox->link);
}

void inbox_destroy(Inbox *inbox) {
    Buffer discarded = {};
    inbox_collect(inbox, &discarded);
    buffer_free(&discarded);
    buffer_free(&inbox->bytes);
}

void inbox_post(Inbox *inbox, Slice bytes, bool resumes) {
    Mailbox *mailbox = inbox->mailbox;
    lock_acquire(&mailbox->lock);
    bool first = !inbox_has_mail(inbox);
    if (first) link_append(&mailbox->unread, &inbox->link);
    atomic_store_explicit(&inbox->has_mail, true, memory_order_relaxed);
    buffer_append(&inbox->bytes, bytes);
    inbox->resumes |= resumes;
    lock_release(&mailbox->lock);
    if (first) mailbox_ring(mailbox);
}

bool inbox_collect(Inbox *inbox, Buffer *output) {
    lock_acquire(&inbox->mailbox->lock);
    bool resumes = inbox->resumes;
    if (output->size == 0) {
        Buffer empty = *output;
        *output = inbox->bytes;
        inbox->bytes = empty;
    } else {
        buffer_append(output, buffer_slice(&inbox->bytes));
        buffer_free(&inbox->bytes);
    }
    inbox->resumes = false;
    atomic_store_explicit(&inbox->has_mail, false, memory_order_relaxed);
    link_remove(&inbox->link);
    lock_release(&inbox->mailbox->lock);
    return resumes;
}
