// Makes a case of occupancy for each kernel of a file. Nothing is run: a kernel's resources are
// read from its cubin.
#include "check/occupancy_cases.h"

#include "binary/cubin.h"
#include "device/geometry.h"
#include "ptx/ptx.h"
#include "support/bits.h"
#include "support/file_kind.h"
#include "toolchain/build.h"
#include "toolchain/name_patterns.h"
#include "toolchain/names.h"
#include "toolchain/ptxas.h"

static bool assemble(Arena *arena, const char *path, const Strings *nvcc_flags,
                     const Device *device, Bytes *cubin, Error *error)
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
    Build build = {.flags = *nvcc_flags, .architecture = device->architecture};
    ARRAY_PUSH(arena, &build.sources, path);
    if (kind == FILE_PTX ? !(code.ptx = file_read_text(arena, path, PTX_LARGEST_TEXT, error))
                         : !build_cuda_ptx(arena, &build, &code, error))
        return false;
    Assembly assembly = {code.ptx, device->architecture, code.ptxas_options};
    return ptxas_assemble(arena, &assembly, cubin, error);
}

// The block size that gives the most warps: 256, unless another does better.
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

bool occupancy_cases_add(Arena *arena, const char *path, const Strings *nvcc_flags,
                         const char *patterns, OccupancyCase given, OccupancyCases *cases,
                         Error *error)
{
    Bytes bytes;
    Cubin cubin;
    if (!assemble(arena, path, nvcc_flags, given.device, &bytes, error))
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
        if (!function->is_kernel || !patterns_match_kernel(patterns, one.symbol))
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
