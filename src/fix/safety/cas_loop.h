// Which native atomic, if any, does what a loop around atomicCAS does, for repairs/native_atomic.c.
#pragma once

#include "source/codebase.h"

typedef struct CasLoop {
    const Node *swap, *loop;
    const char *operation; // "+", "-", "&", "|", "^", "max" or "min"
    SourceType type;       // the type in which the operation is done
    const Node *operand;
    const Node *guard; // the loop's test, if that must stay because the first guess may be anything
    // Variables that outlive the loop, which it leaves holding the old value.
    Nodes olds;
    Nodes spoiled;             // the other variables that it changes, and that outlive it
    bool returns, returns_old; // it is left by `return`; by a `return` of the old value
    bool next_returns_old;     // the statement after it only returns the old value
} CasLoop;

// Fails, with the line in the way, unless on every input the loop does one operation on the word,
// with an operand that it does not change, and nothing else.
bool cas_loop_read(Codebase *code, const Node *swap, CasLoop *loop, Error *error);
