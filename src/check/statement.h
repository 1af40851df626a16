// What the user says about a launch, in options or in a `// warplint: launch` comment.
#pragma once

#include "check/npy.h"
#include "support/array.h"

typedef struct StatedArgument {
    const char *name;
    const char *value; // a number, or "@" and a path
    bool was_used;     // by some kernel
    NpyArray array;    // read for the first kernel that uses it, and kept for the rest
} StatedArgument;

// What is zero was not stated.
typedef struct Statement {
    Dim3 grid, block;
    uint64_t shared_bytes;
    ARRAY(StatedArgument *) arguments; // a later one overrides an earlier one
    Strings instantiations;
} Statement;

// Adds "name=value". A relative path is taken from `folder`, unless that is null.
bool statement_add_argument(Arena *arena, Statement *statement, const char *text,
                            const char *folder, Error *error);
// Adds what the launch comments among some text say.
bool statement_read_comments(Arena *arena, Statement *statement, const char *text,
                             const char *folder, Error *error);
void statement_override(Arena *arena, Statement *statement, const Statement *with);
