// Whether addresses may depend on how floating-point numbers are rounded. Where they may, other
// rounding could take an access out of bounds.
#pragma once

#include "source/codebase.h"

// Whether floats may decide addresses in some code: it turns a float into an integer that it does
// more with than test and store, or lets a float decide how far an index runs.
bool numbers_steer(Codebase *code, const Nodes *nodes);
// Whether a number goes nowhere but, through arithmetic, variables and calls, into the memory that
// a kernel was given. What is read from there later is not followed.
bool number_is_only_stored(Codebase *code, const Node *number);
