// `warplint occupancy`: from plain numbers, or from what ptxas makes of a file's kernels.
#include "cli/commands.h"
#include "cli/output.h"
#include "device/device_file.h"
#include "report/occupancy_chart.h"
#include "support/bits.h"

enum { LARGEST_AMOUNT = 1 << 30 };

bool command_occupancy(Arena *arena, const Options *options, Error *error)
{
    uint64_t threads = dim3_volume(options->block);
    if (!threads && !options->inputs.count)
        return error_set(error, "give a block size, as in `warplint occupancy --block 256 "
                                "--registers 40`, or a file of kernels");
    if (MAX(threads, MAX(options->registers, options->shared_bytes)) > LARGEST_AMOUNT)
        return error_set(error, "--block, --registers and --shared must each be at most %d",
                         LARGEST_AMOUNT);
    OccupancyCases cases = {0};
    ARRAY_EACH (name, &options->devices) {
        const DeviceFile *file = device_file_load(arena, *name, error);
        if (!file)
            return false;
        OccupancyCase given = {&file->device,
                               .request = {threads, options->registers, options->shared_bytes}};
        if (!options->inputs.count)
            ARRAY_PUSH(arena, &cases, given);
        ARRAY_EACH (path, &options->inputs)
            if (!occupancy_cases_add(arena, *path, &options->nvcc_flags, options->kernel_patterns,
                                     given, &cases, error))
                return false;
    }
    if (!cases.count)
        return error_set(error, "%s has no kernel%s", options->inputs.items[0],
                         options->kernels.count ? " that --kernel matches" : "");

    Text text = {arena};
    if (options->format == FORMAT_JSON)
        occupancy_chart_json(&text, &cases);
    else
        occupancy_chart_print(&(Terminal){&text, output_has_colour(options)}, &cases);
    return output_text(options, text_string(&text), error);
}
