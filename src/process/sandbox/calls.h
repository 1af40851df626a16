// The table of the system calls that name a file, and the seccomp filter that stops a thread at
// each of them for the supervisor.
#pragma once

#include "process/sandbox/view.h"

#include <stdint.h>

typedef enum CallKind {
    CALL_REFUSED, // it could change a file unseen, so it fails as on a kernel without it
    CALL_READ,
    CALL_READ_LINK, // its buffer and that buffer's size come after the path
    CALL_EXECUTE,
    CALL_OPEN,
    CALL_TRUNCATE,
    CALL_ALTER, // permissions, owner, times or attributes
    CALL_CREATE,
    CALL_REMOVE,
    CALL_MOVE,
    CALL_LINK,
    CALL_BIND,
    CALL_CONNECT,
    CALL_LIST,
    CALL_GETCWD,
} CallKind;

// Which arguments of a call name a file: a folder's descriptor, and a path from there. Positions
// count from 1, and 0 is for an argument that the call does not have.
typedef struct CallName {
    uint8_t base, path; // with no path, the descriptor `base` is itself the file
} CallName;

typedef struct CallForm {
    int number;
    CallKind kind;
    CallName name, second_name;
    uint8_t flags;     // the position of that argument
    int implied_flags; // what the general form of the call would be given, as fstatat for lstat
} CallForm;

const CallForm *calls_find(long number); // null if the filter lets it pass
// Filters this thread and all that it starts. If no supervisor traces it, the calls fail.
bool calls_install_filter(Error *error);
