// Holds what kernels print in a buffer. That has a lock of its own, since a kernel that polls runs
// without the core's.
#include "standin/core/printed.h"

#include "support/text.h"

#include <pthread.h>

enum { MOST_HELD_BYTES = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena arena;
static Text held = {&arena};
static _Atomic uint64_t total, shown;

void printed_flush(void)
{
    if (shown == total)
        return;
    pthread_mutex_lock(&lock);
    fwrite(held.bytes, 1, held.size, stdout);
    fflush(stdout);
    shown += held.size;
    held.size = 0;
    pthread_mutex_unlock(&lock);
}

static ssize_t hold(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    text_add_bytes(&held, bytes, size);
    total += size;
    pthread_mutex_unlock(&lock);
    if (total - shown >= MOST_HELD_BYTES)
        printed_flush();
    return (ssize_t)size;
}

FILE *printed_stream(void)
{
    static FILE *stream;
    if (!stream) {
        stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = hold});
        if (stream)
            setbuf(stream, NULL);
    }
    return stream;
}

uint64_t printed_bytes(void)
{
    return total;
}
