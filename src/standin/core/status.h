// How a call of the stand-in's core ends. Each front has a table from these to its own library's
// codes, so causes that any library tells apart have a status each.
#pragma once

typedef enum Status {
    STATUS_OK,
    STATUS_NOT_READY, // a query's answer, and no failure

    // The process cannot use a GPU now.
    STATUS_FORKED, // its parent had already used one
    STATUS_SHUTTING_DOWN,
    STATUS_IN_HOST_FUNCTION,

    // An argument is wrong.
    STATUS_BAD_VALUE,
    STATUS_BAD_HANDLE,
    STATUS_BAD_GPU,
    STATUS_BAD_PITCH,
    STATUS_BAD_DIRECTION, // of a copy
    STATUS_BAD_STATE,     // the object is not in a state that allows the call
    STATUS_NOT_FOUND,     // no variable has the name
    STATUS_NOT_ALLOWED,   // a GPU does not support this either
    STATUS_NO_SUCH_LIMIT, // on this architecture

    // Memory.
    STATUS_OUT_OF_MEMORY,
    STATUS_ALREADY_REGISTERED,
    STATUS_NOT_REGISTERED,
    STATUS_PEER_IS_SELF,
    STATUS_PEER_ALREADY_ENABLED,
    STATUS_PEER_NOT_ENABLED,

    // A launch is refused.
    STATUS_BAD_GRID,
    STATUS_BAD_BLOCK,
    STATUS_BLOCK_OVER_BOUND, // the kernel's own, from __launch_bounds__
    STATUS_TOO_MUCH_SHARED,
    STATUS_TOO_MANY_REGISTERS,
    STATUS_TOO_MANY_BLOCKS, // for a cooperative launch

    // A kernel has faulted. The GPU keeps the status for good.
    STATUS_ILLEGAL_ADDRESS,
    STATUS_MISALIGNED_ADDRESS,
    STATUS_KERNEL_FAILED,
    STATUS_ASSERT_FAILED,
    STATUS_KERNEL_HUNG,

    // A rule of stream capture is broken.
    STATUS_CAPTURE_FORBIDS,      // the call cannot be captured, or is unsafe during a capture
    STATUS_CAPTURE_INVALIDATED,  // an earlier call spoilt the capture
    STATUS_CAPTURE_MERGE,        // two captures would become one
    STATUS_CAPTURE_UNMATCHED,    // it is ended in another stream than it began in
    STATUS_CAPTURE_UNJOINED,     // a stream that joined it has not given its work back
    STATUS_CAPTURE_ISOLATION,    // it would depend on work outside it
    STATUS_CAPTURE_IMPLICIT,     // the legacy stream would depend on it
    STATUS_CAPTURE_WRONG_THREAD, // it is ended by another thread than began it
    STATUS_CAPTURED_MARK,        // the mark was last recorded in a capture

} Status;

// Gives the name of a library's code for a status, for messages about what a call returned.
typedef const char *StatusNamer(Status status);
