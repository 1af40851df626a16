// Keeps a sample of what the last launch left in each mapped buffer. A change is only seen in a
// range that the next launch to use it does not write.
#include "observe/dataflow/host_changes.h"

#include "observe/dataflow/sources.h"

static uint64_t contents_of(Range range)
{
    return sources_sample((const char *)range.start, range_size(range));
}

bool host_changes_note(HostChanges *changes, const BufferUses *uses)
{
    bool has_changed = false;
    ARRAY_EACH (use, uses) {
        if (!buffer_host_can_see(use->buffer))
            continue;
        unsigned i = 0;
        while (i < changes->count &&
               !range_holds(range_of_buffer(use->buffer), changes->watched[i].range))
            i++;
        if (i == WATCHED_RANGES)
            continue;
        Range known = changes->watched[i].range;
        if (i == changes->count)
            changes->count++;
        else if (range_size(range_overlap(known, use->ranges[DIRECTION_READ])) &&
                 !range_size(range_overlap(known, use->ranges[DIRECTION_WRITE])))
            has_changed |= contents_of(known) != changes->watched[i].contents;
        changes->watched[i].range = use_span(use);
        changes->watched[i].contents = contents_of(use_span(use));
    }
    return has_changed;
}
