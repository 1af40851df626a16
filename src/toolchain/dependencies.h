// Finds everything that a compiler's output depends on, so that the cache is never stale: the files
// that it read, the programs that it ran, and each file that it would have taken had it been there.
#pragma once

#include "toolchain/cache.h"
#include "toolchain/tools.h"

#include <time.h>

// What a run of the compiler was given, and what it printed.
typedef struct CompilerEvidence {
    const Strings *sources, *arguments;
    const char *folder, *temporary; // absolute: where it ran, and where its own files were
    const char *rules;              // the preprocessor's list of headers, as rules for make
    const char *output, *errors;
    struct timespec start; // by CLOCK_REALTIME
} CompilerEvidence;

// Adds the variables of the environment that steer a compiler.
void dependencies_add_environment(CacheKey *key);
// Adds the arguments that make a compiler tell what it runs and where it searches.
void dependencies_ask(Arena *arena, Tool tool, Strings *arguments);
// Gives the compiler's messages without what dependencies_ask made it print.
const char *dependencies_strip(Arena *arena, const char *errors);
// Appends the dependencies to `inputs`. False if the output may change while they all stay the
// same, or if one has changed since the start.
bool dependencies_find(Arena *arena, const CompilerEvidence *evidence, CacheInputs *inputs);
// The same for a parse alone, which needs no `sources`, `arguments` or `output`. Its `rules` may
// also name headers that it did not find.
bool dependencies_find_headers(Arena *arena, const CompilerEvidence *evidence, CacheInputs *inputs);
