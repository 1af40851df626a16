// Copies a launch's memory from the GPU into the store. Any word of the arguments that lies in an
// allocation is taken for a pointer, and the whole allocation is saved. The driver is asked about
// each, so every allocator works alike. If the kernel can load a pointer, the saved memory is
// searched for more of them in turn.
#include "gpu/loaded/snapshot.h"

#include "gpu/loaded/mappings.h"
#include "process/process.h"
#include "support/parallel.h"

#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    COPIERS = 8,
    MOST_REGIONS = 4096,
    MOST_FALSE_POINTERS = 100000, // then the rest is taken for plain data
    LONGEST_WAIT_SECONDS = 30,    // the stream may be waiting for this very thread
};

#define LARGEST_CAPTURE ((uint64_t)8 << 30)
#define WINDOW_BYTES ((uint64_t)1 << 30)

typedef struct Snapshot {
    Arena *arena;
    Capture *capture;
    CUcontext context;
    bool follows_pointers;
    uint64_t room; // bytes that may still be saved

    pthread_mutex_t lock; // guards the capture's regions, and what follows
    size_t region, piece; // the next to save
    size_t false_pointers;
    Error *error;
    bool failed;
} Snapshot;

static Map textures, still_on_host;

void snapshot_note_texture(CUtexObject texture, bool exists)
{
    *map_slot(&tracer.arena, &textures, &texture, sizeof texture) = exists ? &textures : NULL;
}

void snapshot_note_managed(CUdeviceptr start)
{
    CUdevice device = 0;
    int host_may_read = 0; // while the device is busy
    driver.cuCtxGetDevice(&device);
    driver.cuDeviceGetAttribute(&host_may_read, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                                device);
    if (host_may_read)
        *map_slot(&tracer.arena, &still_on_host, &start, sizeof start) = &still_on_host;
}

void snapshot_note_touch(CUdeviceptr address)
{
    CUdeviceptr start = 0;
    size_t size = 0;
    if (!address)
        still_on_host = (Map){0};
    if (still_on_host.count && driver.cuMemGetAddressRange(&start, &size, address) == CUDA_SUCCESS)
        *map_slot(&tracer.arena, &still_on_host, &start, sizeof start) = NULL;
}

static CaptureRegion make_region(Snapshot *snapshot, CaptureRegion region)
{
    if (region.size > snapshot->room || snapshot->capture->regions.count == MOST_REGIONS) {
        snapshot->failed = true;
        error_record(
            snapshot->error, EXIT_CANNOT,
            "its memory is too much to save (the limits are %s, %d allocations, and half the room "
            "in TMPDIR)",
            text_bytes(snapshot->arena, LARGEST_CAPTURE), MOST_REGIONS);
        region.size = 0;
    }
    snapshot->room -= region.size;
    region.pieces.count = divide_up(region.size, CAPTURE_PIECE_BYTES);
    region.pieces.items = ARENA_ARRAY(snapshot->arena, Piece, region.pieces.count);
    return region;
}

static void add_region(Snapshot *snapshot, CaptureRegion region)
{
    ARRAY_PUSH(snapshot->arena, &snapshot->capture->regions, make_region(snapshot, region));
}

static BufferKind kind_of(CUdeviceptr address)
{
    unsigned managed = 0, type = 0;
    driver.cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, address);
    driver.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
    return managed ? BUFFER_MANAGED : type == CU_MEMORYTYPE_HOST ? BUFFER_HOST : BUFFER_DEVICE;
}

// The part to save of a mapped range that is too large: from the pointer on, as much as one array
// is likely to take.
static AddressRange window_at(const Snapshot *snapshot, AddressRange span, CUdeviceptr address)
{
    span.start += (address - span.start) / CAPTURE_PIECE_BYTES * CAPTURE_PIECE_BYTES;
    span.end = MIN(span.end, span.start + WINDOW_BYTES);
    ARRAY_EACH (region, &snapshot->capture->regions) {
        if (region->address > address)
            span.end = MIN(span.end, region->address);
        else
            span.start = MAX(span.start, region->address + region->size);
    }
    return span;
}

