// All the user's source files as one program. It ties a name's declarations and uses together
// across files, and says where calls lead. The analyses that make a repair safe stand on it:
// uses.h, values.h, ranges.h, effects.h and order.h.
//
// Each of them knows a list of constructs, and treats any other as unknown. Those that can fail
// say what was in the way, and on which line.
#pragma once

#include "source/tree.h"
#include "support/map.h"

typedef struct Codebase {
    Arena *arena;
    Nodes nodes;                     // of every unit
    ARRAY(const SourceFile *) files; // a header is here once for each unit that includes it
    bool has_binaries; // code with no source is linked in, and can use any external name
    Map entities, functions, unresolved, spellings, macros, mentions;
} Codebase;

Codebase *codebase_link(Arena *arena, const SourceUnit *const *units, size_t count,
                        bool has_binaries);

// Puts "file:line: " before the message, and yields false.
__attribute__((format(printf, 3, 4))) bool error_at(Error *error, SourceSpan place,
                                                    const char *format, ...);

// Of whatever a declaration declares, in every unit.
Nodes codebase_declarations(const Codebase *code, const Node *declaration);
// With the names in templates that may turn out to be it.
Nodes codebase_uses(const Codebase *code, const Node *declaration);
// Fails if code that has no source may use it too.
bool codebase_has_all_sources(const Codebase *code, const Node *declaration, Error *error);
// Fails for that, or if code that was not read mentions it.
bool codebase_sees_all_uses(Codebase *code, const Node *declaration, Error *error);
// The functions of that name, and their prototypes.
Nodes codebase_functions(const Codebase *code, const char *name);
// Every node whose token this is. There are several if it is in a macro or in a shared header,
// and an edit of the token changes them all.
Nodes codebase_spelled_at(const Codebase *code, SourceSpan token);

typedef enum CallTarget {
    CALL_OWN,     // the user's function, constructor or lambda
    CALL_LIBRARY, // one that a system or toolkit header declares
    CALL_UNKNOWN, // through a pointer, virtual, or defined outside the sources
} CallTarget;

bool node_is_call(const Node *node); // or a launch, or the call of a constructor
// Where a call leads. `callees`, if given, gets the definitions: in a template, all that may be it.
CallTarget codebase_callees(const Codebase *code, const Node *call, Nodes *callees);
bool codebase_calls_library(const Codebase *code, const Node *node, const char *names); // "a b c"
// A call's arguments, in the order of the parameters of `callee`, which may be null.
Nodes call_arguments(Arena *arena, const Node *call, const Node *callee);
// The call or launch of which a name is the function; null if it is used in another way.
const Node *call_through(const Node *name);
// Every call or launch of a function. Fails if there may be others. `harmless` names the library
// functions that may be given its address.
bool codebase_calls(Codebase *code, const Node *function, const char *harmless, Nodes *calls,
                    Error *error);
// A node, its descendants, and all of the user's code that they may run.
Nodes codebase_reach(const Codebase *code, const Node *root);
// All that may run where no call names it, as a destructor or a conversion does: for the device,
// or else for the host. It includes what that code calls.
Nodes codebase_implicit(const Codebase *code, bool on_device);
// Whether some code has objects, and so may run any of that.
bool nodes_have_objects(const Nodes *nodes);
// The kernels that may run a node. Fails if its function may be reached in unknown ways.
bool codebase_kernels_running(Codebase *code, const Node *node, Nodes *kernels, Error *error);
