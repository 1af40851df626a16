// Tracks the address ranges that the program reserves, and fills with chunks by cuMemMap, as
// PyTorch's expandable segments do. The driver takes each chunk for an allocation of its own, but a
// kernel indexes straight across them. Call everything with the tracer's lock held.
#pragma once

#include "gpu/loaded/tracer.h"

typedef struct AddressRange {
    CUdeviceptr start, end;
} AddressRange;

void mappings_note_reserved(AddressRange range, bool exists);
void mappings_note_mapped(AddressRange range, bool exists);

// Finds the span around an address: from the start of the reservation that holds it to the end of
// its last chunk. Neighbours whose chunks touch count as one. False if there is no such span.
bool mappings_span(CUdeviceptr address, AddressRange *span);
// The first part of `within` that is mapped, and that this device may read. False if there is none.
bool mappings_first_readable(AddressRange within, AddressRange *part);
