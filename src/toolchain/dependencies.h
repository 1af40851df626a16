// Everything that a compiler's output depends on, so that the cache is never stale: the files that
// it read, the programs that it ran, and each file that it would have taken had it been there.
#pragma once

#include "toolchain/compile.h"

// What a run of the compiler left to go by.
typedef struct Evidence {
    const Compile *compile;
    const char *folder, *temporary; // absolute: where it ran, and where its own files were
    const char *rules;              // for make, from the preprocessor
    const char *output, *errors;
} Evidence;

// Adds the variables of the environment that steer a compiler.
void dependencies_add_environment(CacheKey *key);
// Adds the arguments that make a compiler tell what it runs and where it searches.
void dependencies_ask(Arena *arena, Tool tool, Strings *arguments);
// What it printed, less the answers to those.
const char *dependencies_strip(Arena *arena, const char *errors);
// False if the output may change while all of `inputs` stay the same.
bool dependencies_find(Arena *arena, const Evidence *evidence, CacheInputs *inputs);
