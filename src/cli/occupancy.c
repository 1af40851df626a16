// `warplint occupancy`: from plain numbers, or from what ptxas makes of a file's kernels.
#include "cli/commands.h"
#include "cli/output.h"

#include "analysis/session.h"
#include "binary/cubin.h"
#include "device/device_file.h"
#include "report/occupancy_chart.h"
#include "support/file_kind.h"
#include "toolchain/build.h"
#include "toolchain/names.h"
#include "toolchain/ptxas.h"

enum { LARGEST_AMOUNT = 1 << 30 };

static bool assemble(Arena *arena, const Options *options, const char *path, const Device *device,
                     Bytes *cubin, Error *error)
{
    FileKind kind = file_kind(path);
    if (kind == FILE_CUBIN)
        return file_read(arena, path, CUBIN_LIMIT, cubin, error);
    if (kind != FILE_PTX && kind != FILE_CUDA)
        return error_set(error, "%s is not a .cu, .ptx or .cubin file", path);
    if (!device->has_model)
        return error_set(error,
                         "nvcc no longer builds for %s: give --block and --registers instead",
                         device->name);
    DeviceCode code = {0};
    Build build = {.flags = options->nvcc_flags, .architecture = device->architecture};
    ARRAY_PUSH(arena, &build.sources, path);
    if (kind == FILE_PTX ? !(code.ptx = file_read_text(arena, path, PTX_LARGEST_TEXT, error))
                         : !build_cuda_ptx(arena, &build, &code, error))
        return false;
    Assembly assembly = {code.ptx, device->architecture, code.ptxas_options};
    return ptxas_assemble(arena, &assembly, cubin, error);
}

// The usual size if no other does better.
static uint32_t best_size(const Device *device, OccupancyRequest request)
{
    request.threads = MIN(256, device->max_threads_per_block);
    OccupancyRequest best = request;
    for (request.threads = WARP_SIZE; request.threads <= device->max_threads_per_block;
         request.threads += WARP_SIZE)
        if (occupancy_of(device, request).warps > occupancy_of(device, best).warps)
            best = request;
    return best.threads;
}

static bool add_kernels(Arena *arena, const Options *options, const char *path, OccupancyCase given,
                        OccupancyCases *cases, Error *error)
{
    Bytes bytes;
    Cubin cubin;
    if (!assemble(arena, options, path, given.device, &bytes, error))
        return false;
    if (!cubin_read(arena, bytes, &cubin, error))
        return error_wrap(error, "%s", path);
    if (!cubin_runs_on(cubin.architecture, given.device->architecture))
        return error_set(error, "%s is for sm_%u, which %s cannot run: choose another --device",
                         path, cubin.architecture, given.device->name);
    ARRAY_EACH (function, &cubin.functions) {
        const KernelResources *resources = &function->resources;
        OccupancyCase one = given;
        OccupancyRequest *request = &one.request;
        one.symbol = function->symbol;
        one.name = name_readable(arena, function->symbol);
        if (!function->is_kernel ||
            !session_matches(options->kernel_patterns, one.symbol, one.name))
            continue;
        request->registers = request->registers ? request->registers : resources->registers;
        request->shared_bytes += resources->shared_bytes;
        request->barriers = resources->barriers;
        one.size_was_chosen = !request->threads;
        if (one.size_was_chosen)
            request->threads =
                resources->max_threads ? resources->max_threads : best_size(one.device, *request);
        ARRAY_PUSH(arena, cases, one);
    }
    return true;
}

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
            if (!add_kernels(arena, options, *path, given, &cases, error))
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
