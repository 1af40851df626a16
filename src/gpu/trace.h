// A *trace* is what one process did on a real GPU: its calls, and the time that the work took.
//
// The tracer (loaded/) appends records to a file as things happen, so a crash loses only the last
// moments. The host's calls and the device's work arrive apart, the work whenever CUPTI has timed
// it; reading the file joins them by their correlation number.
#pragma once

#include "binary/cubin.h"
#include "gpu/capture.h"
#include "profile/events.h"

enum { TRACE_VERSION = 1 };

// Sites, names and captures are each numbered from 0, in the order of their records.
typedef enum TraceKind {
    TRACE_START,   // `number` is the version; the text is the program's name
    TRACE_SITE,    // `number` is the line; the text is the call's name, a zero, and the file
    TRACE_NAME,    // the text is a kernel's symbol
    TRACE_CAPTURE, // the text is its JSON
    TRACE_CALL,    // by the host; for a launch, `number` is its capture
    TRACE_WORK,    // by the device; `call` has what CUPTI knows of it
    TRACE_DROPPED, // `number` is how many records of work CUPTI had no room for
    TRACE_REFUSED, // a launch that the driver would not make
} TraceKind;

typedef struct TraceRecord {
    TraceKind kind;
    uint32_t text_size; // bytes that follow the record
    uint32_t number;
    uint32_t correlation;
    uint64_t start_ns, end_ns;
    Call call;
    union {
        uint64_t ends[2]; // of a plain copy: to, from; of an allocation or a free: its address
        struct {
            Dim3 grid, block;
            uint32_t dynamic_shared, static_shared, local_bytes, registers;
        };
    };
} TraceRecord;

// Launches of one kernel from one line, in one shape; or, past the limit on captures, in like ones.
typedef struct TraceShape {
    const char *symbol;
    HostSite site;
    Dim3 grid, block; // of the first
    uint32_t dynamic_shared;
    KernelResources resources;
    uint64_t launches;
    double blocks, us;      // summed
    const Capture *capture; // null if only a graph launched it
} TraceShape;

typedef ARRAY(TraceShape) TraceShapes;

typedef struct Trace {
    EventLog log;
    TraceShapes shapes; // in order of first launch
    ARRAY(const Capture *) captures;
    uint64_t untimed;   // launches that had not ended when the process did
    uint64_t dropped;   // records of kernels, copies or the like that CUPTI lost
    uint64_t refused;   // launches that the driver would not make
    uint64_t uncounted; // launches that sample_trace could not count, though not for lack of PTX
} Trace;

static inline bool trace_is_captured(const TraceShape *shape)
{
    return shape->capture && !shape->capture->missing;
}

static inline const char *trace_why_uncaptured(const TraceShape *shape)
{
    return shape->capture ? shape->capture->missing : "only a graph launches it";
}

struct Device;

// Reads the tracer's file. `store` is the folder in which its captures keep their bytes.
bool trace_load(Arena *arena, const char *path, const char *store, const struct Device *device,
                Trace *trace, Error *error);
