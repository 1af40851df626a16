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
    Histories *histories;
};

// Calls a hook of each observer that has it. Any arguments follow the observer's state.
#define ANNOUNCE(observers, hook, ...)   \
    ARRAY_EACH (each, &(observers)->all) \
        if (each->hooks->hook)           \
    each->hooks->hook(each->state, ##__VA_ARGS__)

static bool allows_reuse(const Observer *hooks)
{
    if (!hooks->repeat_launch)
        return !hooks->begin_launch && !hooks->end_launch;
    assert(hooks->keep_launch && hooks->can_repeat);
    return true;
}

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
    bool reuses = settings->reuses;
    ARRAY_EACH (each, &observers->all)
        reuses = reuses && allows_reuse(each->hooks);
    if (reuses)
        observers->histories = histories_create(&observers->arena, settings->is_memory_exposed);
    return observers;
}

Histories *observers_histories(const Observers *observers)
{
    return observers->histories;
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
    if (observers->histories)
        histories_note_release(observers->histories, buffer);
    ANNOUNCE(observers, release, buffer);
}

static void note_in_history(const Observers *observers, const DataEnd *written)
{
    if (observers->histories && written->buffer)
        histories_note_write(observers->histories, written->buffer, written->range);
}

static bool has_call_if_logged(const Observers *observers, const Call *call)
{
    return !call == !observers->settings->log;
}

void announce_copy(Observers *observers, const HostWrite *copy)
{
    assert(has_call_if_logged(observers, copy->call));
    note_in_history(observers, &copy->to);
    ANNOUNCE(observers, copy, copy);
}

void announce_set(Observers *observers, const HostWrite *set)
{
    assert(has_call_if_logged(observers, set->call));
    note_in_history(observers, &set->to);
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

void announce_keep(Observers *observers, const ObservedLaunch *launch, void ***kept, Keeping *room)
{
    if (!*kept)
        *kept = ARENA_ARRAY(&room->arena, void *, observers->all.count);
    for (size_t i = 0; i < observers->all.count; i++) {
        const ObserverInstance *each = &observers->all.items[i];
        if (each->hooks->keep_launch)
            (*kept)[i] = each->hooks->keep_launch(each->state, launch, (*kept)[i], room);
    }
}

bool observers_can_repeat(Observers *observers, const ObservedLaunch *launch, void *const *kept)
{
    for (size_t i = 0; i < observers->all.count; i++) {
        const ObserverInstance *each = &observers->all.items[i];
        if (each->hooks->can_repeat && !each->hooks->can_repeat(each->state, launch, kept[i]))
            return false;
    }
    return true;
}

bool announce_repeat(Observers *observers, ObservedLaunch *launch, void *const *kept, Error *error)
{
    bool done = true;
    Error later;
    for (size_t i = 0; i < observers->all.count; i++) {
        const ObserverInstance *each = &observers->all.items[i];
        if (each->hooks->repeat_launch)
            done &= each->hooks->repeat_launch(each->state, launch, kept[i], done ? error : &later);
    }
    arena_free(&launch->arena);
    return done;
}

void announce_pass(Observers *observers, const PassedLaunch *launch)
{
    ANNOUNCE(observers, pass_launch, launch);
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
