// The state that the tracer's parts share, and its file of records.
#include "gpu/loaded/tracer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

Tracer tracer = {.lock = PTHREAD_MUTEX_INITIALIZER};
_Thread_local bool tracer_is_calling;

static struct {
    pthread_mutex_t lock;
    FILE *file;
    Arena arena;
    // Unsaved records. They are not kept in the stream, which a forked child would flush again.
    Text waiting;
} output = {PTHREAD_MUTEX_INITIALIZER, .waiting.arena = &output.arena};

void tracer_report(const Error *problem)
{
    if (!tracer.status->problem.code)
        tracer.status->problem = *problem;
}

bool tracer_open_file(const char *path, Error *error)
{
    if (!(output.file = fopen(path, "we")))
        return error_set(error, "cannot write %s: %s", path, strerror(errno));
    setvbuf(output.file, NULL, _IONBF, 0);
    const char *program = tracer.status->program;
    tracer_write((TraceRecord){TRACE_START, .number = TRACE_VERSION}, program, strlen(program));
    return true;
}

void tracer_write(TraceRecord record, const void *text, size_t size)
{
    record.text_size = size;
    pthread_mutex_lock(&output.lock);
    text_add_bytes(&output.waiting, &record, sizeof record);
    if (size)
        text_add_bytes(&output.waiting, text, size);
    pthread_mutex_unlock(&output.lock);
}

void tracer_save_records(void)
{
    pthread_mutex_lock(&output.lock);
    size_t size = output.waiting.size;
    if (size && fwrite(output.waiting.bytes, size, 1, output.file) != 1) {
        Error error;
        error_record(&error, EXIT_CANNOT, "cannot write the trace: %s", strerror(errno));
        tracer_report(&error);
    }
    output.waiting.size = 0;
    pthread_mutex_unlock(&output.lock);
}

uint32_t tracer_number(Arena *arena, Map *numbers, const void *key, size_t size)
{
    void **slot = map_slot(arena, numbers, key, size);
    if (!*slot)
        *slot = arena_copy(arena, &(uint32_t){numbers->count - 1}, sizeof(uint32_t));
    return *(const uint32_t *)*slot;
}
