// Counts the pageable host buffers behind each copy of the log.
//
// A buffer is known by its address. But a program that frees one and allocates another, again and
// again, gets a new address now and then, since warplint allocates from the same heap. So a copy
// that mostly returns to an address after the same number of occurrences, its period, is taken to
// have that many buffers, however many addresses it has seen. For a copy that occurs only a few
// times no period stands out, and the count can then differ from run to run.
#include "observe/dataflow/host_buffers.h"

#include "support/bits.h"

enum { MOST_ADDRESSES = 4096, MOST_USES = 4 * MOST_ADDRESSES }; // that are remembered
enum { MOST_STRAYS = 16 }; // new addresses that are put down to the heap

// How one event of the log uses addresses.
typedef struct Habit {
    uint64_t fresh;        // addresses that it was the first to use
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
    Event *event = &log->events.items[number];
    Habit *habit =
        remember(arena, &buffers->habits, SIZE_MAX, (uint64_t[2]){number}, sizeof *habit);
    uint64_t *owner =
        remember(arena, &buffers->owners, MOST_ADDRESSES, (uint64_t[2]){address}, sizeof *owner);
    uint64_t *last =
        remember(arena, &buffers->uses, MOST_USES, (uint64_t[2]){number, address}, sizeof *last);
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
    // regular one must not have seen too many addresses either.
    bool is_regular =
        2 * habit->lead >= event->count && habit->fresh <= habit->period + MOST_STRAYS;
    uint64_t own = event->host_first == number ? habit->period : 0;
    event->verdicts[VERDICT_NEW_HOST] = is_regular ? own : habit->fresh;
}
