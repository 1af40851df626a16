// What may run after a given piece of host code, on any input: the rest of its block, another round
// of the loops around it, and whatever follows each call of its function. A search can stop at a
// *fence*: a call, such as a wait, that is sure to be made and after which nothing matters.
#pragma once

#include "source/codebase.h"

typedef struct OrderQuery {
    bool (*is_sought)(void *context, const Node *node);
    // Whether the search may stop once a call has been made; null if it never may.
    bool (*is_fence)(void *context, const Node *call);
    void *context;
} OrderQuery;

// A sought node that may run after `start` with no fence between them. Code that cannot be
// followed, such as a call through a pointer, counts as sought. Null if there is none.
const Node *order_find_after(Codebase *code, const Node *start, const OrderQuery *query);
// As order_find_after, for any of the nodes in `sought`, and with no fence.
const Node *order_find_among(Codebase *code, const Node *start, const Nodes *sought);
