// Runs child processes, and captures their output. A child is started from a list of arguments and
// never through a shell. Running one is safe inside a user's threaded program: nothing forks, and
// no signal handler or mask changes.
#pragma once

#include "process/descendants.h"
#include "support/array.h"
#include "support/error.h"

// A zeroed request, given arguments, reads nothing and has both its outputs captured.
typedef struct ProcessRequest {
    Strings arguments;   // the program first; one without a slash is looked up on PATH
    Strings environment; // changes to ours: "NAME=value" sets, "NAME" removes
    const char *folder;  // where it runs; null for here
    const char *input;   // a file to give it as standard input
    bool inherit_input, inherit_output, inherit_errors; // it shares our stream instead
    double time_limit;                                  // in seconds; 0 for watchdog_tool_limit
    // Once the child has ended, end whatever it left running. That takes every descendant of ours,
    // so it is only for warplint's own process, when that runs one child at a time.
    bool sweep;
    // If the child ended by itself, this is called before the sweep with the processes that are
    // left, again and again until it returns false.
    bool (*linger)(void *context, const ProcessIds *left, double seconds);
    // Run it even after an interrupt: it is brief, and the report needs it.
    bool uninterrupted;
    // Called about ten times a second. Returning false stops the child.
    bool (*tick)(void *context, double seconds);
    void *context;
} ProcessRequest;

// A child that we stop gets SIGTERM, with all its descendants, and SIGKILL some seconds later.
typedef enum ProcessEnd {
    PROCESS_EXITED,
    PROCESS_CRASHED, // ended by a signal that we did not send
    PROCESS_TIMED_OUT,
    PROCESS_INTERRUPTED, // see interrupt_catch
    PROCESS_STOPPED,     // by `tick`
} ProcessEnd;

typedef struct ProcessResult {
    ProcessEnd end;
    int status;                  // the exit status, or 128 plus the signal, as a shell gives it
    const char *output, *errors; // what was captured, to 256 MiB each; never null
    double seconds;
} ProcessResult;

static inline bool process_succeeded(const ProcessResult *result)
{
    return result->end == PROCESS_EXITED && result->status == 0;
}

// Runs a child to its end. Fails only if it cannot be started.
bool process_run(Arena *arena, const ProcessRequest *request, ProcessResult *result, Error *error);
// Runs `count` children, at most `jobs` at once.
bool process_run_all(Arena *arena, const ProcessRequest *requests, ProcessResult *results,
                     size_t count, size_t jobs, Error *error);
// "exited with status 1", "crashed (Segmentation fault)", "was interrupted", ...
const char *process_describe(Arena *arena, const ProcessResult *result);

// Whether a child with no time limit of its own has been stopped at watchdog_tool_limit.
bool process_tool_was_late(void);