// If the word is a pointer, adds the region that it points into and yields true.
static bool follow(Snapshot *snapshot, uint64_t word)
{
    const CaptureRegion *known = capture_find(snapshot->capture, word);
    if (known && word != known->address + known->size)
        return true;
    AddressRange span;
    if (!snapshot->failed && mappings_span(word, &span)) {
        if (span.end - span.start > snapshot->room)
            span = window_at(snapshot, span, word);
        add_region(snapshot, (CaptureRegion){span.start, span.end - span.start, BUFFER_DEVICE});
        return true;
    }
    CUdeviceptr start = 0;
    size_t size = 0;
    if (snapshot->failed || driver.cuMemGetAddressRange(&start, &size, word) != CUDA_SUCCESS)
        return known;
    add_region(snapshot, (CaptureRegion){start, size, kind_of(start)});
    return true;
}

static bool could_point(uint64_t word)
{
    return word > UINT32_MAX && word < (uint64_t)1 << 48;
}

static void search_piece(Snapshot *snapshot, size_t region, const uint64_t *words, size_t count)
{
    pthread_mutex_lock(&snapshot->lock);
    for (size_t i = 0; i < count && snapshot->false_pointers < MOST_FALSE_POINTERS; i++) {
        if (!could_point(words[i]))
            continue;
        if (follow(snapshot, words[i]))
            snapshot->capture->regions.items[region].holds_pointers = true;
        else
            snapshot->false_pointers++;
    }
    pthread_mutex_unlock(&snapshot->lock);
}

typedef struct PieceTask {
    size_t region, size;
    CUdeviceptr address;
    Piece *piece;
    bool on_host;
} PieceTask;

static bool take_task(Snapshot *snapshot, PieceTask *task)
{
    pthread_mutex_lock(&snapshot->lock);
    bool more = !snapshot->failed && snapshot->region < snapshot->capture->regions.count;
    if (more) {
        const CaptureRegion *region = &snapshot->capture->regions.items[snapshot->region];
        size_t offset = snapshot->piece * CAPTURE_PIECE_BYTES;
        *task = (PieceTask){snapshot->region, MIN(region->size - offset, CAPTURE_PIECE_BYTES),
                            region->address + offset, &region->pieces.items[snapshot->piece]};
        task->on_host = region->kind == BUFFER_MANAGED &&
                        map_find(&still_on_host, &region->address, sizeof region->address);
        if (++snapshot->piece == region->pieces.count)
            snapshot->region++, snapshot->piece = 0;
    }
    pthread_mutex_unlock(&snapshot->lock);
    return more;
}

static bool read_range(AddressRange range, void *bytes, CUstream stream, Error *error)
{
    return DRIVER_CALL(error, cuMemcpyAsync, (CUdeviceptr)bytes, range.start,
                       range.end - range.start, stream) &&
           DRIVER_CALL(error, cuStreamSynchronize, stream);
}

// The gaps in a mapped range are saved as zeros.
static bool read_piece(const PieceTask *task, char *bytes, CUstream stream, Error *error)
{
    AddressRange rest = {task->address, task->address + task->size}, part;
    if (task->on_host)
        return memcpy(bytes, (const void *)task->address, task->size);
    if (!mappings_span(task->address, &part))
        return read_range(rest, bytes, stream, error);
    memset(bytes, 0, task->size);
    for (; mappings_first_readable(rest, &part); rest.start = part.end)
        if (!read_range(part, bytes + (part.start - task->address), stream, error))
            return false;
    return true;
}

