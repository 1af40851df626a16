// Turns formulas' sources into code in this process, through gcc and the build cache. Nothing here
// fails: a formula that gets no handler goes on being interpreted.
#pragma once

#include "exec/compiled/formula.h"
#include "toolchain/cache.h"

#include <stdatomic.h>

typedef void Settle(Team *team, const Op *op, const uint32_t (*doubts)[WARP_SIZE]);

typedef struct CodeLibrary {
    void *handle;        // null if it could not be made or loaded; it is never unloaded
    const char *remarks; // the compiler's, which name the formulas that it vectorised
} CodeLibrary;

// False if this thread's stack is too small to run the compiler or the loader, or the process may
// write only small files. Either would crash the user's program.
bool library_is_safe_here(void);
// Names the libraries of these formulas, whichever of them each holds.
CacheKey library_key(const InstructionSet *set, const Formulas *formulas);
CodeLibrary library_from_cache(Arena *arena, const CacheKey *key, Settle *settle);
// Compiles formulas' sources, and keeps the library in the cache. `stop` may be null.
CodeLibrary library_compile(Arena *arena, const InstructionSet *set, const char *sources,
                            const CacheKey *key, const atomic_bool *stop, Settle *settle);
// Null if the library lacks the formula.
Handler *library_handler(const CodeLibrary *library, const Formula *formula);
// If not, its handler runs a lane at a time, which is slower than interpreting it.
bool library_vectorised(const CodeLibrary *library, const Formula *formula);
