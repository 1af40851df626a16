// Where the data in each buffer came from. That tells a call that only does again what was done
// before, as in a timing loop, and the stream whose data a call of the default stream works on.
#pragma once

#include "observe/buffer_use.h"
#include "profile/events.h"

typedef struct Sources Sources;

Sources *sources_new(Arena *arena, EventLog *log);
// Notes an occurrence of the event, and gives it its verdicts. `action` is a hash of all that
// decides its result, besides the device memory that it reads. `uses` is null if they are unknown.
void sources_note(Sources *sources, uint32_t event, uint64_t action, const BufferUses *uses);
bool sources_has_launch_result(Sources *sources, const Buffer *buffer, Range range);
void sources_release(Sources *sources, const Buffer *buffer);
// A hash of a few places in host memory, for the action of an upload.
uint64_t sources_sample(const char *bytes, uint64_t size);