// One copier: saves pieces until none is left. It has a stream of its own, which waits for nothing
// that the program is doing.
static void copy_pieces(void *context, size_t copier)
{
    (void)copier;
    Snapshot *snapshot = context;
    tracer_is_calling = true;
    Arena scratch = {0};
    uint64_t *words = ARENA_ARRAY(&scratch, uint64_t, CAPTURE_PIECE_BYTES / sizeof *words);
    CUstream stream = NULL;
    Error error;
    bool going = DRIVER_CALL(&error, cuCtxSetCurrent, snapshot->context) &&
                 DRIVER_CALL(&error, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    for (PieceTask task; going && take_task(snapshot, &task);) {
        going = read_piece(&task, (char *)words, stream, &error) &&
                capture_store(tracer.settings.capture_folder, words, task.size, task.piece, &error);
        if (going && snapshot->follows_pointers && *task.piece)
            search_piece(snapshot, task.region, words, task.size / sizeof *words);
    }
    pthread_mutex_lock(&snapshot->lock);
    if (!going) {
        *snapshot->error = error;
        snapshot->failed = true;
    }
    pthread_mutex_unlock(&snapshot->lock);
    if (stream)
        driver.cuStreamDestroy(stream);
    arena_free(&scratch);
}

static void copy_regions(Snapshot *snapshot)
{
    uint64_t bytes = 0;
    ARRAY_EACH (region, &snapshot->capture->regions)
        bytes += region->size;
    size_t copiers = MIN(MIN(COPIERS, process_core_count()), 1 + bytes / CAPTURE_PIECE_BYTES / 4);
    parallel_for(copiers, copiers, copy_pieces, snapshot);
}

// A variable that starts out holding addresses is left to its initialiser, since those of functions
// mean nothing outside this process.
static void add_variable(Snapshot *snapshot, CUmodule module, const PtxVariable *variable)
{
    CUdeviceptr address = 0;
    size_t size = 0;
    bool constant = variable->space == PTX_CONST;
    if ((!constant && variable->space != PTX_GLOBAL) || variable->initial_addresses.count)
        return;
    ARRAY_EACH (region, &snapshot->capture->regions)
        if (text_equal(region->variable, variable->name))
            return;
    if (driver.cuModuleGetGlobal(&address, &size, module, variable->name) == CUDA_SUCCESS && size)
        add_region(snapshot,
                   (CaptureRegion){address, size, constant ? BUFFER_CONSTANT : BUFFER_VARIABLE,
                                   variable->name});
}

static bool loads_pointer(const PtxInstruction *instruction)
{
    const PtxTypeInfo *type = &ptx_types[instruction->types[0]];
    return (instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_LDU) &&
           instruction->spaces[0] != PTX_PARAM && instruction->spaces[0] != PTX_LOCAL &&
           type->kind != PTX_KIND_FLOAT && type->bits * instruction->vector >= 64;
}

// Adds the variables that the kernel names, and notes if it can load a pointer. Yields whether it
// uses textures or surfaces.
static bool inspect(Snapshot *snapshot, const KernelCode *code)
{
    bool samples = false;
    ARRAY_EACH (each, &code->listing->instructions) {
        const PtxInstruction *instruction = *each;
        samples |= ptx_class(instruction) == PTX_CLASS_TEXTURE;
        snapshot->follows_pointers |= loads_pointer(instruction);
        for (uint32_t i = 0; i < instruction->operand_count; i++)
            if (instruction->operands[i].kind == PTX_VARIABLE)
                add_variable(snapshot, code->module, instruction->operands[i].variable);
    }
    return samples;
}

// Fills the texture's shape, and says how to copy its texels out.
static bool describe_texels(const CUDA_RESOURCE_DESC *resource, CaptureTexture *texture,
                            CUDA_MEMCPY3D *copy, Error *error)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {0};
    *copy = (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_DEVICE};
    if (resource->resType == CU_RESOURCE_TYPE_ARRAY) {
        *copy = (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                .srcArray = resource->res.array.hArray};
        if (!DRIVER_CALL(error, cuArray3DGetDescriptor, &shape, copy->srcArray))
            return false;
    } else if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
        __typeof__(resource->res.pitch2D) rows = resource->res.pitch2D;
        shape =
            (CUDA_ARRAY3D_DESCRIPTOR){rows.width, rows.height, 0, rows.format, rows.numChannels};
        copy->srcDevice = rows.devPtr;
        copy->srcPitch = rows.pitchInBytes;
    } else if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        __typeof__(resource->res.linear) row = resource->res.linear;
        size_t texel = MAX(capture_channel_bytes(row.format) * row.numChannels, 1);
        shape =
            (CUDA_ARRAY3D_DESCRIPTOR){row.sizeInBytes / texel, 0, 0, row.format, row.numChannels};
        copy->srcDevice = row.devPtr;
    }
    copy->WidthInBytes = shape.Width * shape.NumChannels * capture_channel_bytes(shape.Format);
    copy->srcHeight = copy->dstHeight = copy->Height = MAX(shape.Height, 1);
    copy->Depth = MAX(shape.Depth, 1);
    copy->dstPitch = copy->srcPitch = MAX(copy->srcPitch, copy->WidthInBytes);
    *texture = (CaptureTexture){texture->offset,   resource->resType, shape.Format,
                                shape.NumChannels, shape.Flags,       shape.Width,
                                shape.Height,      shape.Depth,       copy->dstPitch};
    return copy->WidthInBytes || error_set(error, "it reads a mipmapped or compressed texture");
}

