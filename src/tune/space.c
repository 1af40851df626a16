// Offers the knobs and their choices. A knob is offered only where it can matter to this kernel,
// which keeps the space small. Whether a choice keeps the results is not judged here: every variant
// is checked on the GPU.
#include "tune/space.h"

#include <ctype.h>
#include <string.h>

enum { SMALLEST_BLOCK = WARP_SIZE, NARROWEST_ROW = 8, FEW_REGISTERS = 30 };

bool space_parse_macro(Arena *arena, const char *text, Macros *macros, Error *error)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    if (!length || isdigit((unsigned char)*text) || text[length] != '=')
        return error_set(error, "--param `%s` must be a macro and its values, like TILE=8,16,32",
                         text);
    Macro macro = {arena_copy(arena, text, length), text_split(arena, text + length + 1, ',')};
    ARRAY_EACH (value, &macro.values)
        if (!**value)
            return error_set(error, "--param `%s` has an empty value", text);
    ARRAY_EACH (other, macros)
        if (text_equal(other->name, macro.name))
            return error_set(error, "--param names %s twice", macro.name);
    if (macro.values.count >= SEARCH_MOST_CHOICES || macros->count == SPACE_MOST_MACROS)
        return error_set(error, "--param takes at most %d macros, of at most %d values each",
                         SPACE_MOST_MACROS, SEARCH_MOST_CHOICES - 1);
    ARRAY_PUSH(arena, macros, macro);
    return true;
}

static bool reads_special(const PtxListing *listing, PtxSpecial special)
{
    ARRAY_EACH (each, &listing->instructions)
        for (uint32_t i = 0; i < (*each)->operand_count; i++)
            if ((*each)->operands[i].kind == PTX_SPECIAL && (*each)->operands[i].special == special)
                return true;
    return false;
}

static Strings one_string(Arena *arena, const char *string)
{
    Strings strings = {0};
    ARRAY_PUSH(arena, &strings, string);
    return strings;
}

static void offer_registers(Arena *arena, const SpaceFacts *facts, Knob *knob)
{
    const Device *device = facts->device;
    bool has_bounds = facts->resources.max_threads;
    if (!facts->free_registers)
        return;
    if (has_bounds || facts->resources.register_cap)
        ARRAY_PUSH(arena, knob, (Changes){.limit = LIMIT_NONE});
    // Told that one block is enough, ptxas may spend more registers than it does untold.
    if (facts->free_registers >= FEW_REGISTERS)
        ARRAY_PUSH(arena, knob, (Changes){.limit = LIMIT_BOUNDS, .limit_value = 1});
    for (uint32_t eighths = 2, last_cap = 0; eighths <= 8; eighths++) {
        uint32_t warps = device->max_warps_per_sm * eighths / 8;
        uint32_t units = device->registers_per_sm / warps / device->register_unit; // for each warp
        uint32_t cap = units * device->register_unit / WARP_SIZE;
        if (cap >= facts->free_registers || 2 * cap < facts->free_registers || cap == last_cap)
            continue;
        last_cap = cap;
        ARRAY_PUSH(arena, knob, (Changes){.limit = LIMIT_BOUNDS, .limit_value = warps});
        if (!has_bounds) // launch bounds would overrule the flag
            ARRAY_PUSH(arena, knob, (Changes){.limit = LIMIT_CAP, .limit_value = cap});
    }
}

// A kernel that does not read its grid's size can still take any grid, by drawing work from a
// counter; one try tells.
static void offer_grids(Arena *arena, const SpaceFacts *facts, Knob *knob)
{
    static const uint32_t half_waves[] = {2, 1, 8, 32, 128};
    const Capture *capture = facts->capture;
    size_t count = reads_special(facts->listing, PTX_SPECIAL_NCTAID_X) ? COUNT_OF(half_waves) : 1;
    for (size_t i = 0; i < count && capture->grid.x == dim3_volume(capture->grid); i++)
        ARRAY_PUSH(arena, knob, (Changes){.half_waves = half_waves[i]});
}

static void offer_block(Arena *arena, const SpaceFacts *facts, Dim3 block, Knob *knob)
{
    if (dim3_volume(block) <= facts->device->max_threads_per_block &&
        memcmp(&block, &facts->capture->block, sizeof block) != 0)
        ARRAY_PUSH(arena, knob, (Changes){.block = block});
}

static void offer_blocks(Arena *arena, const SpaceFacts *facts, Knob *knob)
{
    static const uint32_t sizes[] = {256, 128, 512, 1024, 64, 192, 384, 768, 96, SMALLEST_BLOCK};
    Dim3 now = facts->capture->block;
    if (facts->listing->kernel->required_threads.x)
        return;
    bool has_rows = now.y > 1 || (facts->capture->grid.y > 1 &&
                                  reads_special(facts->listing, PTX_SPECIAL_TID_Y));
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint32_t plane = sizes[i] / now.z;
        if (!has_rows && plane)
            offer_block(arena, facts, (Dim3){plane, 1, now.z}, knob);
        if (!has_rows || sizes[i] == SMALLEST_BLOCK || (sizes[i] & (sizes[i] - 1)))
            continue;
        // A kernel whose x is not its fastest index wants short rows.
        for (uint32_t x = 1; x <= plane; x *= x < NARROWEST_ROW / 2 ? 4 : 2)
            offer_block(arena, facts, (Dim3){x, plane / x, now.z}, knob);
    }
}

static void offer_folding(Arena *arena, const SpaceFacts *facts, Knob *knob)
{
    if (facts->free_registers &&
        space_constants(arena, facts->capture, facts->listing->kernel).count)
        ARRAY_PUSH(arena, knob, (Changes){.fold = true});
}

