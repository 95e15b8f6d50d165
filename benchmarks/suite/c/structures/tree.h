/* Balanced binary trees of 24-byte nodes, built from the leaves up. */
#ifndef STRUCTURES_TREE_H
#define STRUCTURES_TREE_H

#include "../worker.h"

typedef struct Tree {
    OBJECT_HEADER
    struct Tree *left, *right;
} Tree;

static const Layout tree_layout = OBJECT_LAYOUT(Tree, offsetof(Tree, left), offsetof(Tree, right));

/* Subtrees up to this size report their progress in one piece, to keep the meter cheap. */
enum { SMALL_TREE = 256 };

static inline Tree *tree_join(Worker *w, Tree *left, Tree *right) {
    Tree *tree = new_object(w, &tree_layout);
    tree->left = left;
    tree->right = right;
    return tree;
}

static inline Tree *tree_build_small(Worker *w, size_t size) {
    Tree *left = size > 1 ? tree_build_small(w, size / 2) : NULL;
    Tree *right = size > 2 ? tree_build_small(w, (size - 1) / 2) : NULL;
    return tree_join(w, left, right);
}

static inline Tree *tree_build(Worker *w, size_t size) {
    if (size <= SMALL_TREE) {
        advance(w, size);
        return tree_build_small(w, size);
    }
    Tree *left = tree_build(w, size / 2);
    Tree *right = tree_build(w, (size - 1) / 2);
    return tree_join(w, left, right);
}

static inline uint64_t tree_count_small(Worker *w, Tree *tree) {
    Tree *left = LOAD(w, tree->left), *right = LOAD(w, tree->right);
    uint64_t count = 1;
    if (left) count += tree_count_small(w, left);
    if (right) count += tree_count_small(w, right);
    return count;
}

/* Counts the nodes of a tree that was built with `size`. */
static inline uint64_t tree_count(Worker *w, Tree *tree, size_t size) {
    if (size <= SMALL_TREE) {
        advance(w, size);
        return tree_count_small(w, tree);
    }
    uint64_t left = tree_count(w, LOAD(w, tree->left), size / 2);
    return 1 + left + tree_count(w, LOAD(w, tree->right), (size - 1) / 2);
}

#endif
