// Reading nvcc's and ptxas's command lines, where a flag has two names and its value follows either
// `=` or a space.
#pragma once

#include "support/array.h"

#include <stdbool.h>

enum { OLDEST_ARCHITECTURE = 75 }; // that CUDA 13 builds for

// nvcc pastes a path into lines for a shell, which would act on these.
#define NVCC_UNQUOTABLE "$`\"\\\n"

typedef struct FlagName {
    const char *brief, *full;
    bool has_value;
} FlagName;

// The value of the flag at `*index` if it has this name, leaving `*index` at its last word.
const char *flags_match(const Strings *flags, size_t *index, const FlagName *name);
// Each value given to a flag; an empty string for each use of one that takes none.
Strings flags_values(Arena *arena, const Strings *flags, const FlagName *name);
const char *flags_value(const Strings *flags, const FlagName *name); // the last; null if absent
Strings flags_without(Arena *arena, const Strings *flags, const FlagName *names, size_t count);

// The user's nvcc flags, with those about architectures changed so that there is PTX to run.
Strings flags_for_program(Arena *arena, const Strings *flags, unsigned architecture);
// The same, for PTX alone.
Strings flags_for_ptx(Arena *arena, const Strings *flags, unsigned architecture);
// What nvcc would pass on to ptxas.
const char *flags_for_ptxas(Arena *arena, const Strings *flags);