static void offer_l1_modes(Arena *arena, const SpaceFacts *facts, Knob *knob)
{
    if (facts->free_registers)
        ARRAY_PUSH(arena, knob, (Changes){.bypass_l1 = true});
}

// With no shared memory, the driver already gives all the room to the cache.
static void offer_carveouts(Arena *arena, const SpaceFacts *facts, Knob *knob)
{
    for (uint32_t percent = 25; percent <= 100; percent *= 2)
        if (facts->resources.shared_bytes || facts->capture->dynamic_shared)
            ARRAY_PUSH(arena, knob, (Changes){.has_carveout = true, .carveout = percent});
}

static void offer_vectorising(Arena *arena, const SpaceFacts *facts, Knob *knob)
{
    if (facts->has_sources && facts->free_registers)
        ARRAY_PUSH(arena, knob,
                   (Changes){.flags = one_string(arena, "--extra-device-vectorization")});
}

static void offer_fast_math(Arena *arena, const SpaceFacts *facts, Knob *knob)
{
    if (facts->has_sources && facts->free_registers && facts->unsafe)
        ARRAY_PUSH(arena, knob, (Changes){.flags = one_string(arena, "--use_fast_math")});
}

static Knob *add_knob(Arena *arena, Space *space)
{
    Knob *knob = ARRAY_PUSH(arena, &space->knobs, (Knob){0});
    ARRAY_PUSH(arena, knob, (Changes){0});
    return knob;
}

Space space_make(Arena *arena, const SpaceFacts *facts)
{
    // In the order they are turned: those that often gain most come first.
    static void (*const offers[])(Arena *, const SpaceFacts *, Knob *) = {
        offer_registers, offer_grids,     offer_blocks,      offer_folding,
        offer_l1_modes,  offer_carveouts, offer_vectorising, offer_fast_math};
    _Static_assert(COUNT_OF(offers) + SPACE_MOST_MACROS <= SEARCH_MOST_KNOBS,
                   "a variant holds them");
    Space space = {0};
    ARRAY_EACH (macro, &facts->macros) {
        Knob *knob = add_knob(arena, &space);
        ARRAY_EACH (value, &macro->values)
            ARRAY_PUSH(
                arena, knob,
                (Changes){one_string(arena, arena_format(arena, "-D%s=%s", macro->name, *value))});
    }
    for (size_t i = 0; i < COUNT_OF(offers); i++) {
        Knob *knob = add_knob(arena, &space);
        offers[i](arena, facts, knob);
        space.knobs.count -= knob->count == 1;
    }
    return space;
}

Changes space_changes(Arena *arena, const Space *space, const Variant *variant)
{
    Changes all = {0};
    for (size_t i = 0; i < space->knobs.count; i++) {
        const Changes *one = &space->knobs.items[i].items[variant->choices[i]];
        ARRAY_EACH (macro, &one->macros)
            ARRAY_PUSH(arena, &all.macros, *macro);
        ARRAY_EACH (flag, &one->flags)
            ARRAY_PUSH(arena, &all.flags, *flag);
        if (one->block.x)
            all.block = one->block;
        all.half_waves |= one->half_waves;
        all.limit |= one->limit;
        all.limit_value |= one->limit_value;
        all.fold |= one->fold;
        all.bypass_l1 |= one->bypass_l1;
        all.has_carveout |= one->has_carveout;
        all.carveout |= one->carveout;
    }
    return all;
}

static uint32_t cover(uint32_t blocks, uint32_t threads, uint32_t new_threads)
{
    return MIN(divide_up((uint64_t)blocks * threads, new_threads), UINT32_MAX);
}

static uint32_t blocks_in_warps(const Device *device, uint32_t warps, Dim3 block)
{
    uint32_t blocks = warps / divide_up(dim3_volume(block), WARP_SIZE);
    return MIN(MAX(blocks, 1), device->max_blocks_per_sm);
}

LaunchShape space_shape(const Device *device, const Capture *capture, const Changes *changes)
{
    Dim3 grid = capture->grid, old = capture->block,
         block = changes->block.x ? changes->block : old;
    LaunchShape shape = {{cover(grid.x, old.x, block.x), cover(grid.y, old.y, block.y),
                          cover(grid.z, old.z, block.z)},
                         block,
                         capture->dynamic_shared};
    if (shape.dynamic_shared % dim3_volume(old) == 0)
        shape.dynamic_shared = shape.dynamic_shared / dim3_volume(old) * dim3_volume(block);
    if (changes->half_waves)
        shape.grid.x = divide_up((uint64_t)changes->half_waves * device->sm_count *
                                     blocks_in_warps(device, device->max_warps_per_sm, block),
                                 2);
    return shape;
}

uint32_t space_least_blocks(const Device *device, const Changes *changes, Dim3 block)
{
    return blocks_in_warps(device, changes->limit_value, block);
}

RepairArguments space_constants(Arena *arena, const Capture *capture, const PtxFunction *kernel)
{
    RepairArguments constants = {0};
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        const PtxVariable *parameter = kernel->parameters.items[i];
        RepairArgument argument = {i, parameter->size};
        if (parameter->is_array || parameter->is_pointer ||
            parameter->size > sizeof argument.bits ||
            ptx_types[parameter->type].kind == PTX_KIND_FLOAT)
            continue;
        memcpy(&argument.bits, capture->parameters.items + parameter->offset, parameter->size);
        // A word that large, or a null, may be a pointer or a handle.
        bool is_number = parameter->size < sizeof argument.bits ||
                         (argument.bits && argument.bits <= UINT32_MAX);
        ARRAY_EACH (texture, &capture->textures)
            is_number &= texture->offset != parameter->offset;
        if (is_number)
            ARRAY_PUSH(arena, &constants, argument);
    }
    return constants;
}
