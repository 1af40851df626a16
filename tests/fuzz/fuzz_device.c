// Device files, and the occupancy of whatever device they describe.
#include "fuzz.h"

#include "device/device_file.h"
#include "device/occupancy.h"

void fuzz_one(Arena *arena, Bytes input, Error *error)
{
    const DeviceFile *file = device_file_parse(arena, input.data, error);
    if (!file)
        return;
    device_file_text(arena, file);
    occupancy_next_step(&file->device, (OccupancyRequest){256, 40, 4096, 1},
                        &(OccupancyRequest){0});
}
