// How other threads reach a worker's sessions. Only a session's own worker writes to its output;
// messages, and replies to commands that waited, go through its inbox.
//
// Threads: Anyone may post to a session that cannot close meanwhile, which is so inside the gate
//          for any session found through a registration. The rest is for the owner.
#pragma once
#include "base/buffer.h"
#include "base/link.h"
#include "base/lock.h"

typedef struct Mailbox {
    Lock lock; // Guards `unread`, and the contents of the inboxes.
    Link unread;
    _Atomic bool rung, unparked;
    int bell; // An eventfd, which is readable once the mailbox has been rung.
} Mailbox;

typedef struct Inbox {
    Mailbox *mailbox;
    _Atomic bool has_mail;
    Link link;
    Buffer bytes;
    bool resumes; // The mail includes the reply that the session is waiting for.
} Inbox;

void mailbox_init(Mailbox *mailbox);
void mailbox_destroy(Mailbox *mailbox);

// Makes the owner run a turn of its loop, if it is not about to anyway.
void mailbox_ring(Mailbox *mailbox);
void mailbox_unpark(Mailbox *mailbox);

// The owner looks at its mail after every turn, so while it is awake ringing costs no system call.
// It says when it wakes, and when it is about to look for the last time before it sleeps.
void mailbox_mute(Mailbox *mailbox);
void mailbox_arm(Mailbox *mailbox);
void mailbox_silence_bell(Mailbox *mailbox);

bool mailbox_has_work(Mailbox *mailbox);
Inbox *mailbox_next_unread(Mailbox *mailbox); // Null if there is none. It stays until collected.

void inbox_init(Inbox *inbox, Mailbox *mailbox);
void inbox_destroy(Inbox *inbox);
void inbox_post(Inbox *inbox, Slice bytes, bool resumes);
bool inbox_collect(Inbox *inbox, Buffer *output); // Appends the mail. True if it resumes.

static inline bool inbox_has_mail(const Inbox *inbox) {
    return atomic_load_explicit(&inbox->has_mail, memory_order_relaxed);
}
