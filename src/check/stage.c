// Makes a launch's buffers and arguments, and fills the buffers as an observer of the launch, which
// is told of each access before its bytes move. A made-up element depends only on its place, so a
// rehearsal and the launch after it see the same data.
#include "check/stage.h"

#include "device/access.h"
#include "exec/semantics/formats.h"
#include "process/interrupt.h"
#include "process/process.h"
#include "support/bits.h"

#include <assert.h>

enum {
    PAGE = 4096,
    MOST_PAGES = 1 << 17,
    MODEST_PAGES = 1 << 14, // in a rehearsal that is held to a size
    MOST_STORES = 1 << 16,  // whose addresses are compared, to see if they overlap
    ENCODED_FLOATS = 1 << 12,
    TEXTURE_SIDE = 4096,
    SHARED_ALIGNMENT = 128,
    ACCESSES_BETWEEN_CHECKS = 1 << 12,
};

// A rehearsal's room before and after a pointer: what a 32-bit index of floats can reach.
static const int64_t room = INT64_C(1) << 34;
// Each argument points to a fixed address, so that figures repeat even if the kernel computes with
// it, as with a 64-bit seed that was taken for a pointer. These lie below all that the host maps
// for us, and so far apart that a wild index does not reach the next.
static const uint64_t first_pointer = UINT64_C(0x100040000000), between_pointers = UINT64_C(1)
                                                                                   << 38;

typedef struct StagedArgument {
    Argument *argument;
    Buffer *buffer;
    uint64_t pointer, handle;
    Texture texture;
    uint64_t *floats; // see encoded_floats
} StagedArgument;

static const InputSlot pool_slot = {
    .size = 8, .kind = SLOT_POINTER, .type = PTX_F32, .contents = CONTENTS_FLOATS};

// The one buffer that every made-up pointer in memory leads to.
static StagedArgument *pool_of(const Stage *stage)
{
    return &stage->arguments[stage->plan->arguments.count];
}

static uint64_t noise_at(uint64_t seed, int64_t index)
{
    return bits_mix((uint64_t)index + (seed << 48));
}

static double made_up_real(uint64_t seed, int64_t index)
{
    return 0.5 + (double)(int64_t)(noise_at(seed, index) >> 11) * 0x1p-53;
}

// Most made-up data is floats, and a gather can ask for a page of them for each lane.
ACCESS_VECTORISED static void fill_floats(float *page, uint64_t seed, int64_t first)
{
    for (int i = 0; i < PAGE / (int)sizeof(float); i++)
        page[i] = (float)made_up_real(seed, first + i);
}

// Encoding a float is slow, so those of other formats are drawn from a few.
static const uint64_t *encoded_floats(Stage *stage, StagedArgument *staged,
                                      const FloatFormat *format)
{
    if (staged->floats)
        return staged->floats;
    staged->floats = ARENA_ARRAY(&stage->arena, uint64_t, ENCODED_FLOATS);
    for (int i = 0; i < ENCODED_FLOATS; i++)
        staged->floats[i] = format_encode(format, made_up_real(0, i), ROUND_ZERO);
    return staged->floats;
}

static uint64_t make_up(const Stage *stage, const InputSlot *slot, int64_t index)
{
    if (slot->contents == CONTENTS_POINTERS)
        return pool_of(stage)->pointer;
    if (stage->plan->has_zeros)
        return 0;
    return slot->contents == CONTENTS_INDICES ? (uint64_t)MAX(index, 0)
                                              : noise_at(slot->offset, index) % 8;
}

