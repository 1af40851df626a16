// What is known about integers at a node, from the comparisons that control whether it is reached:
// inside `if (i < n)`, or after `if (i >= n) return;`, `i < n` is a fact.
#pragma once

#include "source/tree.h"

// `less < more`, or `less <= more`. It held at the test; either side may have changed since.
typedef struct Fact {
    const Node *less, *more;
    bool or_equal;
    const Node *region; // the statement that the test controls
} Fact;

typedef ARRAY(Fact) Facts;

// The facts from the tests on the way to a node, within its function.
Facts facts_at(Arena *arena, const Node *node);
