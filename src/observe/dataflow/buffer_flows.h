// What the dataflow knows of each buffer.
//
// Each buffer remembers two short lists of ranges. "Unread" ones were written and not read since:
// they are wasted if overwritten or freed first. "Mirrors" were copied to or from the host and not
// written since: copying them again changes nothing. A full list forgets its oldest entry, which
// can lose a verdict but never invents one.
#pragma once

#include "observe/observer.h"

enum { REMEMBERED = 16 }; // ranges in each of a buffer's lists

// What one call wrote, perhaps into several buffers.
typedef struct CallResult {
    uint32_t event;
    uint32_t pieces;     // references to it; when the last goes, it gets its verdict
    uint32_t overwriter; // the event that last replaced some of it, or else its own
    bool used;
    struct CallResult *next_free;
} CallResult;

typedef struct Unread {
    Range range;
    CallResult *result;
} Unread;

typedef struct Mirror {
    Range range;
    uint32_t event;
    bool uploaded;
} Mirror;

// What one launch passed to the next, which a fused kernel would not store unless it is read again.
typedef struct FusedRange {
    Range range;
    uint32_t event; // the second launch
    double storing_us;
} FusedRange;

typedef struct BufferFlow {
    Unread unread[REMEMBERED];
    Mirror mirrors[REMEMBERED];
    FusedRange passed;
    unsigned unread_count, mirror_count;
} BufferFlow;

typedef struct BufferFlows {
    Arena *arena;
    EventLog *log;
    Map buffers; // BufferFlow, by the address of the Buffer; a later one there takes it over
    ARRAY(BufferFlow *) all;
    CallResult *free_results;
    // Under --skim, the host may have seen wrong results, and so leave unread what it would read.
    bool is_misled;
} BufferFlows;

// The host can read and write pinned and managed memory unseen.
bool flows_follow(const Buffer *buffer);
BufferFlow *flows_of(BufferFlows *flows, const Buffer *buffer);
// The caller holds one piece of the result, and lets go of it after noting every write.
CallResult *flows_begin_result(BufferFlows *flows, uint32_t event, bool used);
void flows_let_go(BufferFlows *flows, CallResult *result);
// After a launch that may have touched anything, all results count as used.
void flows_forget_all(BufferFlows *flows);
// Returns whether this is the first read of something that a call of the kind `source` wrote.
bool flows_read(BufferFlows *flows, const Buffer *buffer, Range range, EventKind source);
void flows_write(BufferFlows *flows, DataEnd to, bool dense, CallResult *result);
const Mirror *flow_find_mirror(const BufferFlow *ranges, Range range);
void flow_add_mirror(BufferFlow *ranges, Mirror mirror);
void flow_excuse_unread(BufferFlow *ranges);
bool flows_hold_unread(BufferFlows *flows, DataEnd to); // some of the range
// Whether the range holds what an earlier occurrence of the event wrote, and nothing has read.
bool flows_hold_own_result(BufferFlows *flows, uint32_t event, DataEnd to);
// What is unread in the buffer now will never be read.
void flows_abandon(BufferFlows *flows, BufferFlow *ranges);
