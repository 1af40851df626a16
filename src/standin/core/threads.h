// The stand-in's own threads, and what can be told about the program's.
#pragma once

#include "support/error.h"

#include <stdint.h>

// The thread takes none of the program's signals, but its own crashes are caught.
bool threads_start(void *(*body)(void *), Error *error);
// Has one of our threads count as the program's, around a call of the program's code.
void threads_lend(bool to_program);
// Zero unless each of the program's threads waits for another, with no time limit. Otherwise a
// number that stays the same until one of them wakes.
uint64_t threads_all_asleep(void);
// Whether the caller is the program's only thread. It must hold the lock.
bool threads_caller_is_alone(void);
