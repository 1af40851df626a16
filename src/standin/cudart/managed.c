// Protecting pages would show every touch by the host, but would make a `read` into managed memory
// fail. So a buffer is cut into slices, and a slice is taken to be back on the host when a sample
// of its bytes has changed. Reads by the host go unseen, so the cost is a lower bound.
#include "standin/cudart/managed.h"

enum {
    SMALLEST_SLICE = 1 << 16, // smaller buffers share pages, and are not followed
    MOST_SLICES = 64,
    PROBES = 2, // in each slice
    PROBE_BYTES = 64,
};

typedef struct Residence {
    const Buffer *buffer;
    uint64_t slice_bytes;
    size_t position; // among the followed
    bool on_device[MOST_SLICES];
    uint64_t fingerprints[MOST_SLICES];
} Residence;

static ARRAY(Residence *) followed;

void managed_add(Allocation *allocation)
{
    uint64_t size = allocation->buffer->size;
    if (size < SMALLEST_SLICE)
        return;
    Residence *residence = allocation->residence = ARENA_NEW(&allocation->arena, Residence);
    *residence = (Residence){
        allocation->buffer, round_up(divide_up(size, MOST_SLICES), SMALLEST_SLICE), followed.count};
    ARRAY_PUSH(&runtime.arena, &followed, residence);
}

void managed_remove(Allocation *allocation)
{
    if (!allocation->residence)
        return;
    Residence *last = followed.items[--followed.count];
    last->position = allocation->residence->position;
    followed.items[last->position] = last;
}

cudaError_t managed_find(const void *start, size_t size, Buffer **buffer)
{
    Buffer *found = allocation_buffer(start);
    VALID(found && found->kind == BUFFER_MANAGED && size);
    VALID(size <= found->address + found->size - (uintptr_t)start);
    ANSWER(buffer, found);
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

uint64_t managed_move(const Buffer *buffer, Range range, bool to_device)
{
    const Allocation *allocation = buffer ? buffer->user : NULL;
    Residence *residence = allocation ? allocation->residence : NULL;
    if (!residence || !range_size(range))
        return 0;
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
