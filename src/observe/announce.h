// Tells a process's observers of an event. Each call is for the hook of that name in observer.h.
// Whoever manages device memory announces the host's events, and a session announces its launches.
// None of these calls is thread-safe.
#pragma once

#include "observe/history.h"
#include "observe/observer.h"

typedef struct Observers Observers; // an instance of each in the list that did not decline

Observers *observers_create(const SessionSettings *settings); // which must outlive them
void observers_destroy(Observers *observers);

// When each buffer was written. Null unless the settings and every observer allow reuse.
Histories *observers_histories(const Observers *observers);

void announce_allocation(Observers *observers, const Buffer *buffer);
void announce_release(Observers *observers, const Buffer *buffer); // before it is freed
void announce_copy(Observers *observers, const HostWrite *copy);
void announce_set(Observers *observers, const HostWrite *set);
// An allocation and a copy into all of it, for a buffer that warplint itself has set up.
void announce_filled(Observers *observers, const Buffer *buffer, bool stays_in_l2);

typedef ARRAY(ExecObserver) ExecObservers;

// Appends the observers' hooks for the executor to `hooks`, which grows in `arena`.
void announce_launch_begin(Observers *observers, ObservedLaunch *launch, Arena *arena,
                           ExecObservers *hooks);
// Tells every observer, and gives the error of the first that fails. `hooks` are the appended ones.
bool announce_launch_end(Observers *observers, ObservedLaunch *launch, const ExecObserver *hooks,
                         Error *error);
// `kept` is what each observer has kept of a launch. It starts as null.
void announce_keep(Observers *observers, const ObservedLaunch *launch, void ***kept, Keeping *room);
bool observers_can_repeat(Observers *observers, const ObservedLaunch *launch, void *const *kept);
bool announce_repeat(Observers *observers, ObservedLaunch *launch, void *const *kept, Error *error);
void announce_pass(Observers *observers, const PassedLaunch *launch);
void announce_launch_call(Observers *observers, const HostLaunch *launch);

void announce_finish(Observers *observers);
