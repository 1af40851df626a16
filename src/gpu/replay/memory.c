// Puts a capture's memory on the card, and launches on it. The addresses are new, so pointers in
// the arguments and in the memory are moved; each keeps its alignment.
#include "gpu/replay/rig.h"

#include <string.h>

enum { GUARD_BYTES = 64 << 10, GUARD_BYTE = 0x5c, ALIGNMENT = 4096 };

static int compare_offsets(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void cut_region(Rig *rig, const CaptureRegion *region, uint64_t offset)
{
    const Capture *capture = rig->settings->capture;
    ARRAY(uint64_t) cuts = {0};
    for (size_t at = 0; at + sizeof(uint64_t) <= capture->parameters.count;
         at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, capture->parameters.items + at, sizeof word);
        if (word - region->address < region->size)
            ARRAY_PUSH(&rig->arena, &cuts, word - region->address);
    }
    ARRAY_PUSH(&rig->arena, &cuts, region->size);
    ARRAY_SORT(&cuts, compare_offsets);
    uint64_t start = 0;
    ARRAY_EACH (cut, &cuts) {
        if (*cut > start)
            ARRAY_PUSH(&rig->arena, &rig->spans,
                       (RigSpan){offset + start, *cut - start,
                                 !region->holds_pointers && region->kind != BUFFER_CONSTANT});
        start = *cut;
    }
}

static void plan_slab(Rig *rig)
{
    const Capture *capture = rig->settings->capture;
    rig->offsets = ARENA_ARRAY(&rig->arena, uint64_t, capture->regions.count);
    for (size_t i = 0; i < capture->regions.count; i++) {
        const CaptureRegion *region = &capture->regions.items[i];
        uint64_t offset =
            round_up(rig->size + GUARD_BYTES, ALIGNMENT) + region->address % ALIGNMENT;
        ARRAY_PUSH(&rig->arena, &rig->spans,
                   (RigSpan){rig->size, offset - rig->size, .is_guard = true});
        cut_region(rig, region, rig->offsets[i] = offset);
        rig->size = offset + region->size;
    }
    ARRAY_PUSH(&rig->arena, &rig->spans, (RigSpan){rig->size, GUARD_BYTES, .is_guard = true});
    rig->size += GUARD_BYTES;
}

static uint64_t *live_addresses(Rig *rig, Arena *arena)
{
    size_t count = rig->settings->capture->regions.count;
    uint64_t *addresses = ARENA_ARRAY(arena, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        addresses[i] = rig->live + rig->offsets[i];
    return addresses;
}

static void *map_region(Rig *rig, const CaptureRegion *region)
{
    Card *card = &rig->card;
    void *bytes = card->failed ? NULL : capture_map(rig->settings->capture, region, card->error);
    card->failed = !bytes;
    return bytes;
}

static void upload(Rig *rig, const CaptureRegion *region, CUdeviceptr to, const uint64_t *moved)
{
    void *bytes = map_region(rig, region);
    if (!bytes)
        return;
    if (region->holds_pointers)
        capture_relocate(rig->settings->capture, moved, bytes, region->size);
    CARD_CALL(&rig->card, cuMemcpy, to, (CUdeviceptr)bytes, region->size);
    capture_unmap(region, bytes);
}

static CUarray upload_array(Rig *rig, const CaptureTexture *saved)
{
    CUarray array = NULL;
    CUDA_ARRAY3D_DESCRIPTOR shape = {saved->width,  saved->height,   saved->depth,
                                     saved->format, saved->channels, saved->array_flags};
    CARD_CALL(&rig->card, cuArray3DCreate, &array, &shape);
    void *bytes = map_region(rig, &saved->texels);
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = bytes,
                          .srcPitch = saved->row_bytes,
                          .srcHeight = MAX(saved->height, 1),
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = array,
                          .WidthInBytes = saved->row_bytes,
                          .Height = MAX(saved->height, 1),
                          .Depth = MAX(saved->depth, 1)};
    CARD_CALL(&rig->card, cuMemcpy3DAsync, &copy, rig->card.stream);
    CARD_CALL(&rig->card, cuStreamSynchronize, rig->card.stream);
    if (bytes)
        capture_unmap(&saved->texels, bytes);
    return array;
}

static CUtexObject make_texture(Rig *rig, const CaptureTexture *saved)
{
    CUDA_RESOURCE_DESC resource = {saved->resource_type};
    if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
        resource.res.array.hArray = upload_array(rig, saved);
    } else {
        CUdeviceptr texels = card_allocate(&rig->card, saved->texels.size);
        upload(rig, &saved->texels, texels, NULL);
        if (resource.resType == CU_RESOURCE_TYPE_LINEAR)
            resource.res.linear = (__typeof__(resource.res.linear)){
                texels, saved->format, saved->channels, saved->row_bytes};
        else
            resource.res.pitch2D =
                (__typeof__(resource.res.pitch2D)){texels,       saved->format, saved->channels,
                                                   saved->width, saved->height, saved->row_bytes};
    }
    CUDA_TEXTURE_DESC sampling = {.filterMode = saved->filter_mode, .flags = saved->flags};
    for (size_t i = 0; i < COUNT_OF(sampling.addressMode); i++)
        sampling.addressMode[i] = saved->address_modes[i];
    memcpy(sampling.borderColor, saved->border, sizeof sampling.borderColor);
    CUtexObject texture = 0;
    CARD_CALL(&rig->card, cuTexObjectCreate, &texture, &resource, &sampling, NULL);
    return texture;
}

