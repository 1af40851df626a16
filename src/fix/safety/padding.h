// Whether a shared array may be padded, for repairs/pad_shared.c. Padding moves every element, so
// the only uses that are understood reach one element through its indices, or stay within one row.
#pragma once

#include "fix/task.h"

typedef struct PaddedArray {
    RepairTask *task;
    const Node *array;
    Nodes arrays;        // all that its text declares: several, if that is in a macro or a header
    Nodes subscripts;    // the subscripts that are applied to the array's own name
    Nodes launches;      // the launches of the kernels that use it
    SourceSpan size;     // the text between its last brackets
    uint32_t element;    // in bytes
    uint32_t widest;     // the most bytes that one access moves
    uint32_t row, extra; // the length of a row, and of its padding, in elements
} PaddedArray;

// Fills in `arrays`, `subscripts`, `launches` and `widest`, or fails at a use that padding would
// break.
bool padding_check(PaddedArray *padding, Error *error);
// What must be assumed for the padded array to fit at every launch; null if nothing.
const char *padding_assumption(const PaddedArray *padding);

const Node *shared_array_named(const Node *node); // null if it names none
bool shared_array_is_dynamic(const Node *array);

// The size of an element, or the least that it may be.
static inline uint32_t padding_least_element(const PaddedArray *padding)
{
    return padding->array->type.bytes ? padding->element : 1;
}

// A flat array has one dimension, and so has rows only in the way that it is indexed.
static inline bool padding_is_flat(const PaddedArray *padding)
{
    return padding->array->dimensions == 1;
}
