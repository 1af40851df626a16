// Whether a buffer's asynchronous copies stay right once it is pinned. From pageable memory such a
// copy is done, or as good as done, when it returns. From pinned memory it has not begun, so until
// the program waits for it, nothing may touch the buffer or count on the copy.
#pragma once

#include "fix/safety/host_buffer.h"

// Fails, with the line of the copy, if something may.
bool async_copies_check(HostBuffer *buffer, Error *error);