static bool save_texture(Snapshot *snapshot, CUtexObject handle, uint32_t offset, CUstream stream)
{
    Error *error = snapshot->error;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampling;
    CUDA_MEMCPY3D copy;
    CaptureTexture texture = {offset};
    if (!DRIVER_CALL(error, cuTexObjectGetResourceDesc, &resource, handle) ||
        !DRIVER_CALL(error, cuTexObjectGetTextureDesc, &sampling, handle) ||
        !describe_texels(&resource, &texture, &copy, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(texture.address_modes); i++)
        texture.address_modes[i] = sampling.addressMode[i];
    memcpy(texture.border, sampling.borderColor, sizeof texture.border);
    texture.filter_mode = sampling.filterMode;
    texture.flags = sampling.flags;
    texture.texels = make_region(
        snapshot, (CaptureRegion){0, copy.dstPitch * copy.Height * copy.Depth, BUFFER_ARRAY});

    size_t size = texture.texels.size;
    char *texels = copy.dstHost = ARENA_ARRAY(snapshot->arena, char, size);
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    bool saved = !snapshot->failed && DRIVER_CALL(error, cuMemcpy3DAsync, &copy, stream) &&
                 DRIVER_CALL(error, cuStreamSynchronize, stream);
    for (size_t i = 0, at = 0; saved && at < size; i++, at += CAPTURE_PIECE_BYTES)
        saved = capture_store(tracer.settings.capture_folder, texels + at,
                              MIN(size - at, CAPTURE_PIECE_BYTES), &texture.texels.pieces.items[i],
                              error);
    ARRAY_PUSH(snapshot->arena, &snapshot->capture->textures, texture);
    return saved;
}

static bool wait_for(CUstream stream, Error *error)
{
    double deadline = process_clock() + LONGEST_WAIT_SECONDS;
    CUresult state;
    while ((state = driver.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY) {
        if (process_clock() > deadline)
            return error_set(error, "its stream was still busy after %d s", LONGEST_WAIT_SECONDS);
        usleep(50);
    }
    return driver_check(state, "the work before it failed", error);
}

bool snapshot_take(Arena *arena, const KernelCode *code, CUstream stream, Capture *capture,
                   Error *error)
{
    struct statvfs disk = {0};
    statvfs(tracer.settings.capture_folder, &disk);
    Snapshot snapshot = {arena, capture,
                         .room = MIN(LARGEST_CAPTURE, disk.f_bavail * disk.f_frsize / 2),
                         .lock = PTHREAD_MUTEX_INITIALIZER, .error = error};
    if (!DRIVER_CALL(error, cuCtxGetCurrent, &snapshot.context) || !wait_for(stream, error))
        return false;
    bool samples = inspect(&snapshot, code);
    for (size_t at = 0; at + sizeof(uint64_t) <= capture->parameters.count;
         at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, capture->parameters.items + at, sizeof word);
        if (could_point(word) && !follow(&snapshot, word))
            follow(&snapshot, word - 1); // it may point just past an allocation's end
        if (samples && map_find(&textures, &word, sizeof word) &&
            !save_texture(&snapshot, word, at, stream))
            return false;
    }
    if (samples && !capture->textures.count)
        return error_set(error, "it uses a surface, or a texture that is not an argument");
    copy_regions(&snapshot);
    ARRAY_EACH (region, &capture->regions)
        snapshot_note_touch(region->address);
    return !snapshot.failed;
}
