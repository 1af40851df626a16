// Matches a real card to a built-in device, by its architecture and then by its name.
#include "gpu/card_device.h"

#include "support/text.h"

#include <limits.h>

// Zero for the very card. The major version of an architecture matters most, and then the name: an
// "NVIDIA H100 PCIe" is more like an h100 than an h200.
static int distance(const Device *device, const CardFacts *facts)
{
    if (text_equal(device->full_name, facts->name))
        return 0;
    int ours = (int)device->architecture, theirs = (int)facts->architecture;
    int shared = 0;
    while (facts->name[shared] && facts->name[shared] == device->full_name[shared])
        shared++;
    return 100000 * abs(ours / 10 - theirs / 10) + 1000 * abs(ours - theirs) + 500 - shared;
}

const DeviceFile *card_device(Arena *arena, const CardFacts *facts, Error *error)
{
    const DeviceFile *nearest = NULL;
    int least = INT_MAX;
    Strings names = device_names(arena);
    ARRAY_EACH (name, &names) {
        const DeviceFile *file = device_file_load(arena, *name, error);
        if (!file)
            return NULL;
        if (file->device.has_model && distance(&file->device, facts) < least) {
            least = distance(&file->device, facts);
            nearest = file;
        }
    }
    return nearest;
}
