// Intrusive doubly linked lists. The head is a Link too, and an empty list or a Link that is in no
// list points at itself, so both need link_init and neither may be moved.
#pragma once

typedef struct Link {
    struct Link *next, *previous;
} Link;

static inline void link_init(Link *link) { link->next = link->previous = link; }

// For a head: whether the list is empty. For an item: whether it is in no list.
static inline bool link_is_alone(const Link *link) { return link->next == link; }

static inline void link_append(Link *head, Link *item) {
    *item = (Link){.next = head, .previous = head->previous};
    head->previous->next = item;
    head->previous = item;
}

// Does nothing to an item that is in no list.
static inline void link_remove(Link *item) {
    item->previous->next = item->next;
    item->next->previous = item->previous;
    link_init(item);
}

// Moves every item of `from` to the end of `to`.
static inline void link_move_all(Link *to, Link *from) {
    if (link_is_alone(from)) return;
    from->next->previous = to->previous;
    to->previous->next = from->next;
    from->previous->next = to;
    to->previous = from->previous;
    link_init(from);
}
