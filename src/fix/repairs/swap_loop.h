// What a loop around atomicCAS does. native_atomic.c replaces the loop if that is one atomic.
#pragma once

#include "source/codebase.h"

typedef struct SwapLoop {
    const Node *swap, *loop;
    const char *operation; // "+", "-", "&", "|", "^", "max" or "min"
    SourceType type;       // in which that is done
    const Node *operand;
    const Node *guard; // the loop's test, if that must stay because the first guess may be anything
    // Variables that outlive the loop, which it leaves holding the old value.
    Nodes olds;
    Nodes spoiled;             // the others that it changes
    bool returns, returns_old; // it is left by `return`; which has that value
    bool next_returns_old;     // the statement after it does nothing but return it
} SwapLoop;

// Fails, with the line in the way, unless on every input the loop does one operation on the word,
// with an operand that it does not change, and nothing else.
bool swap_loop_read(Codebase *code, const Node *swap, SwapLoop *loop, Error *error);
