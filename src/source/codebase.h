// A Codebase is all the user's source files as one program. It ties a name's declarations and uses
// together across files. The analyses that make a repair safe stand on it: calls.h, uses.h,
// origins.h, values.h, ranges.h, effects.h, order.h, numbers.h and mentions.h.
//
// Each of them knows a list of constructs, and treats any other as unknown. Those that can fail say
// what was in the way, and on which line.
#pragma once

#include "source/tree.h"
#include "support/map.h"

typedef struct Codebase {
    Arena *arena;
    Nodes nodes;                     // of every unit
    ARRAY(const SourceFile *) files; // a header is here once for each unit that includes it
    bool has_binaries;    // code with no source is linked in, and can use any external name
    Map entities;         // the declarations and uses of each function and variable
    Map functions;        // their nodes, by name
    Map unresolved;       // the names in templates that have no declaration yet
    Map spellings;        // nodes, by the place of their token
    Map macros, mentions; // for mentions.c
} Codebase;

Codebase *codebase_link(Arena *arena, const SourceUnit *const *units, size_t count,
                        bool has_binaries);

// Puts "file:line: " before the message, and yields false.
__attribute__((format(printf, 3, 4))) bool error_at(Error *error, SourceSpan place,
                                                    const char *format, ...);

// Every declaration of the same function or variable, in every unit.
Nodes codebase_declarations(const Codebase *code, const Node *declaration);
// Every use of what is declared, with the names in templates that may turn out to be it.
Nodes codebase_uses(const Codebase *code, const Node *declaration);
// Fails if code that has no source may use it too.
bool codebase_has_all_sources(const Codebase *code, const Node *declaration, Error *error);
// As codebase_has_all_sources, and also fails if code that was not parsed mentions it.
bool codebase_sees_all_uses(Codebase *code, const Node *declaration, Error *error);
// The functions of that name, and their prototypes.
Nodes codebase_functions(const Codebase *code, const char *name);
// Every node whose token this is. There are several if it is in a macro or in a shared header,
// and an edit of the token changes them all.
Nodes codebase_spelled_at(const Codebase *code, SourceSpan token);
