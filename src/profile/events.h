// The host side of a profile: what one process asked of its GPUs, in order.
//
// A program that runs for long repeats itself, so the log keeps each distinct call once, with
// totals, and the order as folded runs of calls. A million launches from a loop take a few hundred
// bytes. Which results were wasted is worked out as the program runs (observe/dataflow.h), so
// calls name no buffer, and two that differ only in their addresses are the same call.
#pragma once

#include "support/json.h"
#include "support/map.h"

#include <stdint.h>

// X(constant, name in a saved profile)
#define EVENT_KINDS(X)                                                                       \
    X(EVENT_ALLOCATE, "allocate")       /* `bytes` in `to` */                                \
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

typedef enum Place { PLACE_DEVICE, PLACE_PAGEABLE, PLACE_PINNED, PLACE_MANAGED, PLACE_COUNT } Place;

// Streams and marks are numbered from 0 in each process; a destroyed one's number may be reused.
// Larger numbers share the timeline's rows, modulo these.
enum { EVENT_STREAM_LIMIT = 256, EVENT_MARK_LIMIT = 4096, EVENT_DEVICE_LIMIT = 16 };

typedef struct HostSite {
    const char *call; // the runtime function, such as "cudaMemcpy"
    const char *file; // null if the program has no line table
    uint32_t line;
} HostSite;

// What makes two calls the same. Unused fields are zero.
typedef struct Call {
    EventKind kind;
    uint32_t site;   // in the log's sites
    uint32_t kernel; // in the log's kernels
    uint32_t stream; // 0 is the legacy default stream, which waits for the others and they for it
    uint32_t mark;
    uint32_t device;
    Place from, to;
    uint64_t bytes;
    float share;       // of the device that a launch fills; launches overlap while there is room
    bool blocking;     // the host waits for it
    bool non_blocking; // its stream ignores the legacy default stream
    bool in_graph;
    bool fusable; // a launch whose threads read what the same threads of the last launch wrote
} Call;

_Static_assert(sizeof(Call) == 48, "calls are compared as bytes, so they must have no padding");

// What dataflow found about single occurrences of a call.
typedef enum Verdict {
    VERDICT_UNUSED,     // nothing read its result
    VERDICT_REPEATED,   // a copy to where the same bytes had been copied already
    VERDICT_RETURNED,   // a copy of unchanged bytes back to where they came from
    VERDICT_ROUND_TRIP, // the download that such an upload undid
    VERDICT_NEW_HOST,   // a copy whose host buffer no earlier copy used
    VERDICT_CHAINED,    // a launch that read a fresh upload, or a download of a launch's result
    VERDICT_STREAMING,  // a launch that touched each byte of its large buffers about once
    VERDICT_COUNT,
} Verdict;

typedef struct Event {
    Call call;
    uint64_t count;                   // occurrences
    double device_us;                 // their time on the device, summed
    double saved_by_fusing_us;        // of that, spent on what a fused kernel keeps in registers
    uint64_t verdicts[VERDICT_COUNT]; // how many occurrences drew each
    // Other events, by number; of the latest occurrence to have one.
    uint32_t original;   // the copy that made this one needless
    uint32_t host_first; // the first copy to use the same pageable buffer
} Event;

// Events `first` to `first + length - 1` in turn, `repeats` times over.
typedef struct EventRun {
    uint32_t first, length, repeats;
} EventRun;

// A zeroed log is empty.
typedef struct EventLog {
    const char *program;
    bool measured;    // device times come from a GPU, not from the model
    bool has_threads; // several host threads gave work, so another run may have it in another order
    ARRAY(HostSite) sites;
    Strings kernels; // symbols
    ARRAY(Event) events;
    ARRAY(EventRun) runs;
    uint64_t unordered; // occurrences past the limit on runs: in the totals, not in the order
    Map site_numbers, kernel_numbers, event_numbers;
} EventLog;

typedef ARRAY(EventLog) EventLogs; // a profile has one for each process

// Each returns the number of an equal entry, adding it if there is none. Strings are copied.
uint32_t events_site(Arena *arena, EventLog *log, HostSite site);
uint32_t events_kernel(Arena *arena, EventLog *log, const char *symbol);
// Records one occurrence, in the order the host made the calls. For the modelled time of anything
// but a launch, see timeline_device_us.
uint32_t events_add(Arena *arena, EventLog *log, const Call *call, double device_us);

// `for (EventCursor at = {log}; events_next(&at);)` visits every occurrence in order.
typedef struct EventCursor {
    const EventLog *log;
    uint32_t event; // the number of the current one
    size_t run;
    uint32_t offset, repeat;
} EventCursor;

bool events_next(EventCursor *cursor);

const char *events_kind_name(EventKind kind);

// A log as a file holds it. The order is one string, "first+length*repeats ...": as JSON values, a
// million runs would take far more memory than the program they describe.
typedef struct SavedLog {
    EventLog log;
    const char *order;
} SavedLog;

extern const JsonField events_saved_fields[];

SavedLog events_save(Arena *arena, const EventLog *log);
// `saved` is as JSON gave it back: its log has no runs yet.
bool events_load(Arena *arena, const SavedLog *saved, EventLog *log, Error *error);
