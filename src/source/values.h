// Where a variable gets its values, through every file and caller. Each answer errs on the safe
// side: a use that is not known only to read counts as a change.
#pragma once

#include "source/codebase.h"

// One place at which a variable is given a value.
typedef struct Given {
    const Node *at;     // its declaration, an assignment, a step, or a call
    const Node *value;  // null if that is not written there, as in `scanf("%d", &n)` or `n++`
    const char *member; // "x" if only `block.x` is given it; else null
    const char *step;   // "+=", "++" and the like, if the old value goes into the new; else null
} Given;

typedef ARRAY(Given) Givens;

// Whether a use of a variable only reads it, or a member of it.
bool values_is_read(const Codebase *code, const Node *use);
// Every place at which a variable is given a value, but for the arguments that a parameter starts
// from. Fails if there may be others: a pointer or a reference to it is kept, or not all its uses
// can be seen.
bool values_assigned(Codebase *code, const Node *variable, Givens *givens, Error *error);
// As values_assigned, with the arguments of every call if the variable is a parameter.
bool values_given(Codebase *code, const Node *variable, Givens *givens, Error *error);

// The one expression that a variable is ever given; null if there may be more, or it is a field
// or a parameter.
const Node *values_only(Codebase *code, const Node *variable);
// An expression without casts, and with a variable replaced by its one value, as often as possible.
const Node *values_resolve(Codebase *code, const Node *expression);
// Whether a variable keeps its value from when `from` is evaluated until `to` is.
bool values_kept(Codebase *code, const Node *variable, const Node *from, const Node *to);
// Whether the text of an expression, if written at `place`, names the same variables.
bool values_visible(const Node *expression, const Node *place);
// Whether an expression, if written at `place`, would yield the same value and be harmless to
// evaluate.
bool values_movable(Codebase *code, const Node *expression, const Node *place);
// Whether two integer expressions are sure to be equal.
bool values_equal(Codebase *code, const Node *a, const Node *b);
