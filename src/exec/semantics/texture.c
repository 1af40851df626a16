// The meanings of texture and surface instructions: their operands, handles and accesses. sampler.c
// does the arithmetic. Lanes may hold different handles, so each handle's lanes are served in turn.
#include "exec/semantics/meaning.h"
#include "exec/semantics/sampler.h"

#include <inttypes.h>

// Where each thing is among the sources; 0 if it is absent, since the handle comes first.
typedef struct TextureOperands {
    unsigned dimensions;
    unsigned layer, coordinates, level, across, down, offsets, values;
} TextureOperands;

typedef bool HandleService(SemanticCall *call, const Texture *texture, LaneMask lanes);

static bool serve_each_handle(SemanticCall *call, HandleService *service)
{
    const uint64_t *handles = call->sources[0];
    for (LaneMask pending = call->mask; pending;) {
        unsigned first = __builtin_ctz(pending);
        const Texture *texture = memory_handle(semantic_memory(call), handles[first]);
        if (!texture)
            return semantic_fail(call, first, EXEC_OUT_OF_BOUNDS,
                                 "0x%" PRIx64 " is not a texture or surface object",
                                 handles[first]);
        LaneMask lanes = 0;
        EACH_ACTIVE_LANE (lane, pending)
            lanes |= (LaneMask)(handles[lane] == handles[first]) << lane;
        if (!service(call, texture, lanes))
            return false;
        pending &= ~lanes;
    }
    return true;
}

// Sets the parts of a sample that differ between lanes.
static void read_sample(LANE_PARAMETERS, const Texture *texture, TextureSample *sample)
{
    const TextureOperands *layout = form->detail;
    float across[3], down[3];
    for (unsigned axis = 0; axis < layout->dimensions; axis++) {
        uint32_t coordinate = sources[layout->coordinates + axis][lane];
        uint32_t offset = layout->offsets ? sources[layout->offsets + axis][lane] : 0;
        sample->coordinates[axis] = sample->by_index ? 0 : float_of(coordinate);
        sample->offsets[axis] = (int32_t)(offset + (sample->by_index ? coordinate : 0));
        across[axis] = layout->across ? float_of(sources[layout->across + axis][lane]) : 0;
        down[axis] = layout->down ? float_of(sources[layout->down + axis][lane]) : 0;
    }
    if (layout->layer)
        sample->layer = sources[layout->layer][lane];
    if (layout->level)
        sample->level = sample->by_index ? (float)(int32_t)sources[layout->level][lane]
                                         : float_of(sources[layout->level][lane]);
    if (layout->across)
        sample->level = sampler_level(texture, layout->dimensions, across, down);
}

// Checks and counts the lanes' reads of one tap, and points them at the bytes that are read.
static bool read_taps(SemanticCall *call, const Texture *texture, LaneMask lanes, unsigned index,
                      TexelTap taps[WARP_SIZE][SAMPLER_MOST_TAPS])
{
    LaneRow addresses = {0};
    void *pointers[WARP_SIZE];
    LaneMask inside = 0;
    EACH_ACTIVE_LANE (lane, lanes) {
        addresses[lane] = (uintptr_t)taps[lane][index].texel;
        inside |= (LaneMask)(addresses[lane] != 0) << lane;
    }
    if (inside && !semantic_access(call, PTX_GLOBAL, ACCESS_TEXTURE, texture_texel_size(texture),
                                   addresses, inside, pointers))
        return false;
    EACH_ACTIVE_LANE (lane, inside)
        taps[lane][index].texel = pointers[lane];
    return true;
}

// tld4 gives one channel of each of the four corners, anticlockwise from the lower left.
static void gather(const MeaningForm *form, const Texture *texture, const TexelTap *taps,
                   uint32_t values[4])
{
    static const unsigned corners[] = {2, 3, 1, 0};
    unsigned channel = form->has[PTX_MOD_G] + 2 * form->has[PTX_MOD_B] + 3 * form->has[PTX_MOD_A];
    for (unsigned i = 0; i < 4; i++) {
        uint32_t channels[4];
        sampler_blend(texture, &taps[corners[i]], 1, channels);
        values[i] = channels[channel % 4];
    }
}

static void write_channels(SemanticCall *call, unsigned lane, uint32_t values[4])
{
    const MeaningForm *form = call->form;
    const Element *type = &form->types[0];
    unsigned count = type->parts == 2 ? 2 : 4;
    for (unsigned i = 0; i < 4 && type->bits == 16; i++)
        values[i] = half_from_float(float_of(values[i]));
    for (unsigned i = 0; i < count; i++)
        call->results[i][lane] = count == 4 ? values[i] : values[2 * i + 1] << 16 | values[2 * i];
    if (form->result_count > count)
        call->results[count][lane] = true; // the texels are resident
}

