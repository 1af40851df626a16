// Follows managed memory by sampling it. Protecting pages would show every touch by the host, but
// would make a `read` into managed memory fail. So a buffer is cut into slices, and a slice is
// taken to be back on the host when a sample of its bytes has changed. Reads by the host go unseen,
// so the cost is a lower bound.
#include "standin/core/managed.h"

#include "standin/core/state.h"

enum {
    SMALLEST_SLICE = 1 << 16, // smaller buffers share pages, and are not followed
    MOST_SLICES = 64,
    PROBES = 2, // in each slice
    PROBE_BYTES = 64,
};

struct Residence {
    const Buffer *buffer;
    uint64_t slice_bytes;
    size_t position; // among the followed
    bool on_device[MOST_SLICES];
    uint64_t fingerprints[MOST_SLICES];
};

static ARRAY(Residence *) followed;

Residence *managed_add(Arena *arena, const Buffer *buffer)
{
    if (buffer->size < SMALLEST_SLICE)
        return NULL;
    Residence *residence = ARENA_NEW(arena, Residence);
    *residence = (Residence){buffer, round_up(divide_up(buffer->size, MOST_SLICES), SMALLEST_SLICE),
                             followed.count};
    return *ARRAY_PUSH(&core.arena, &followed, residence);
}

void managed_remove(Residence *residence)
{
    if (!residence)
        return;
    Residence *last = followed.items[--followed.count];
    last->position = residence->position;
    followed.items[last->position] = last;
}

static uint64_t slice_size(const Residence *residence, uint64_t slice)
{
    return MIN(residence->slice_bytes, residence->buffer->size - slice * residence->slice_bytes);
}

static uint64_t fingerprint(const Residence *residence, uint64_t slice)
{
    const char *bytes = residence->buffer->bytes + slice * residence->slice_bytes;
    uint64_t size = slice_size(residence, slice), hash = 0;
    for (unsigned probe = 0; probe < PROBES; probe++) {
        uint64_t offset = size / PROBES * probe;
        hash = bits_hash(bytes + offset, MIN(PROBE_BYTES, size - offset), hash);
    }
    return hash;
}

void managed_look_for_host_writes(void)
{
    ARRAY_EACH (each, &followed)
        for (unsigned slice = 0; slice < MOST_SLICES; slice++)
            if ((*each)->on_device[slice])
                (*each)->on_device[slice] =
                    (*each)->fingerprints[slice] == fingerprint(*each, slice);
}

uint64_t managed_move(Residence *residence, Range range, bool to_device)
{
    if (!residence || !range_size(range))
        return 0;
    const Buffer *buffer = residence->buffer;
    uint64_t moved = 0, last = (range.end - 1 - buffer->address) / residence->slice_bytes;
    for (uint64_t slice = (range.start - buffer->address) / residence->slice_bytes; slice <= last;
         slice++) {
        if (residence->on_device[slice] != to_device)
            moved += slice_size(residence, slice);
        residence->on_device[slice] = to_device;
        residence->fingerprints[slice] = fingerprint(residence, slice);
    }
    return moved;
}
