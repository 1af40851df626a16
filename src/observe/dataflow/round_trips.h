// Watches small results come to the host, and tells those that go back to the device, as an
// argument or an upload, from those that the host only tests or keeps.
#pragma once

#include "observe/observer.h"

typedef struct RoundTrips RoundTrips;

RoundTrips *round_trips_new(Arena *arena, EventLog *log);
// The event has given the host what a launch wrote: it is a download, or the launch itself.
void round_trips_fetch(RoundTrips *trips, uint32_t event, const void *bytes, uint64_t size);
void round_trips_upload(RoundTrips *trips, uint32_t event, const void *bytes, Range to);
void round_trips_launch(RoundTrips *trips, uint32_t event, const HostLaunch *launch,
                        const BufferUses *uses);