static void fill_page(Stage *stage, StagedArgument *staged, int64_t page)
{
    const InputSlot *slot = staged->argument->slot;
    const FloatFormat *format = slot->contents == CONTENTS_FLOATS ? format_of(slot->type) : NULL;
    unsigned bits = format ? format_bits(format) : ptx_types[slot->type].bits;
    int64_t size = bits >= 8 && bits <= 64 ? bits / 8 : 4;
    char *origin = staged->buffer->bytes + (staged->pointer - staged->buffer->address);
    if (format && bits == 32) {
        fill_floats((float *)(origin + page * PAGE), slot->offset, page * PAGE / size);
        return;
    }
    const uint64_t *floats = format ? encoded_floats(stage, staged, format) : NULL;
    for (int64_t index = page * PAGE / size; index < (page + 1) * PAGE / size; index++) {
        uint64_t value = floats ? floats[noise_at(slot->offset, index) % ENCODED_FLOATS]
                                : make_up(stage, slot, index);
        if (size == 4)
            memcpy(origin + index * size, &value, 4);
        else if (size == 2)
            memcpy(origin + index * size, &value, 2);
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

static void watch_buffer(Stage *stage, const ExecAccess *access, StagedArgument *staged)
{
    const LanePattern *pattern = access->pattern;
    int64_t base = (int64_t)(access->base - staged->pointer), last_page = INT64_MAX;
    if (stage->is_rehearsal)
        note_range(staged->argument, base, pattern->span);
    stage->is_too_large |= stage->largest_buffer && staged != pool_of(stage) &&
                           staged->argument->high - staged->argument->low > stage->largest_buffer;
    staged->argument->was_read |= access->kind != ACCESS_STORE;
    bool compares = stage->is_rehearsal && access->kind == ACCESS_STORE && !access->warp.block &&
                    stage->stores < MOST_STORES;
    EACH_ACTIVE_LANE (lane, pattern->mask) {
        if (compares)
            note_store(stage, access, lane);
        int64_t page = (base + pattern->offsets[lane] + room) / PAGE - room / PAGE;
        if (page == last_page)
            continue;
        const int64_t key[] = {staged - stage->arguments, last_page = page};
        void **filled = map_slot(&stage->arena, &stage->filled, key, sizeof key);
        if (!*filled && !staged->argument->is_stated && stage_pages(stage) <= MOST_PAGES)
            fill_page(stage, staged, page);
        *filled = stage;
    }
}

// In a rehearsal, dynamic shared memory is divided evenly among the pointers into it.
static void watch_shared(Stage *stage, const ExecAccess *access)
{
    if (!stage->is_rehearsal || access->base + access->pattern->span <= stage->shared_start)
        return;
    uint32_t end = (uint32_t)(access->base + access->pattern->span) - stage->shared_start;
    stage->plan->dynamic_shared = MAX(stage->plan->dynamic_shared, end);
    for (StagedArgument *staged = stage->arguments; staged < pool_of(stage); staged++)
        if (staged->argument->slot->kind == SLOT_SHARED &&
            access->base - staged->pointer < stage->shared_slice)
            note_range(staged->argument, (int64_t)(access->base - staged->pointer),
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
    stage->has_later_work |= access->warp.block != 0;
    stage->is_too_large |= stage->largest_buffer && stage_pages(stage) > MODEST_PAGES;
    if (stage_pages(stage) > MOST_PAGES || stage->is_too_large ||
        (checks &&
         (interrupt_has_come() || (stage->deadline && process_clock() > stage->deadline))))
        stage->stop = true;
}

static bool allocate(Stage *stage, StagedArgument *staged, Error *error)
{
    const Argument *argument = staged->argument;
    bool is_texture = argument->slot->kind == SLOT_TEXTURE;
    bool is_ample = stage->is_rehearsal || staged == pool_of(stage);
    uint64_t before = is_ample ? (uint64_t)room : round_up(-argument->low, PAGE);
    uint64_t after = is_ample ? (uint64_t)room : round_up(MAX(argument->high, 1), PAGE);
    if (is_texture || argument->is_stated) {
        before = 0;
        after =
            is_texture ? sizeof(float) * TEXTURE_SIDE * TEXTURE_SIDE : argument->array.data.size;
    }
    uint64_t pointer = first_pointer + (uint64_t)(staged - stage->arguments) * between_pointers;
    // A texture is passed as a handle, and fetched from the host's address.
    staged->buffer = is_texture ? memory_allocate(stage->memory, after, BUFFER_ARRAY)
                                : memory_allocate_at(stage->memory, pointer - before,
                                                     before + after, BUFFER_DEVICE);
    if (!staged->buffer)
        return error_set(error, "the host refused address space for `%s`; is `ulimit -v` set?",
                         argument->name);
    staged->buffer->name = argument->name;
    staged->buffer->user = staged;
    staged->pointer = staged->buffer->address + before;
    if (argument->is_stated)
        memcpy(staged->buffer->bytes, argument->array.data.data, after);
    if (stage->observers)
        announce_filled(stage->observers, staged->buffer, false);
    if (is_texture) {
        TextureLevel level = {(uint8_t *)staged->buffer->bytes, TEXTURE_SIDE, TEXTURE_SIDE, 1,
                              sizeof(float) * TEXTURE_SIDE};
        staged->texture =
            (Texture){TEXTURE_FLOAT, 1, sizeof(float), .levels = {level}, .level_count = 1};
        staged->handle = memory_add_handle(stage->memory, &staged->texture);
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
    for (StagedArgument *staged = stage->arguments; staged < pool_of(stage); staged++) {
        if (staged->argument->slot->kind != SLOT_SHARED)
            continue;
        staged->pointer = stage->shared_start + end;
        end += stage->is_rehearsal ? stage->shared_slice
                                   : round_up(staged->argument->high, SHARED_ALIGNMENT);
    }
    if (stated || stage->is_rehearsal)
        return stated || pointers || subject->usage.has_dynamic_shared ? most : 0;
    return pointers ? end : stage->plan->dynamic_shared;
}

static bool pass_argument(const StagedArgument *staged, ExecModule *module, char *parameters,
                          Error *error)
{
    const InputSlot *slot = staged->argument->slot;
    uint64_t value = staged->handle    ? staged->handle
                     : staged->pointer ? staged->pointer
                                       : staged->argument->bits;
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
    assert(launch->jobs <= 1);
    Plan *plan = stage->plan;
    char *parameters =
        arena_allocate(&stage->arena, stage->subject->listing->kernel->parameter_size + 1, 1, 16);
    stage->arguments = ARENA_ARRAY(&stage->arena, StagedArgument, plan->arguments.count + 1);
    stage->shared_start = shared_start;
    bool needs_pool = false;
    for (size_t i = 0; i < plan->arguments.count; i++) {
        stage->arguments[i].argument = &plan->arguments.items[i];
        needs_pool |= plan->arguments.items[i].slot->contents == CONTENTS_POINTERS;
    }
    pool_of(stage)->argument = ARENA_NEW(&stage->arena, Argument);
    *pool_of(stage)->argument = (Argument){&pool_slot, "what loaded pointers lead to"};
    if (needs_pool && !allocate(stage, pool_of(stage), error))
        return false;
    launch->dynamic_shared = lay_out_shared(stage);
    for (StagedArgument *staged = stage->arguments; staged < pool_of(stage); staged++) {
        const Argument *argument = staged->argument;
        bool has_buffer = argument->is_stated ? argument->array.count
                                              : argument->slot->kind == SLOT_POINTER ||
                                                    argument->slot->kind == SLOT_TEXTURE;
        if ((has_buffer && !allocate(stage, staged, error)) ||
            !pass_argument(staged, module, parameters, error))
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
    for (StagedArgument *staged = stage->arguments; staged && staged <= pool_of(stage); staged++) {
        if (staged->handle)
            memory_remove_handle(stage->memory, staged->handle);
        if (staged->buffer && stage->observers)
            announce_release(stage->observers, staged->buffer);
        if (staged->buffer)
            memory_release(stage->memory, staged->buffer);
    }
    arena_free(&stage->arena);
}
