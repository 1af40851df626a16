// One thing that the host asks of a GPU: a launch, a copy, a wait. Calls are what a Timeline is
// made from, and what a profile's event log records.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The kinds of call, and the fields of Call that each uses. X(constant, name in a saved profile)
#define EVENT_KINDS(X)                                                                       \
    X(EVENT_ALLOCATE, "allocate")       /* `bytes` in `to`; `from` if they exist */          \
    X(EVENT_FREE, "free")               /* the same, `allocated_at` a site */                \
    X(EVENT_COPY, "copy")               /* `bytes` from `from` to `to` */                    \
    X(EVENT_SET, "set")                 /* a memset of `bytes` */                            \
    X(EVENT_LAUNCH, "launch")           /* `kernel` */                                       \
    X(EVENT_FAULTS, "faults")           /* managed `bytes` that the next launch faults in */ \
    X(EVENT_PREFETCH, "prefetch")       /* managed `bytes` moved on request */               \
    X(EVENT_GRAPH, "graph")             /* a graph's launch; its nodes follow, `in_graph` */ \
    X(EVENT_MARK, "mark")               /* cudaEventRecord of `mark` */                      \
    X(EVENT_FOLLOW_MARK, "follow-mark") /* the stream waits for `mark` */                    \
    X(EVENT_WAIT_MARK, "wait-mark")     /* the host waits for `mark` */                      \
    X(EVENT_WAIT_STREAM, "wait-stream") /* the host waits for the stream */                  \
    X(EVENT_WAIT_DEVICE, "wait-device") /* the host waits for all streams of the device */

#define EVENT_CONSTANT(constant, name) constant,
typedef enum EventKind { EVENT_KINDS(EVENT_CONSTANT) EVENT_KIND_COUNT } EventKind;

// A kind of memory. The host has the second and the third.
typedef enum Place { PLACE_DEVICE, PLACE_PAGEABLE, PLACE_PINNED, PLACE_MANAGED, PLACE_COUNT } Place;

// A mark is a CUDA event. Streams and marks are numbered from 0 in each process, and a destroyed
// one's number may be reused. A timeline takes the numbers modulo these limits.
enum { EVENT_STREAM_LIMIT = 256, EVENT_MARK_LIMIT = 4096, EVENT_DEVICE_LIMIT = 16 };

// The driver maps memory in pages, which smaller allocations share. A pool grows by more.
enum { DRIVER_PAGE_BYTES = 2 << 20, POOL_GROWTH_BYTES = 32 << 20 };

// Two calls are the same if their bytes are, so a field that the kind does not use is zero.
typedef struct Call {
    EventKind kind;
    uint32_t site;   // the host's line, in the event log's sites
    uint32_t kernel; // in the event log's kernels
    uint32_t stream; // 0 is the legacy default stream, which waits for the others and they for it
    uint32_t mark;
    uint32_t device;
    Place from, to;
    uint64_t bytes;
    float share;       // of the device that a launch fills; launches overlap while there is room
    bool blocking;     // the host waits for it
    bool non_blocking; // its stream ignores the legacy default stream
    bool in_graph;
    bool fusable;          // a launch that could be one kernel with the last launch
    uint32_t allocated_at; // a site
    bool pooled;           // an allocation or a free that is ordered in a stream
    bool maps; // one for which the driver maps or unmaps memory, having no room in what it holds
    uint8_t spare[2];
} Call;

_Static_assert(sizeof(Call) == 56, "calls are compared as bytes, so they must have no padding");

static inline bool place_is_host(Place place)
{
    return place == PLACE_PAGEABLE || place == PLACE_PINNED;
}

static inline bool call_is_pageable(const Call *call)
{
    return call->from == PLACE_PAGEABLE || call->to == PLACE_PAGEABLE;
}
