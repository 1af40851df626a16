// Keeps the address ranges that the program maps itself, as two sorted lists of ranges that do not
// overlap: the reservations, and the chunks in them.
#include "gpu/loaded/mappings.h"

#include <string.h>

typedef ARRAY(AddressRange) AddressRanges;

static AddressRanges reserved, mapped;

// The index of the first range that ends after an address.
static size_t first_after(const AddressRanges *ranges, CUdeviceptr address)
{
    return ARRAY_COUNT_LEADING(range, ranges, range->end <= address);
}

static const AddressRange *holder(const AddressRanges *ranges, CUdeviceptr address)
{
    size_t place = first_after(ranges, address);
    return place < ranges->count && ranges->items[place].start <= address ? &ranges->items[place]
                                                                          : NULL;
}

// Removes all that the range overlaps, and then adds the range if it `exists`. Each goes whole: one
// call may unmap several chunks, but no part of one.
static void note(AddressRanges *ranges, AddressRange range, bool exists)
{
    size_t first = first_after(ranges, range.start), end = first;
    while (end < ranges->count && ranges->items[end].start < range.end)
        end++;
    ARRAY_RESERVE(&tracer.arena, ranges, 1);
    memmove(ranges->items + first + exists, ranges->items + end,
            (ranges->count - end) * sizeof range);
    ranges->count = ranges->count + exists - (end - first);
    if (exists)
        ranges->items[first] = range;
}

void mappings_note_reserved(AddressRange range, bool exists)
{
    note(&reserved, range, exists);
}

void mappings_note_mapped(AddressRange range, bool exists)
{
    note(&mapped, range, exists);
}

// Whether mapped memory runs on across this address. An array that grows reserves its next range
// where its last one ends.
static bool is_seam(CUdeviceptr address)
{
    return holder(&mapped, address - 1) && holder(&mapped, address) &&
           holder(&reserved, address - 1) && holder(&reserved, address);
}

bool mappings_span(CUdeviceptr address, AddressRange *span)
{
    if (!holder(&reserved, address))
        return false;
    *span = *holder(&reserved, address);
    while (is_seam(span->start))
        span->start = holder(&reserved, span->start - 1)->start;
    while (is_seam(span->end))
        span->end = holder(&reserved, span->end)->end;
    size_t after = first_after(&mapped, span->end);
    span->end = after ? mapped.items[after - 1].end : 0;
    return address < span->end;
}

// Reading a chunk that has no access yet, or only another device's, would fault the program.
static bool is_readable(CUdeviceptr address)
{
    CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE};
    unsigned long long access = 0;
    return driver.cuCtxGetDevice(&here.id) == CUDA_SUCCESS &&
           driver.cuMemGetAccess(&access, &here, address) == CUDA_SUCCESS &&
           access & CU_MEM_ACCESS_FLAGS_PROT_READ;
}

bool mappings_first_readable(AddressRange within, AddressRange *part)
{
    for (size_t i = first_after(&mapped, within.start); i < mapped.count; i++) {
        *part = (AddressRange){MAX(mapped.items[i].start, within.start),
                               MIN(mapped.items[i].end, within.end)};
        if (part->start >= part->end)
            break;
        if (is_readable(part->start))
            return true;
    }
    return false;
}
