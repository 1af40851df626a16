// The grid or the block of a launch, however it is written: a number, `dim3(x, y)` or a variable.
#pragma once

#include "fix/repair.h"

enum { AXES = 3 };

typedef struct Shape {
    const Node *argument; // of the launch
    SourceSpan spelling;  // of that argument, which may be in a macro's definition
    const Node *variable; // a dim3 that it names and that never changes, or null
    SourceSpan opener;    // of the list in that variable's declaration
    Nodes parts;          // the expressions for x, y and z, as far as they are known
} Shape;

Shape shape_of_grid(Arena *arena, const Node *launch);
Shape shape_of_block(Arena *arena, const Node *launch);
// One axis, as an operand that can be written at the launch.
const char *shape_axis(Arena *arena, const Shape *shape, int axis);
// Three sizes as arguments of dim3, less those at the end that are 1.
const char *shape_list(Arena *arena, const char *const sizes[AXES]);
// The same as one expression: "256", "dim3(32, 8)".
const char *shape_text(Arena *arena, const char *const sizes[AXES]);
