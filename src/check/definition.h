// What the text of a kernel's definition says: its parameters' names, and the comments above it.
#pragma once

#include "support/array.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Definition {
    Strings parameters;   // their names; "" for one that has none
    Strings declarations; // of each, whole; none in Python
    const char *preamble; // the lines above, back to the end of the last declaration
} Definition;

// The parameters' declarations, from a demangled name such as "scale(float*, int)".
Strings definition_declarations(Arena *arena, const char *signature);
// Looks near a line for the definition of a function. False if it is not there.
bool definition_find(Arena *arena, const char *text, uint32_t line, const char *name,
                     Definition *definition);
