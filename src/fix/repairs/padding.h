// A shared array that is to be padded. padding.c finds out whether it may be, and pad_shared.c
// makes the edits.
#pragma once

#include "fix/repair.h"

enum { WORD_BYTES = 4, WIDEST_ACCESS = 16 };

typedef struct Padding {
    RepairSite *site;
    const Node *array;
    Nodes arrays;        // all that its declaration declares, as a macro's or a header's may
    Nodes subscripts;    // those that are applied to the array's own name
    Nodes launches;      // of the kernels that use it
    SourceSpan size;     // between its last brackets
    uint32_t element;    // in bytes
    uint32_t widest;     // the most bytes that one access moves
    uint32_t row, extra; // in elements
} Padding;

// Fills in what it learns of the array's uses, or fails at one that padding would change.
bool padding_check(Padding *padding, Error *error);
// What must be assumed for the padded array to fit at every launch; null if nothing.
const char *padding_assumption(const Padding *padding);

const Node *shared_array_named(const Node *node); // null if it names none
bool shared_array_is_dynamic(const Node *array);

// The size of an element, or the least that it may be.
static inline uint32_t padding_least_element(const Padding *padding)
{
    return padding->array->type.bytes ? padding->element : 1;
}

static inline bool padding_is_flat(const Padding *padding)
{
    return padding->array->dimensions == 1;
}
