// The user's source code, as libclang reads it: exact ranges for findings, and the kernels'
// declarations. This header serves reports and `check`. Repairs need more, and start at codebase.h.
//
// libclang is loaded on first use, and all of warplint but `fix` works without it. A parse takes
// about a second, so ask only when there is something to show.
#pragma once

#include "support/array.h"
#include "support/error.h"

#include <stdint.h>
#include <time.h>

typedef struct SourceUnit SourceUnit; // one file and the user's headers that it includes

// What a parse says of the files that it depended on, in a compiler's words.
typedef struct SourceTrail {
    const char *rules;     // for make: every header that it read, or did not find
    const char *search;    // what -v prints: the folders in which it looked
    const char *temporary; // the folder of our own headers, which is gone
    struct timespec start; // by CLOCK_REALTIME
} SourceTrail;

typedef struct SourceRequest {
    const char *path;
    Strings flags;       // nvcc's; those that do not bear on parsing are passed over
    const char *toolkit; // the CUDA folder that holds include/: see tool_cuda_root
    // Only source_mark and source_kernels will read the unit. They need nothing from inside the
    // libraries' functions, which are most of a parse. Such a unit has a trail; standard error is
    // taken for that meanwhile.
    bool only_to_mark;
} SourceRequest;

// Fails, saying what to install, if libclang cannot be loaded. WARPLINT_LIBCLANG names the library
// to use, or "none".
bool source_available(Error *error);
// The unit lives in the arena. Code that clang rejects is left out of it, and is no failure.
SourceUnit *source_parse(Arena *arena, const SourceRequest *request, Error *error);

// Lines and byte columns count from 1, and the end is one past the last byte.
typedef struct SourceRange {
    const char *file; // absolute
    uint32_t line, column, end_line, end_column;
} SourceRange;

// The kind of expression that a finding is about.
typedef enum SourceSubject {
    SOURCE_GLOBAL_READ, // through any pointer or array that is not known to be shared
    SOURCE_GLOBAL_WRITE,
    SOURCE_SHARED_READ,
    SOURCE_SHARED_WRITE,
    SOURCE_LOCAL_ACCESS,   // of an array declared in the function
    SOURCE_CONDITION,      // of an `if`, a loop or `?:`
    SOURCE_DOUBLE_LITERAL, // the literal, or the macro that holds it
    SOURCE_CALL,
} SourceSubject;

// Which of a line's arrays is meant: of the `count` whose pointers are in one of the kernel's
// parameters, the one with `place` others before it. With no `count`, that is not known.
typedef struct SourceChoice {
    uint32_t parameter, place, count;
} SourceChoice;

// The declaration of an array, or of the pointer that an access goes through.
typedef struct SourceDeclaration {
    const char *name; // as the access has it: "a", "fields.density"; null if unknown
    SourceRange range;
    const char *text;       // the declarator as written: "tile[32][TILE]"
    uint32_t element_bytes; // 0 if unknown
    uint32_t dimensions;    // 0 for a pointer
} SourceDeclaration;

typedef struct SourceMark {
    SourceRange range;
    SourceDeclaration declaration; // for an access
} SourceMark;

// The expression on a line that a finding is about. `name`, if not null, is the array or function
// that it must name. `column` is where its statement starts, or 0. Fails if none or several fit.
bool source_mark(Arena *arena, const SourceUnit *unit, const char *file, uint32_t line,
                 uint32_t column, SourceSubject subject, const char *name, SourceChoice choice,
                 SourceMark *mark);
// The 64-bit division that the compiler put between the code of two lines. `after` may be 0.
bool source_find_division(Arena *arena, const SourceUnit *unit, const char *file, uint32_t before,
                          uint32_t after, SourceRange *range);
// The declarator with `elements` more in each row: "tile[32][33]", "tile[32][TILE + 1]".
const char *source_padded(Arena *arena, const SourceDeclaration *declaration, uint32_t elements);
// An expression plus a number: "33", "TILE + 1".
const char *source_sum(Arena *arena, const char *expression, uint32_t more);

typedef enum SourceScalar {
    SOURCE_OTHER, // a record, a vector type, void, or a type that depends on a template's argument
    SOURCE_BOOL,
    SOURCE_SIGNED,
    SOURCE_UNSIGNED,
    SOURCE_FLOAT,
    SOURCE_DOUBLE,
} SourceScalar;

typedef struct SourceType {
    const char *text; // as written: "const real *"
    bool is_pointer;
    // Of what it points to or is an array of, or else of itself:
    SourceScalar scalar;
    bool is_const;
    uint32_t bytes; // 0 if unknown
} SourceType;

typedef struct SourceParameter {
    const char *name; // "" if it has none
    SourceType type;
} SourceParameter;

typedef struct SourceKernel {
    const char *name;   // with its namespaces, and without template arguments
    const char *symbol; // as in the PTX; null for a template
    SourceRange range;  // the whole definition
    ARRAY(SourceParameter) parameters;
} SourceKernel;

typedef ARRAY(SourceKernel) SourceKernels;

// The kernels that the user's files define, in order.
SourceKernels source_kernels(Arena *arena, const SourceUnit *unit);
