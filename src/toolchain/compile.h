// Runs a compiler once, unless the cache has its output. It works in a temporary folder that is
// gone afterwards.
#pragma once

#include "toolchain/cache.h"
#include "toolchain/tools.h"

typedef struct Compile {
    Tool tool;
    Strings arguments;    // without the tool itself, or -o
    const char *folder;   // where it runs; null for the current one
    const char *text;     // PTX for ptxas, or C for gcc: its file becomes the last argument
    Strings sources;      // which are also the first of the arguments
    Strings *user_inputs; // if not null, receives the user's files that were read
    const char **remarks; // if not null, receives its standard error; only if `uncached`
    bool uncached;        // this and the rest are as in Build
    bool (*tick)(void *context, double seconds);
    void *context;
} Compile;

bool compile_run(Arena *arena, const Compile *compile, Bytes *output, Error *error);
