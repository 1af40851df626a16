// Tells apart the pageable host buffers that copies use, so that a rule can price pinning them.
#pragma once

#include "observe/dataflow/host_places.h"
#include "profile/events.h"

// A zeroed one is ready.
typedef struct HostBuffers {
    HostPlaces *places;
    Map owners; // by place: the number of the first event to use it, plus 1
    Map uses;   // by event and place: the event's count at its last use
    Map habits; // by event: a Habit
} HostBuffers;

// Call it after adding a copy to the log. It updates the event's `host_first` and VERDICT_NEW_HOST.
void host_buffers_note(Arena *arena, HostBuffers *buffers, EventLog *log, uint32_t number,
                       uint64_t address);
