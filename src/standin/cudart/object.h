// Whatever the program holds a handle to. A handle is the object's address, but is looked up before
// it is used, so that a stale or wild one gives an error code.
#pragma once

#include "standin/cudart/runtime.h"

typedef enum ObjectKind {
    OBJECT_STREAM,
    OBJECT_MARK, // a cudaEvent_t
    OBJECT_POOL,
    OBJECT_ARRAY,
    OBJECT_MIPMAP,
    OBJECT_VIEW, // a texture or a surface
    OBJECT_GRAPH,
    OBJECT_EXECUTABLE,
    OBJECT_NODE,
    OBJECT_JOB,
    OBJECT_KIND_COUNT,
} ObjectKind;

// The first member of each.
typedef struct Object {
    Arena arena; // holds the object and all that is its own
    ObjectKind kind;
    int gpu;
    uint32_t number; // small, among the live objects of its kind
    uint64_t serial; // never reused
} Object;

// Leads to an object for as long as it lives, and never to another at the same address.
typedef struct Reference {
    void *object;
    uint64_t serial; // 0 for none
} Reference;

#define OBJECT_NEW(Type, kind) ((Type *)object_new(kind, sizeof(Type)))
// Declares a variable for the object behind a handle, or returns the code.
#define OBJECT(Type, variable, handle, kind, code) \
    Type *variable = object_find(handle, kind);    \
    REQUIRE(variable, code)

Object *object_new(ObjectKind kind, size_t size); // zeroed, on the current GPU
void *object_find(const void *handle, ObjectKind kind);
Reference object_remember(Object *object);
void *object_recall(Reference reference); // null if it has been freed
void object_free(Object *object);
void object_free_all(ObjectKind kind, int gpu);
// `for (size_t at = 0; (stream = object_next(OBJECT_STREAM, &at));)`; objects may be freed
// meanwhile.
void *object_next(ObjectKind kind, size_t *position);
