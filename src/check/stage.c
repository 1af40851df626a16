// Watches the launch as an observer, which is told of each access before its bytes move. A made-up
// element depends only on its place, so a trial and the launch after it see the same data.
#include "check/stage.h"

#include "exec/semantics/formats.h"
#include "process/process.h"
#include "support/bits.h"

enum {
    PAGE = 4096,
    MOST_PAGES = 1 << 17,
    MOST_STORES = 1 << 16, // that are compared
    TEXTURE_SIDE = 4096,
    SHARED_ALIGNMENT = 128,
    ACCESSES_BETWEEN_CHECKS = 1 << 12,
};

// A trial's room before and after a pointer: what a 32-bit index of floats can reach.
static const int64_t room = INT64_C(1) << 34;

typedef struct Region {
    Argument *argument;
    Buffer *buffer;
    uint64_t pointer, handle;
    Texture texture;
} Region;

static const Slot pool_slot = {
    .size = 8, .kind = SLOT_POINTER, .type = PTX_F32, .contents = CONTENTS_FLOATS};

static Region *pool_of(const Stage *stage)
{
    return &stage->regions[stage->plan->arguments.count];
}

static uint64_t make_up(const Stage *stage, const Slot *slot, const Format *format, int64_t index)
{
    uint64_t noise = bits_mix((uint64_t)index + ((uint64_t)slot->offset << 48));
    if (format) {
        double value = 0.5 + (double)(noise >> 11) * 0x1p-53;
        return format_bits(format) == 32 ? float_bits((float)value)
                                         : format_encode(format, value, ROUND_ZERO);
    }
    if (slot->contents == CONTENTS_POINTERS)
        return pool_of(stage)->pointer;
    if (stage->plan->scale == SCALE_SMALL)
        return 0;
    return slot->contents == CONTENTS_INDICES ? (uint64_t)MAX(index, 0) : noise % 8;
}

static void fill_page(Stage *stage, const Region *region, int64_t page)
{
    const Slot *slot = region->argument->slot;
    const Format *format = slot->contents == CONTENTS_FLOATS ? format_of(slot->type) : NULL;
    unsigned bits = format ? format_bits(format) : ptx_types[slot->type].bits;
    int64_t size = bits >= 8 && bits <= 64 ? bits / 8 : 4;
    char *origin = region->buffer->bytes + (region->pointer - region->buffer->address);
    for (int64_t index = page * PAGE / size; index < (page + 1) * PAGE / size; index++) {
        uint64_t value = make_up(stage, slot, format, index);
        if (size == 4)
            memcpy(origin + index * size, &value, 4);
        else
            memcpy(origin + index * size, &value, size);
    }
}

static void note_range(Argument *argument, int64_t offset, unsigned width)
{
    argument->low = MIN(argument->low, offset);
    argument->high = MAX(argument->high, offset + width);
}

static void note_store(Stage *stage, const ExecAccess *access, unsigned lane)
{
    uint64_t address = access->base + access->pattern->offsets[lane];
    void **writer = map_slot(&stage->arena, &stage->writers, &address, sizeof address);
    void *thread = (void *)(uintptr_t)(1 + access->warp.index);
    stage->repeated_stores += *writer && *writer != thread;
    stage->stores++;
    *writer = thread;
}

static void watch_buffer(Stage *stage, const ExecAccess *access, Region *region)
{
    const LanePattern *pattern = access->pattern;
    int64_t base = (int64_t)(access->base - region->pointer), last_page = INT64_MAX;
    if (stage->is_trial)
        note_range(region->argument, base, pattern->span);
    region->argument->was_read |= access->kind != ACCESS_STORE;
    bool compares = stage->is_trial && access->kind == ACCESS_STORE && !access->warp.block &&
                    stage->stores < MOST_STORES;
    EACH_ACTIVE_LANE (lane, pattern->mask) {
        if (compares)
            note_store(stage, access, lane);
        int64_t page = (base + pattern->offsets[lane] + room) / PAGE - room / PAGE;
        if (page == last_page)
            continue;
        const int64_t key[] = {region - stage->regions, last_page = page};
        void **filled = map_slot(&stage->arena, &stage->filled, key, sizeof key);
        if (!*filled && !region->argument->is_stated && stage_pages(stage) <= MOST_PAGES)
            fill_page(stage, region, page);
        *filled = stage;
    }
}

// In a trial, dynamic shared memory is divided evenly among the pointers into it.
static void watch_shared(Stage *stage, const ExecAccess *access)
{
    if (!stage->is_trial || access->base + access->pattern->span <= stage->shared_start)
        return;
    uint32_t end = (uint32_t)(access->base + access->pattern->span) - stage->shared_start;
    stage->plan->dynamic_shared = MAX(stage->plan->dynamic_shared, end);
    for (Region *region = stage->regions; region < pool_of(stage); region++)
        if (region->argument->slot->kind == SLOT_SHARED &&
            access->base - region->pointer < stage->shared_slice)
            note_range(region->argument, (int64_t)(access->base - region->pointer),
                       access->pattern->span);
}

static void watch(void *state, const ExecAccess *access)
{
    Stage *stage = state;
    if (access->space == PTX_SHARED)
        watch_shared(stage, access);
    else if (access->buffer && access->buffer->user)
        watch_buffer(stage, access, access->buffer->user);
    bool checks = ++stage->accesses % ACCESSES_BETWEEN_CHECKS == 0;
    if (stage_pages(stage) > MOST_PAGES ||
        (checks &&
         (process_interrupted() || (stage->deadline && process_clock() > stage->deadline))))
        stage->stop = true;
}

