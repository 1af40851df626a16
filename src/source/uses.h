// What a program does with an array or a pointer. The address is followed through variables,
// fields, references, parameters and results, in every file and macro, and each thing that is done
// with it becomes a Use. Whatever cannot be followed is an escape.
//
// A repair goes down the uses and accepts those that it understands. It refuses at any other.
#pragma once

#include "source/codebase.h"

typedef enum UseKind {
    USE_INDEX,    // `user` is a subscript, `*` or `->` that goes one dimension down
    USE_ELEMENT,  // an element, or a member of one, is read or written
    USE_TEST,     // compared with null or with another address, or subtracted from one
    USE_SIZE,     // an operand of `sizeof`, or a part of a type
    USE_HANDED,   // it is given to `user`: a variable, a parameter, or a function as its result
    USE_ASSIGNED, // a variable that may hold it is given a value by `user`
    USE_LIBRARY,  // argument `position` of `user`, a library's function
    USE_KERNEL,   // argument `position` of `user`, a launch
    USE_DELETE,
    USE_UNREAD, // in code that the tree lacks: an element, or an argument of a library's function
    USE_ESCAPE,
} UseKind;

// Where an address points, within the array or row that it was taken from.
typedef enum UsePlace { PLACE_START, PLACE_ELEMENT, PLACE_ANYWHERE } UsePlace;

typedef struct Address {
    uint32_t depth; // the subscripts that are left to reach an element; 0 for an element itself
    UsePlace place;
    bool handed;    // it came by way of another variable
    bool inside;    // it points into an array that is a member of an element
    bool recast;    // it was cast to another type of element
    uint32_t bytes; // the size of that type, or 0 if it is unknown
} Address;

typedef struct Use {
    UseKind kind;
    SourceSpan at;
    const Node *name;  // the variable or call that it was last got from
    const Node *value; // the whole expression that `user` is given
    const Node *user;
    size_t position;
    Address address;
    const char *callee; // for USE_UNREAD: the function that it is an argument of, if any
    const char *escape; // for USE_ESCAPE: how, as in "is stored in memory"
} Use;

typedef ARRAY(Use) UseList;

UseList uses_of_array(Codebase *code, const Node *variable);
UseList uses_of_pointer(Codebase *code, const Node *expression); // of the pointer that it yields
// Fails, with the use's line and what it does to `subject`.
bool use_refuse(Arena *arena, const Use *use, const char *subject, Error *error);
