// Numbers the places in pageable host memory that copies use, in a way that does not depend on
// where the allocator puts a buffer. warplint allocates from the same heap, so that varies.
//
// A place is an address until its memory is freed. The copy that first used it then takes it over
// for its next new address: a buffer that is allocated anew each time round is one place.
#pragma once

#include "support/arena.h"

#include <stdint.h>

typedef struct HostPlaces HostPlaces;

HostPlaces *host_places_new(Arena *arena);
uint64_t host_places_number(HostPlaces *places, uint32_t event, uintptr_t address);
// A ReleaseWatcher (process/releases.h), whose context is the HostPlaces.
void host_places_release(void *context, uintptr_t start, size_t size);