static bool allocate(Stage *stage, Region *region, Error *error)
{
    const Argument *argument = region->argument;
    bool is_texture = argument->slot->kind == SLOT_TEXTURE;
    bool is_ample = stage->is_trial || region == pool_of(stage);
    uint64_t before = is_ample ? (uint64_t)room : round_up(-argument->low, PAGE);
    uint64_t after = is_ample ? (uint64_t)room : round_up(MAX(argument->high, 1), PAGE);
    if (is_texture || argument->is_stated) {
        before = 0;
        after =
            is_texture ? sizeof(float) * TEXTURE_SIDE * TEXTURE_SIDE : argument->array.data.size;
    }
    region->buffer =
        memory_allocate(stage->memory, before + after, is_texture ? BUFFER_ARRAY : BUFFER_DEVICE);
    if (!region->buffer)
        return error_set(error, "the host refused address space for `%s`; is `ulimit -v` set?",
                         argument->name);
    region->buffer->name = argument->name;
    region->buffer->user = region;
    region->pointer = region->buffer->address + before;
    if (argument->is_stated)
        memcpy(region->buffer->bytes, argument->array.data.data, after);
    if (stage->observers)
        announce_filled(stage->observers, region->buffer, false);
    if (is_texture) {
        TextureLevel level = {(uint8_t *)region->buffer->bytes, TEXTURE_SIDE, TEXTURE_SIDE, 1,
                              sizeof(float) * TEXTURE_SIDE};
        region->texture =
            (Texture){TEXTURE_FLOAT, 1, sizeof(float), .levels = {level}, .level_count = 1};
        region->handle = memory_add_handle(stage->memory, &region->texture);
    }
    return true;
}

// Gives each pointer into shared memory its place, and yields how much there must be in all.
static uint32_t lay_out_shared(Stage *stage)
{
    const Subject *subject = stage->subject;
    uint32_t pointers = 0, end = 0, stated = subject->statement.shared_bytes;
    uint32_t most = subject->device->shared_bytes_per_block_opt_in;
    most = stated ? stated : most - MIN(most, subject->resources.shared_bytes);
    ARRAY_EACH (argument, &stage->plan->arguments)
        pointers += argument->slot->kind == SLOT_SHARED;
    stage->shared_slice = most / MAX(pointers, 1) / SHARED_ALIGNMENT * SHARED_ALIGNMENT;
    for (Region *region = stage->regions; region < pool_of(stage); region++) {
        if (region->argument->slot->kind != SLOT_SHARED)
            continue;
        region->pointer = stage->shared_start + end;
        end += stage->is_trial ? stage->shared_slice
                               : round_up(region->argument->high, SHARED_ALIGNMENT);
    }
    if (stated || stage->is_trial)
        return stated || pointers || subject->usage.has_dynamic_shared ? most : 0;
    return pointers ? end : stage->plan->dynamic_shared;
}

static bool pass_argument(const Region *region, ExecModule *module, char *parameters, Error *error)
{
    const Slot *slot = region->argument->slot;
    uint64_t value = region->handle    ? region->handle
                     : region->pointer ? region->pointer
                                       : region->argument->bits;
    char *place = parameters + slot->variable->offset;
    if (slot->variable->space != PTX_PARAM) {
        Buffer *buffer = exec_module_variable(module, slot->variable, error);
        if (!buffer)
            return false;
        place = buffer->bytes;
    }
    memcpy(place + slot->offset, &value, slot->size);
    return true;
}

bool stage_open(Stage *stage, ExecModule *module, uint32_t shared_start, ExecLaunch *launch,
                Error *error)
{
    Plan *plan = stage->plan;
    char *parameters =
        arena_allocate(&stage->arena, stage->subject->listing->kernel->parameter_size + 1, 1, 16);
    stage->regions = ARENA_ARRAY(&stage->arena, Region, plan->arguments.count + 1);
    stage->shared_start = shared_start;
    bool needs_pool = false;
    for (size_t i = 0; i < plan->arguments.count; i++) {
        stage->regions[i].argument = &plan->arguments.items[i];
        needs_pool |= plan->arguments.items[i].slot->contents == CONTENTS_POINTERS;
    }
    pool_of(stage)->argument = ARENA_NEW(&stage->arena, Argument);
    *pool_of(stage)->argument = (Argument){&pool_slot, "what loaded pointers lead to"};
    if (needs_pool && !allocate(stage, pool_of(stage), error))
        return false;
    launch->dynamic_shared = lay_out_shared(stage);
    for (Region *region = stage->regions; region < pool_of(stage); region++) {
        const Argument *argument = region->argument;
        bool has_buffer = argument->is_stated ? argument->array.count
                                              : argument->slot->kind == SLOT_POINTER ||
                                                    argument->slot->kind == SLOT_TEXTURE;
        if ((has_buffer && !allocate(stage, region, error)) ||
            !pass_argument(region, module, parameters, error))
            return false;
    }
    launch->grid = plan->grid;
    launch->block = plan->block;
    launch->parameters = parameters;
    launch->stop = &stage->stop;
    stage->hooks = (ExecObserver){.context = stage, .access = watch};
    launch->observer_list = &stage->hooks;
    launch->observer_count = 1;
    return true;
}

void stage_close(Stage *stage)
{
    for (Region *region = stage->regions; region && region <= pool_of(stage); region++) {
        if (region->handle)
            memory_remove_handle(stage->memory, region->handle);
        if (region->buffer && stage->observers)
            announce_release(stage->observers, region->buffer);
        if (region->buffer)
            memory_release(stage->memory, region->buffer);
    }
    arena_free(&stage->arena);
}
