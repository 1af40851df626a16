// The event log is the host side of a profile: what one process asked of its GPUs, in order.
//
// A program that runs for long repeats itself, so the log keeps each distinct call once, with
// totals, and the order as folded runs of calls. A million launches from a loop take a few hundred
// bytes. Which results were wasted is worked out as the program runs (in observe/dataflow/), so
// calls name no buffer, and two that differ only in their addresses are the same call.
#pragma once

#include "model/call.h"
#include "process/rank.h"
#include "support/json.h"
#include "support/map.h"

#include <stdint.h>

// A place in the host code that calls the runtime.
typedef struct HostSite {
    const char *call; // the runtime function, such as "cudaMemcpy"
    const char *file; // null if the program has no line table
    uint32_t line;
    // For a launch that a generic wrapper made: its line there. The place above is its caller's.
    const char *wrapper_file;
    uint32_t wrapper_line;
} HostSite;

// The site as it would be if wrappers were not looked through.
static inline HostSite site_as_written(HostSite site)
{
    return site.wrapper_file ? (HostSite){site.call, site.wrapper_file, site.wrapper_line} : site;
}

// What the dataflow observer found about single occurrences of a call.
typedef enum Verdict {
    VERDICT_UNUSED,        // nothing read its result
    VERDICT_REPEATED,      // a copy to where the same bytes had been copied already
    VERDICT_RETURNED,      // a copy of unchanged bytes back to where they came from
    VERDICT_ROUND_TRIP,    // the download that such an upload undid
    VERDICT_NEW_HOST,      // a copy whose host buffer no earlier copy used
    VERDICT_CHAINED,       // a launch that read a fresh upload, or a download of a launch's result
    VERDICT_STREAMING,     // a launch that touched each byte of its large buffers about once
    VERDICT_SUSPECT,       // under --skim: a whole run may find it unused or repeated
    VERDICT_OVERWRITTEN,   // unused, and replaced by another kernel or another kind of call
    VERDICT_RERUN,         // it did what an earlier call had done, to the same data
    VERDICT_NEW_ARGUMENTS, // a launch with arguments that no earlier one had
    VERDICT_INDEPENDENT,   // one that touched nothing that the same line had written
    VERDICT_FILLS,         // a launch that read nothing
    VERDICT_STILL_STORED,  // a fusable launch, whose input from the last one may be read again
    VERDICT_FETCHED,   // it gave the host a launch's small result, by a copy or in mapped memory
    VERDICT_SENT_BACK, // and that went back to the device, as an argument or an upload
    // For a call in the legacy default stream. One occurrence may draw several.
    VERDICT_FOLLOWS, // it used the data of the stream that was last given work
    VERDICT_FEEDS,   // it used the data of some other stream, or one read its result
    VERDICT_JOINS,   // it used the data of several streams, or several read its result
    // For a launch again.
    VERDICT_APART,    // it and the launch just before it could run in either order
    VERDICT_HOST_FED, // the host had changed mapped memory that it reads; only a line's first few
    VERDICT_CROSSES,  // any call in a stream: it touched what another stream wrote
    VERDICT_COUNT,
} Verdict;

// How a launch and the one before it could be one kernel.
typedef enum Fusing {
    FUSING_NONE,
    FUSING_IN_TURN,     // each thread runs both bodies
    FUSING_INTO_FIRST,  // the first one's threads do the second's work on the values they compute
    FUSING_INTO_SECOND, // the second one's threads compute the values that they need
    FUSING_WITH_SWAP, // into the first, which must then write to a second array what it still reads
    FUSING_COUNT,
} Fusing;

// A distinct call, with totals over its occurrences.
typedef struct Event {
    Call call;
    uint64_t count;            // occurrences
    double device_us;          // their time on the device, summed
    double saved_by_fusing_us; // of that, spent on what a fused kernel keeps in registers
    Fusing fusing;
    uint64_t verdicts[VERDICT_COUNT]; // how many occurrences drew each
    // Other events, by number. Each is this event's own number if there is no such other.
    uint32_t original;   // the copy that last made this one needless
    uint32_t host_first; // the earliest copy that used one of the same pageable buffers
    uint32_t overwriter; // the last to give it VERDICT_OVERWRITTEN
    uint32_t taker;      // the last to give it VERDICT_SENT_BACK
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
    bool has_ended;   // of itself, with success, and its data was followed to there
    ARRAY(HostSite) sites;
    Strings kernels; // symbols
    ARRAY(Event) events;
    ARRAY(EventRun) runs;
    uint64_t unordered; // occurrences past the limit on runs: in the totals, not in the order
    // Not saved: whoever gathers the processes' profiles sets these.
    Rank rank;
    double warp_instructions; // of the process's analysed kernels

    Map site_numbers, kernel_numbers, event_numbers;
} EventLog;

typedef ARRAY(EventLog) EventLogs; // a profile has one for each process

// Each returns the number of an equal entry, adding it if there is none. Strings are copied.
uint32_t events_site(Arena *arena, EventLog *log, HostSite site);
uint32_t events_kernel(Arena *arena, EventLog *log, const char *symbol);
// Records one occurrence, in the order the host made the calls, and returns its event's number. For
// the modelled time of anything but a launch, see timeline_device_us.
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
