// Errors and exit codes. A function that can fail takes an Error last, fills it, and returns false
// or null. Only the command line prints it.
#pragma once

#include <stdbool.h>

typedef enum ExitCode {
    EXIT_DONE = 0,
    EXIT_GATE = 1,    // a --fail-on or diff gate tripped
    EXIT_CANNOT = 2,  // warplint could not do the job
    EXIT_PROGRAM = 3, // the user's program failed, faulted or ran out of time
} ExitCode;

typedef struct Error {
    ExitCode code;
    char message[2048]; // the cause, then what to do; lower case, with no final stop
} Error;

__attribute__((format(printf, 3, 4))) void error_record(Error *error, ExitCode code,
                                                        const char *format, ...);
__attribute__((format(printf, 2, 3))) void error_add_context(Error *error, const char *format, ...);

static inline bool error_false(void)
{
    return false;
}

// These macros yield false, so that `return error_set(...)` ends a function. error_set is for a
// failure of warplint's, and error_set_program for one of the user's program.
#define error_set(error, ...) (error_record(error, EXIT_CANNOT, __VA_ARGS__), error_false())
#define error_set_program(error, ...) \
    (error_record(error, EXIT_PROGRAM, __VA_ARGS__), error_false())
// Puts "context: " before the message.
#define error_wrap(error, ...) (error_add_context(error, __VA_ARGS__), error_false())
