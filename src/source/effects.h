// What evaluating a piece of code does besides yielding a value. A repair may move, drop or repeat
// only code that does nothing.
#pragma once

#include "source/codebase.h"

// The first node, in `root` or in what it calls, that may change something outside `root`, or that
// is volatile. Null if there is none. `allowed` names library functions that do not count.
const Node *effects_first(const Codebase *code, const Node *root, const char *allowed);
// Whether effects_first finds nothing.
bool effects_none(const Codebase *code, const Node *root);
// Whether a node goes through a pointer or into an array.
bool node_accesses_memory(const Node *node);
// Whether an expression can be evaluated anywhere that its variables exist: it has no effects,
// calls none of the user's functions, goes through no pointer, and divides only by constants.
bool effects_is_harmless(const Codebase *code, const Node *expression);
// Whether a call of a library only computes a value from values.
bool library_call_is_pure(Arena *arena, const Node *call);
// Whether a name is that of a C math function for doubles, which has a twin that ends in `f`.
bool name_is_math(const char *name);
