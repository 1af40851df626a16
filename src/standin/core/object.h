// Objects: whatever the program holds a handle to. A handle is the object's address, but is looked
// up before it is used, so that a stale or wild one gives an error code and not a crash.
#pragma once

#include "support/arena.h"

#include <stdint.h>

typedef enum ObjectKind {
    OBJECT_STREAM,
    OBJECT_MARK, // what CUDA calls an event
    OBJECT_POOL,
    OBJECT_ARRAY,
    OBJECT_MIPMAP,
    OBJECT_VIEW, // a texture or a surface
    OBJECT_GRAPH,
    OBJECT_EXECUTABLE, // a graph that can be launched
    OBJECT_NODE,
    OBJECT_JOB,
    OBJECT_KIND_COUNT,
} ObjectKind;

enum { NO_GPU = -1 }; // for graphs, nodes and jobs, which outlive a reset

// The first member of every object.
typedef struct ObjectHeader {
    Arena arena; // holds the object and all that is its own
    ObjectKind kind;
    int gpu;
    uint32_t number; // small, among the live objects of its kind
    uint64_t serial; // never reused
} ObjectHeader;

// Leads to an object for as long as it lives, and never to another at the same address.
typedef struct ObjectLink {
    void *object;
    uint64_t serial; // 0 for none
} ObjectLink;

void *standin_object_find(const void *handle, ObjectKind kind); // null if there is none

#define OBJECT_NEW(Type, kind, gpu) ((Type *)object_new(kind, gpu, sizeof(Type)))

ObjectHeader *object_new(ObjectKind kind, int gpu, size_t size); // zeroed past the header
ObjectLink object_link(ObjectHeader *object);
void *object_follow(ObjectLink link); // null if it has been freed
void object_free(ObjectHeader *object);
void object_free_all(ObjectKind kind, int gpu);
// `for (size_t at = 0; (stream = object_next(OBJECT_STREAM, &at));)` visits every stream. Objects
// may be freed meanwhile.
void *object_next(ObjectKind kind, size_t *position);
