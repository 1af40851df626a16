// The accesses that the source shows, plain or through an accessor, for marking a finding. Like
// mark.c, this takes the likeliest reading of the code: no repair rests on it.
#pragma once

#include "source/tree.h"

typedef struct WrittenAccess {
    const Node *node;   // `a[i]`, `*p`, `grid(i, j)`, `m.at(i, j)` or `get(a, i)`; null if none
    const Node *holder; // the expression that has the array: `a`, `fields.density` or `grid`
    const Node *array;  // the variable or field that is the array itself; null if unknown
    const Node *method; // the accessor, if it chooses one of the holder's several arrays
    bool reads, writes;
} WrittenAccess;

typedef ARRAY(WrittenAccess) WrittenAccesses;

// The access that a node is the whole of.
WrittenAccess access_at(const Node *node);
// As the user would call the array: "a", "fields.density", "grid", "mesh.x". Null if unknown.
const char *access_name(Arena *arena, const WrittenAccess *access);
// Those of one line's accesses that are to the chosen array; all of them if that cannot be told.
WrittenAccesses accesses_choose(Arena *arena, const WrittenAccesses *accesses, SourceChoice choice);
