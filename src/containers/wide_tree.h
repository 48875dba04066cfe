// An ordered map from 128-bit integers to pointers: a B+tree that packs its nodes full when keys
// arrive in rising order. Every operation is O(log n). A zeroed WideTree is empty.
//
// There is no iterator. A walk asks for the key after the last one, so it may change the tree.
//
// Ownership:  What the pointers point at stays the caller's. They are never null.
// Threads:    No locking inside. Functions that take a const WideTree may run side by side.
// Invariants: 1. No node is empty, and all leaves are equally deep.
//             2. The key of an inner node's item is the smallest key below it.
#pragma once
#include <stddef.h>
#include <stdint.h>

// Aligned like a pointer, so that the two pack without a gap.
typedef unsigned __int128 Wide __attribute__((aligned(8)));

#define WIDE_MAX (~(Wide)0)

static inline Wide wide_of(uint64_t high, uint64_t low) { return (Wide)high << 64 | low; }
static inline uint64_t wide_high(Wide wide) { return (uint64_t)(wide >> 64); }
static inline uint64_t wide_low(Wide wide) { return (uint64_t)wide; }

typedef struct WideTree {
    struct WideNode *root;
    size_t count;
} WideTree;

void wide_tree_free(WideTree *tree, void (*free_pointer)(void *)); // `free_pointer` may be null.
size_t wide_tree_memory(const WideTree *tree);                     // An estimate; O(1).
void wide_tree_check(const WideTree *tree);                        // Asserts the invariants; O(n).

void wide_tree_put(WideTree *tree, Wide key, void *pointer); // Adds or replaces.
void wide_tree_remove(WideTree *tree, Wide key);             // The key must be there.

// These return null if there is no such key.
void *wide_tree_get(const WideTree *tree, Wide key);
void *wide_tree_floor(const WideTree *tree, Wide key);   // For the largest key <= `key`.
void *wide_tree_ceiling(const WideTree *tree, Wide key); // For the smallest key >= `key`.
void *wide_tree_first(const WideTree *tree);
void *wide_tree_last(const WideTree *tree);

Wide wide_tree_first_key(const WideTree *tree); // The tree is not empty.

static inline void *wide_tree_after(const WideTree *tree, Wide key) {
    return key == WIDE_MAX ? nullptr : wide_tree_ceiling(tree, key + 1);
}

static inline void *wide_tree_before(const WideTree *tree, Wide key) {
    return key == 0 ? nullptr : wide_tree_floor(tree, key - 1);
}
