// What the user says about a launch, in options or in a `// warplint: launch` comment, and what
// the text around a kernel's definition says. This is plain scanning, so it needs no libclang, and
// serves CUDA, OpenCL C, PTX and Python alike.
#pragma once

#include "support/array.h"
#include "support/dim3.h"

typedef struct StatedArgument {
    const char *name;
    const char *value; // a number, or "@" and a path
    bool was_used;     // by some kernel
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

typedef struct Definition {
    Strings parameters;   // their names; "" for one that has none
    const char *preamble; // the lines above, back to the end of the last declaration
    uint32_t line;
} Definition;

// Looks near a line for the definition of a function. False if it is not there.
bool definition_find(Arena *arena, const char *text, uint32_t line, const char *name,
                     Definition *definition);
