// The grid or the block of a launch, however it is written: a number, `dim3(x, y)` or a variable.
#pragma once

#include "fix/repair.h"
#include "source/ranges.h"

typedef struct Shape {
    const Node *argument; // of the launch
    SourceSpan spelling;  // of that argument, which may be in a macro's definition
    const Node *variable; // a dim3 that it names, or null
    SourceSpan opener;    // of the list that gives all its sizes, if one does
    bool is_known;        // then `parts` has the expressions for x, y and z, null where it is 1
    const Node *parts[AXES];
} Shape;

Shape shape_of(Codebase *code, const Node *launch, LaunchPart part);
Range shape_range(Codebase *code, const Shape *shape, int axis);
// One axis, as an operand that can be written at the launch.
const char *shape_axis(Arena *arena, const Shape *shape, int axis);
// Three sizes as arguments of dim3, less those at the end that are 1.
const char *shape_list(Arena *arena, const char *const sizes[AXES]);
// The same as one expression: "256", "dim3(32, 8)".
const char *shape_text(Arena *arena, const char *const sizes[AXES]);
// Fails unless a launch's grid and block may be dropped, repeated or rewritten where they are
// spelled.
bool shape_can_rewrite(const RepairSite *site, const Node *launch, const Nodes *launches,
                       Error *error);

// A number of blocks that is computed as a count divided by the size of a block.
typedef struct Division {
    const Node *whole; // null if it is computed in another way
    const Node *count;
    Nodes sizes;    // the expressions that stand for the size of a block
    double added;   // a constant that is added to the count, if no size is
    bool rounds_up; // for any size
} Division;

Division shape_division(Codebase *code, const Node *blocks);
