// Creates the observers of observer_list.def, and passes each event to those that have a hook for
// it.
#include "observe/announce.h"

#include <assert.h>

typedef struct ObserverInstance {
    const Observer *hooks;
    void *state;
} ObserverInstance;

struct Observers {
    Arena arena;
    const SessionSettings *settings;
    ARRAY(ObserverInstance) all;
};

// Calls a hook of each observer that has it. Any arguments follow the observer's state.
#define ANNOUNCE(observers, hook, ...)   \
    ARRAY_EACH (each, &(observers)->all) \
        if (each->hooks->hook)           \
    each->hooks->hook(each->state, ##__VA_ARGS__)

Observers *observers_create(const SessionSettings *settings)
{
    assert(settings->jobs && !settings->log == !settings->log_arena);
    Arena arena = {0};
    Observers *observers = ARENA_NEW(&arena, Observers);
    *observers = (Observers){arena, settings};
    for (const Observer *const *each = observer_list; *each; each++) {
        ObserverInstance made = {*each, (*each)->create ? (*each)->create(settings) : NULL};
        if (made.state || !made.hooks->create)
            ARRAY_PUSH(&observers->arena, &observers->all, made);
    }
    return observers;
}

void observers_destroy(Observers *observers)
{
    ANNOUNCE(observers, destroy);
    arena_free(&observers->arena);
}

void announce_allocation(Observers *observers, const Buffer *buffer)
{
    ANNOUNCE(observers, allocate, buffer);
}

void announce_release(Observers *observers, const Buffer *buffer)
{
    ANNOUNCE(observers, release, buffer);
}

static bool has_call_if_logged(const Observers *observers, const Call *call)
{
    return !call == !observers->settings->log;
}

void announce_copy(Observers *observers, const HostWrite *copy)
{
    assert(has_call_if_logged(observers, copy->call));
    ANNOUNCE(observers, copy, copy);
}

void announce_set(Observers *observers, const HostWrite *set)
{
    assert(has_call_if_logged(observers, set->call));
    ANNOUNCE(observers, set, set);
}

void announce_filled(Observers *observers, const Buffer *buffer, bool stays_in_l2)
{
    uint64_t bytes = (uintptr_t)buffer->bytes;
    announce_allocation(observers, buffer);
    announce_copy(observers, &(HostWrite){
                                 .from = {NULL, {bytes, bytes + buffer->size}},
                                 .to = {buffer, {buffer->address, buffer->address + buffer->size}},
                                 .dense = true,
                                 .stays_in_l2 = stays_in_l2,
                             });
}

void announce_launch_begin(Observers *observers, ObservedLaunch *launch, Arena *arena,
                           ExecObservers *hooks)
{
    assert(has_call_if_logged(observers, launch->call));
    ARRAY_EACH (each, &observers->all)
        if (each->hooks->begin_launch)
            ARRAY_PUSH(arena, hooks, each->hooks->begin_launch(each->state, launch));
}

bool announce_launch_end(Observers *observers, ObservedLaunch *launch, const ExecObserver *hooks,
                         Error *error)
{
    bool done = true;
    Error later;
    ARRAY_EACH (each, &observers->all) {
        launch->context = each->hooks->begin_launch ? (hooks++)->context : NULL;
        if (each->hooks->end_launch)
            done &= each->hooks->end_launch(each->state, launch, done ? error : &later);
    }
    arena_free(&launch->arena);
    return done;
}

void announce_launch_call(Observers *observers, const HostLaunch *launch)
{
    assert(observers->settings->log);
    ANNOUNCE(observers, launch_call, launch);
}

void announce_finish(Observers *observers)
{
    ANNOUNCE(observers, finish);
}
