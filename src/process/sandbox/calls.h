// The system calls that name a file, and the filter that stops a thread at each of them.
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

// Positions of arguments count from 1, and 0 is for one that the call does not have.
typedef struct CallName {
    uint8_t base, path; // with no path, it is the descriptor `base` that is meant
} CallName;

typedef struct CallForm {
    int number;
    CallKind kind;
    CallName name, second_name;
    uint8_t flags;
    int implied_flags; // as its more general sibling would be given them
} CallForm;

const CallForm *calls_find(long number); // null if the filter lets it pass
// For this thread and all that it starts. With no supervisor, the calls fail.
bool calls_install_filter(Error *error);
