// The calls and launches of a Codebase: where each leads, who calls a function, and all the code
// that some code may run.
#pragma once

#include "source/codebase.h"

typedef enum CallTarget {
    CALL_OWN,     // the user's function, constructor or lambda
    CALL_LIBRARY, // one that a system or toolkit header declares
    CALL_UNKNOWN, // through a pointer, virtual, or defined outside the sources
} CallTarget;

// Whether a node is a call, a launch or the call of a constructor.
bool node_is_call(const Node *node);
// Where a call leads. `callees`, if not null, gets the definitions: in a template, all that fit.
CallTarget codebase_callees(const Codebase *code, const Node *call, Nodes *callees);
// Whether a node calls a library's function that has one of these names, given as "a b c".
bool codebase_calls_library(const Codebase *code, const Node *node, const char *names);
// Whether a node is a call that starts capturing a stream into a graph.
bool call_begins_capture(const Codebase *code, const Node *node);
// A call's arguments, in the order of the parameters of `callee`, which may be null.
Nodes call_arguments(Arena *arena, const Node *call, const Node *callee);
// The call or launch that a name is the function of; null if the name is used in another way.
const Node *call_through(const Node *name);

// Whether every call of a function shows its name. That is not so for `main`, nor for constructors,
// destructors, operators and virtual functions.
bool function_is_called_by_name(const Node *function);
// Every call or launch of a function. Fails if there may be others. `harmless` names the library
// functions that may be given its address.
bool codebase_calls(Codebase *code, const Node *function, const char *harmless, Nodes *calls,
                    Error *error);

// A node, its descendants, and all of the user's code that they may run.
Nodes codebase_reach(const Codebase *code, const Node *root);
// All code that may run where no call names it, as a destructor or a conversion does, with what it
// calls: the device's, or else the host's.
Nodes codebase_implicit(const Codebase *code, bool on_device);
// Whether some code has objects of a class, and so may run what codebase_implicit yields.
bool nodes_have_objects(const Nodes *nodes);
// The kernels that may run a node. Fails if its function may be reached in unknown ways.
bool codebase_kernels_running(Codebase *code, const Node *node, Nodes *kernels, Error *error);

// The arguments between `<<<` and `>>>`. LAUNCH_SHARED is the bytes of dynamic shared memory.
typedef enum LaunchPart { LAUNCH_GRID, LAUNCH_BLOCK, LAUNCH_SHARED, LAUNCH_STREAM } LaunchPart;

const Node *launch_part(const Node *launch, LaunchPart part); // null if it is left out
// Every launch of a kernel. Fails if it may also be launched in another way, or if the program asks
// CUDA about it, as for its occupancy.
bool launches_of(Codebase *code, const Node *kernel, Nodes *launches, Error *error);