void rig_lay_out(Rig *rig)
{
    const Capture *capture = rig->settings->capture;
    Card *card = &rig->card;
    plan_slab(rig);
    rig->inputs = card_allocate(card, rig->size);
    rig->expected = card_allocate(card, rig->size);
    rig->live = card_allocate(card, rig->size);
    CARD_CALL(card, cuMemsetD8Async, rig->inputs, GUARD_BYTE, rig->size, card->stream);
    const uint64_t *moved = live_addresses(rig, &rig->arena);
    for (size_t i = 0; i < capture->regions.count; i++)
        upload(rig, &capture->regions.items[i], rig->inputs + rig->offsets[i], moved);
    rig->textures = ARENA_ARRAY(&rig->arena, CUtexObject, capture->textures.count);
    for (size_t i = 0; i < capture->textures.count; i++)
        rig->textures[i] = make_texture(rig, &capture->textures.items[i]);
    rig->dirty = true;
}

bool rig_load(Rig *rig, Arena *arena, const ReplayLaunch *launch, RigLaunch *loaded)
{
    const Capture *capture = rig->settings->capture;
    Card *card = &rig->card;
    uint64_t name = bits_hash(launch->cubin.data, launch->cubin.size, 0);
    CUmodule *module = (CUmodule *)map_slot(&rig->arena, &rig->modules, &name, sizeof name);
    if (!*module)
        CARD_CALL(card, cuModuleLoadData, module, launch->cubin.data);
    *loaded = (RigLaunch){launch, card_function(card, *module, launch->symbol),
                          arena_copy(arena, launch->parameters.data, launch->parameters.size),
                          live_addresses(rig, arena)};
    CARD_CALL(card, cuFuncSetAttribute, loaded->function,
              CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, launch->dynamic_shared);
    CARD_CALL(card, cuFuncSetAttribute, loaded->function,
              CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, launch->carveout);

    // A variable that this build lacks, or has in another size, stays in the slab.
    for (size_t i = 0; !card->failed && i < capture->regions.count; i++) {
        const CaptureRegion *region = &capture->regions.items[i];
        CUdeviceptr address = 0;
        size_t size = 0;
        if (region->variable &&
            driver.cuModuleGetGlobal(&address, &size, *module, region->variable) == CUDA_SUCCESS &&
            size == region->size)
            loaded->addresses[i] = address;
    }
    capture_relocate(capture, loaded->addresses, loaded->parameters, launch->parameters.size);
    for (size_t i = 0; i < capture->textures.count; i++)
        memcpy(loaded->parameters + capture->textures.items[i].offset, &rig->textures[i],
               sizeof(CUtexObject));
    return !card->failed;
}

void rig_copy(Rig *rig, CUdeviceptr to, CUdeviceptr from, uint64_t offset, uint64_t size)
{
    CARD_CALL(&rig->card, cuMemcpyAsync, to + offset, from + offset, size, rig->card.stream);
}

void rig_move_variables(Rig *rig, const RigLaunch *loaded, bool into_module)
{
    const Capture *capture = rig->settings->capture;
    for (size_t i = 0; i < capture->regions.count; i++) {
        CUdeviceptr in_slab = rig->live + rig->offsets[i], in_module = loaded->addresses[i];
        if (in_module != in_slab)
            rig_copy(rig, into_module ? in_module : in_slab, into_module ? in_slab : in_module, 0,
                     capture->regions.items[i].size);
    }
}

void rig_restore(Rig *rig)
{
    if (rig->dirty)
        rig_copy(rig, rig->live, rig->inputs, 0, rig->size);
    ARRAY_EACH (span, &rig->spans)
        if (span->restored && !rig->dirty)
            rig_copy(rig, rig->live, rig->inputs, span->offset, span->size);
    rig->dirty = false;
}

// A cooperative launch takes no packed parameters, so it is given a pointer to each.
static void launch_cooperative(Rig *rig, const RigLaunch *loaded)
{
    const Capture *capture = rig->settings->capture;
    const ReplayLaunch *launch = loaded->launch;
    Arena scratch = {0};
    void **arguments = ARENA_ARRAY(&scratch, void *, capture->parameter_offsets.count);
    for (size_t i = 0; i < capture->parameter_offsets.count; i++)
        arguments[i] = loaded->parameters + capture->parameter_offsets.items[i];
    CARD_CALL(&rig->card, cuLaunchCooperativeKernel, loaded->function, launch->grid.x,
              launch->grid.y, launch->grid.z, launch->block.x, launch->block.y, launch->block.z,
              launch->dynamic_shared, rig->card.stream, arguments);
    arena_free(&scratch);
}

void rig_launch(Rig *rig, const RigLaunch *loaded)
{
    const ReplayLaunch *launch = loaded->launch;
    size_t size = launch->parameters.size;
    void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, loaded->parameters,
                      CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    if (rig->settings->capture->cooperative)
        launch_cooperative(rig, loaded);
    else
        CARD_CALL(&rig->card, cuLaunchKernel, loaded->function, launch->grid.x, launch->grid.y,
                  launch->grid.z, launch->block.x, launch->block.y, launch->block.z,
                  launch->dynamic_shared, rig->card.stream, NULL, size ? packed : NULL);
}
