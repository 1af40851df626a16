// Reads and rewrites the command lines of nvcc and ptxas, where a flag has two names and its value
// follows either `=` or a space.
#pragma once

#include "support/array.h"
#include "support/error.h"

enum { OLDEST_ARCHITECTURE = 75 }; // that CUDA 13 builds for

// Characters that a path must not hold: nvcc pastes it into lines for a shell, which would act on
// them.
#define NVCC_UNQUOTABLE "$`\"\\\n"

typedef struct FlagName {
    const char *brief, *full;
    bool has_value;
} FlagName;

// Appends the words of a text such as that of --nvcc. It splits as a shell would, but expands
// nothing.
bool flags_split(Arena *arena, const char *text, Strings *flags, Error *error);

// The value of the flag at `*index` if it has this name, leaving `*index` at its last word.
const char *flags_match(const Strings *flags, size_t *index, const FlagName *name);
// Each value given to a flag; an empty string for each use of one that takes none.
Strings flags_values(Arena *arena, const Strings *flags, const FlagName *name);
const char *flags_value(const Strings *flags, const FlagName *name); // the last; null if absent
Strings flags_without(Arena *arena, const Strings *flags, const FlagName *names, size_t count);

// The user's nvcc flags, with those about architectures changed so that there is PTX to run.
Strings flags_for_program(Arena *arena, const Strings *flags, unsigned architecture);
// The user's nvcc flags, changed to build PTX alone.
Strings flags_for_ptx(Arena *arena, const Strings *flags, unsigned architecture);
// What nvcc would pass on to ptxas.
const char *flags_for_ptxas(Arena *arena, const Strings *flags);