static bool sample_lanes(SemanticCall *call, const Texture *texture, LaneMask lanes)
{
    const MeaningForm *form = call->form;
    TexelTap taps[WARP_SIZE][SAMPLER_MOST_TAPS];
    const TextureOperands *layout = form->detail;
    TextureSample sample = {layout->dimensions, form->has[PTX_MOD_CUBE] || form->has[PTX_MOD_ACUBE],
                            form->opcode == PTX_OP_TLD4, !form->types[1].format};
    unsigned count = 0;
    EACH_ACTIVE_LANE (lane, lanes) {
        read_sample(form, call->sources, lane, texture, &sample);
        count = sampler_taps(texture, &sample, taps[lane]);
    }
    for (unsigned i = 0; i < count; i++)
        if (!read_taps(call, texture, lanes, i, taps))
            return false;
    EACH_ACTIVE_LANE (lane, lanes) {
        uint32_t values[4];
        if (form->opcode == PTX_OP_TLD4)
            gather(form, texture, taps[lane], values);
        else
            sampler_blend(texture, taps[lane], count, values);
        write_channels(call, lane, values);
    }
    return true;
}

static unsigned surface_width(const SemanticCall *call)
{
    const MeaningForm *form = call->form;
    return form->types[0].bits / 8 * call->instruction->vector;
}

// A surface's x counts bytes. Gives 0 for a position outside it, unless that is clamped.
static uint64_t surface_address(const SemanticCall *call, const Texture *surface, unsigned lane)
{
    const MeaningForm *form = call->form;
    const TextureOperands *layout = form->detail;
    const TextureLevel *level = &surface->levels[0];
    int64_t width = surface_width(call), position[3] = {0};
    int64_t row = (int64_t)(level->width * texture_texel_size(surface));
    const int64_t last[] = {(row / width - 1) * width, level->height - 1, level->depth - 1};
    const size_t pitches[] = {1, level->row_pitch, level->slice_pitch};
    for (unsigned axis = 0; axis < layout->dimensions; axis++)
        position[axis] = (int32_t)call->sources[layout->coordinates + axis][lane];
    if (layout->layer)
        position[2] = (uint32_t)call->sources[layout->layer][lane];
    uint64_t address = (uintptr_t)level->texels;
    for (unsigned axis = 0; axis < 3; axis++) {
        int64_t clamped = MIN(MAX(position[axis], 0), last[axis]);
        if (clamped < 0 || (clamped != position[axis] && !form->has[PTX_MOD_CLAMP]))
            return 0;
        address += clamped * pitches[axis];
    }
    return address;
}

static void use_texel(SemanticCall *call, unsigned lane, char *texel)
{
    const MeaningForm *form = call->form;
    const LaneRow *values = call->sources + ((const TextureOperands *)form->detail)->values;
    unsigned size = form->types[0].bits / 8;
    for (unsigned i = 0; i < call->instruction->vector; i++, texel += size) {
        if (form->opcode == PTX_OP_SULD)
            memcpy(&call->results[i][lane], texel, size);
        else if (form->opcode == PTX_OP_SUST)
            memcpy(texel, &values[i][lane], size);
        else
            semantic_update(form, texel, values[i][lane], 0, true);
    }
}

static bool use_surface_lanes(SemanticCall *call, const Texture *surface, LaneMask lanes)
{
    const MeaningForm *form = call->form;
    LaneRow addresses = {0};
    void *pointers[WARP_SIZE];
    LaneMask inside = 0;
    EACH_ACTIVE_LANE (lane, lanes) {
        addresses[lane] = surface_address(call, surface, lane);
        if (!addresses[lane] && form->has[PTX_MOD_TRAP])
            return semantic_fail(call, lane, EXEC_OUT_OF_BOUNDS,
                                 "an access is outside a surface of %u x %u x %u texels",
                                 surface->levels[0].width, surface->levels[0].height,
                                 surface->levels[0].depth);
        inside |= (LaneMask)(addresses[lane] != 0) << lane;
        for (unsigned i = 0; i < form->result_count; i++)
            call->results[i][lane] = 0;
    }
    AccessKind kind = form->opcode == PTX_OP_SULD ? ACCESS_SURFACE_LOAD : ACCESS_SURFACE_STORE;
    if (inside &&
        !semantic_access(call, PTX_GLOBAL, kind, surface_width(call), addresses, inside, pointers))
        return false;
    EACH_ACTIVE_LANE (lane, inside)
        use_texel(call, lane, pointers[lane]);
    return true;
}

