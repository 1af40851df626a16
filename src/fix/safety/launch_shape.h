// Reads and writes the grid or the block of a launch, however it is given:
// as a number, as `dim3(x, y)`, or as a variable.
#pragma once

#include "fix/task.h"
#include "source/calls.h"
#include "source/ranges.h"

typedef struct ShapeArgument {
    const Node *argument; // the expression between `<<<` and `>>>`
    SourceSpan spelling;  // its text, which may be in a macro's definition
    const Node *variable; // a dim3 that it names, or null
    SourceSpan opener;    // the bracket of the list that gives all its sizes, if one does
    bool is_known;        // if so, `parts` has the expressions for x, y and z, or null for a 1
    const Node *parts[AXES];
} ShapeArgument;

ShapeArgument shape_of(Codebase *code, const Node *launch, LaunchPart part);
ValueRange shape_range(Codebase *code, const ShapeArgument *shape, int axis);
// One axis, as an operand that can be written at the launch.
const char *shape_axis(Arena *arena, const ShapeArgument *shape, int axis);
// Three sizes as arguments of dim3, less those at the end that are 1.
const char *shape_list(Arena *arena, const char *const sizes[AXES]);
// Three sizes as one expression: "256", "dim3(32, 8)".
const char *shape_text(Arena *arena, const char *const sizes[AXES]);
// Fails unless a launch's grid and block may be dropped, repeated or rewritten where they are
// spelled.
bool shape_can_rewrite(const RepairTask *task, const Node *launch, const Nodes *launches,
                       Error *error);
