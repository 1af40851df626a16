// Every `free` of the program comes here, on any thread. So the places are a plain array that needs
// no lock, and a filter spares nearly every small block the search.
#include "observe/dataflow/host_places.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { MOST_PLACES = 4096, FILTER_SIZE = 1 << 16, FILTER_GRAIN = 256 };

struct HostPlaces {
    _Atomic size_t count;
    uint64_t unlisted;                        // uses of addresses for which there was no room
    _Atomic uintptr_t addresses[MOST_PLACES]; // 0 once freed
    uint32_t first_events[MOST_PLACES];
    _Atomic uint16_t filter[FILTER_SIZE]; // how many of the addresses lie in each grain, wrapped
};

static _Atomic uint16_t *filter_at(HostPlaces *places, uintptr_t address)
{
    return &places->filter[address / FILTER_GRAIN % FILTER_SIZE];
}

HostPlaces *host_places_new(Arena *arena)
{
    return ARENA_NEW(arena, HostPlaces);
}

uint64_t host_places_number(HostPlaces *places, uint32_t event, uintptr_t address)
{
    size_t count = places->count, chosen = count;
    for (size_t i = count; i--;) {
        uintptr_t known = places->addresses[i];
        if (known == address)
            return i;
        if (!known && places->first_events[i] == event)
            chosen = i;
    }
    if (chosen == MOST_PLACES)
        return MOST_PLACES + places->unlisted++;
    ++*filter_at(places, address);
    places->first_events[chosen] = event;
    places->addresses[chosen] = address;
    places->count += chosen == count;
    return chosen;
}

static bool may_hold_one(HostPlaces *places, uintptr_t start, size_t size)
{
    if (size / FILTER_GRAIN > places->count)
        return true; // the search is quicker
    for (uintptr_t at = start - start % FILTER_GRAIN; at < start + size; at += FILTER_GRAIN)
        if (*filter_at(places, at))
            return true;
    return false;
}

void host_places_release(void *context, uintptr_t start, size_t size)
{
    HostPlaces *places = context;
    if (!may_hold_one(places, start, size))
        return;
    for (size_t i = 0, count = places->count; i < count; i++) {
        uintptr_t address = places->addresses[i];
        if (address && address - start < size &&
            atomic_compare_exchange_strong(&places->addresses[i], &address, 0))
            --*filter_at(places, address);
    }
}