static bool query_lanes(SemanticCall *call, const Texture *texture, LaneMask lanes)
{
    const MeaningForm *form = call->form;
    EACH_ACTIVE_LANE (lane, lanes) {
        uint32_t index = form->source_count == 2 ? call->sources[1][lane] : 0;
        const TextureLevel *level = &texture->levels[MIN(index, texture->level_count - 1)];
        call->results[0][lane] = form->has[PTX_MOD_WIDTH]               ? level->width
                                 : form->has[PTX_MOD_HEIGHT]            ? level->height
                                 : form->has[PTX_MOD_NUM_MIPMAP_LEVELS] ? texture->level_count
                                                                        : level->depth;
    }
    return true;
}

static bool sample(SemanticCall *call)
{
    return serve_each_handle(call, sample_lanes);
}

static bool use_surface(SemanticCall *call)
{
    return serve_each_handle(call, use_surface_lanes);
}

static bool query(SemanticCall *call)
{
    return serve_each_handle(call, query_lanes);
}

// Takes the next group of sources, which must have at least `least`.
static bool take_group(const PtxInstruction *instruction, unsigned *next, unsigned least,
                       unsigned *start)
{
    const PtxOperand *sources = instruction->operands + instruction->result_count;
    unsigned count = instruction->operand_count - instruction->result_count;
    *start = *next;
    while (*next < count && sources[*next].group == sources[*start].group)
        ++*next;
    return *next - *start >= least;
}

static bool prepare(Arena *arena, const PtxInstruction *instruction, MeaningForm *form)
{
    const bool *has = form->has;
    TextureOperands *layout = ARENA_NEW(arena, TextureOperands);
    form->detail = layout;
    layout->dimensions = has[PTX_MOD_1D] || has[PTX_MOD_A1D]   ? 1
                         : has[PTX_MOD_2D] || has[PTX_MOD_A2D] ? 2
                                                               : 3;
    layout->layer = has[PTX_MOD_A1D] || has[PTX_MOD_A2D] || has[PTX_MOD_ACUBE];
    unsigned next = 1, size = layout->dimensions, vector = instruction->vector;
    if (!form->source_count ||
        !take_group(instruction, &next, layout->layer + size, &layout->coordinates))
        return false;
    layout->coordinates += layout->layer;
    if (form->opcode != PTX_OP_TEX && form->opcode != PTX_OP_TLD4) {
        bool loads = form->opcode == PTX_OP_SULD;
        return form->result_count == (loads ? vector : 0) && form->types[0].bits * vector <= 128 &&
               (loads || take_group(instruction, &next, vector, &layout->values));
    }
    if (has[PTX_MOD_LEVEL] && !take_group(instruction, &next, 1, &layout->level))
        return false;
    if (has[PTX_MOD_GRAD] && !(take_group(instruction, &next, size, &layout->across) &&
                               take_group(instruction, &next, size, &layout->down)))
        return false;
    // What remains after an offset would be a depth comparison.
    if (next < form->source_count && !take_group(instruction, &next, size, &layout->offsets))
        return false;
    return next == form->source_count && form->result_count >= 4 / form->types[0].parts &&
           (form->opcode == PTX_OP_TEX || size > 1);
}

#define CHANNELS (WORDS | TYPE(F32) | TYPE(F16) | TYPE(F16X2))
#define RAW (TYPE(B8) | UNTYPED)

const Meaning semantic_textures[] = {
    {PTX_OP_TEX, CHANNELS, BETWEEN(2, 5), ANY_COUNT, sample, PTX_MOD_NONE, TYPE(S32) | TYPE(F32),
     prepare},
    {PTX_OP_TLD4, CHANNELS, BETWEEN(4, 5), ANY_COUNT, sample, PTX_MOD_NONE, TYPE(F32), prepare},
    {PTX_OP_SULD, RAW, ANY_COUNT, ANY_COUNT, use_surface, PTX_MOD_B, .prepare = prepare},
    {PTX_OP_SUST, RAW, ANY_COUNT, ANY_COUNT, use_surface, PTX_MOD_B, .prepare = prepare},
    {PTX_OP_SURED, TYPE(B32) | LONG_INTEGERS, ANY_COUNT, ANY_COUNT, use_surface, PTX_MOD_B,
     .prepare = prepare},
    {PTX_OP_TXQ, TYPE(B32), EXACTLY(1), BETWEEN(1, 2), query},
    {MEANING(SUQ, TYPE(B32), 1, query)},
    {0},
};
