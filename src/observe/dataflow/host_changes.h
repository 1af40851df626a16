// Notices that the host has written to managed or pinned memory between two launches that use it.
#pragma once

#include "observe/buffer_use.h"

enum { WATCHED_RANGES = 8 };

// A zeroed one watches nothing.
typedef struct HostChanges {
    struct {
        Range range;
        uint64_t contents; // a hash
    } watched[WATCHED_RANGES];
    unsigned count;
} HostChanges;

// Call it after each launch, or else set `count` to 0. Returns whether the launch read such a
// change.
bool host_changes_note(HostChanges *changes, const BufferUses *uses);
