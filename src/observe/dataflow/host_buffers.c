// Counts the pageable host buffers behind each copy of the log.
//
// A buffer is known by its place (host_places.h). But a program with an allocator of its own frees
// a buffer unseen, and gets a new place for it now and then. So a copy that mostly returns to a
// place after the same number of occurrences, its period, is taken to have that many buffers,
// however many places it has seen.
#include "observe/dataflow/host_buffers.h"

#include "process/releases.h"
#include "support/bits.h"

enum { MOST_OWNERS = 4096, MOST_USES = 4 * MOST_OWNERS }; // that are remembered
enum { MOST_STRAYS = 16 }; // new places that are put down to the allocator

// How one event of the log uses places.
typedef struct Habit {
    uint64_t fresh;        // places that it was the first to use
    uint64_t period, lead; // the commonest period so far, by a majority vote, and its lead
} Habit;

// The key's value, which starts zeroed. Null if the key is new and the map has `most` already.
static void *remember(Arena *arena, Map *map, size_t most, const uint64_t key[2], size_t size)
{
    void *value = map_find(map, key, 2 * sizeof *key);
    if (value || map->count >= most)
        return value;
    return *map_slot(arena, map, key, 2 * sizeof *key) =
               arena_allocate(arena, 1, size, sizeof *key);
}

static void vote(Habit *habit, uint64_t period)
{
    if (!habit->lead)
        habit->period = period;
    if (habit->period == period)
        habit->lead++;
    else
        habit->lead--;
}

void host_buffers_note(Arena *arena, HostBuffers *buffers, EventLog *log, uint32_t number,
                       uint64_t address)
{
    if (!buffers->places) {
        buffers->places = host_places_new(arena);
        if (warplint_watch_releases)
            warplint_watch_releases(host_places_release, buffers->places);
    }
    uint64_t place = host_places_number(buffers->places, number, address);
    Event *event = &log->events.items[number];
    Habit *habit =
        remember(arena, &buffers->habits, SIZE_MAX, (uint64_t[2]){number}, sizeof *habit);
    uint64_t *owner =
        remember(arena, &buffers->owners, MOST_OWNERS, (uint64_t[2]){place}, sizeof *owner);
    uint64_t *last =
        remember(arena, &buffers->uses, MOST_USES, (uint64_t[2]){number, place}, sizeof *last);
    habit->fresh += !owner || !*owner;
    if (owner) {
        *owner = *owner ? MIN(*owner, number + 1U) : number + 1U;
        event->host_first = MIN(event->host_first, (uint32_t)*owner - 1);
    }
    if (last && *last)
        vote(habit, event->count - *last);
    if (last)
        *last = event->count;
    // A copy that uses each of many buffers several times running also has a period of 1, so a
    // regular one must not have seen too many places either.
    bool is_regular =
        2 * habit->lead >= event->count && habit->fresh <= habit->period + MOST_STRAYS;
    uint64_t own = event->host_first == number ? habit->period : 0;
    event->verdicts[VERDICT_NEW_HOST] = is_regular ? own : habit->fresh;
}
