// Reads from the sampled warps who shares each loaded value, and from the counts how often.
#include "rules/kernel/shared/operands.h"

#include "device/access.h"
#include "rules/kernel/shared/traffic.h"

enum { LEAST_LINE = 4 }; // threads that read one value at one step

static bool is_plain(const SketchSite *site, PtxOpcode opcode, PtxSpace space)
{
    const PtxInstruction *instruction = site->step->instruction;
    return site_accesses(site, space) && instruction->opcode == opcode &&
           !ptx_has(instruction, PTX_MOD_VOLATILE);
}

// Among the sampled warps, how many threads first read the same address as any one does.
static double readers_at_once(const SketchSite *site)
{
    const WarpSample *first = NULL;
    double warps = 0;
    ARRAY_EACH (sample, &site->recorded->samples) {
        if (sample->execution || !sample->mask)
            continue;
        first = first ? first : sample;
        warps += geometry_first_address(sample) == geometry_first_address(first);
    }
    return first ? warps * __builtin_popcount(first->mask) /
                       access_distinct(first->addresses, first->mask)
                 : 0;
}

// Whether a thread also reads what its neighbour at this stride reads here.
static bool slides(NeighbourIndex *index, uint64_t class, const SketchSite *site, Stride stride)
{
    uint64_t step = stride_size(stride);
    return stride.regular && step &&
           neighbours_within(index, class, site->recorded, step, step + 1);
}

static OperandUse use_of(NeighbourIndex *index, uint64_t class, const SketchSite *site)
{
    if (!(site->step->address->traits & PTX_FROM_THREAD))
        return OPERAND_BROADCAST;
    if (readers_at_once(site) >= LEAST_LINE)
        return OPERAND_LINE;
    if (slides(index, class, site, site->geometry->down))
        return OPERAND_COLUMN;
    return slides(index, class, site, site->geometry->across) ? OPERAND_ROW : OPERAND_OWN;
}

static ArrayTraffic *shared_traffic(Arena *arena, Map *arrays, const SketchSite *site)
{
    uintptr_t key = (uintptr_t)site->step->address->variable;
    void **slot = map_slot(arena, arrays, &key, sizeof key);
    return *slot = *slot ? *slot : ARENA_NEW(arena, ArrayTraffic);
}

const Operand *operands_survey(const Sketch *sketch)
{
    Arena *arena = sketch->arena;
    NeighbourIndex in_shared = {arena};
    Map arrays = {0};
    ARRAY_EACH (site, &sketch->sites) {
        const ProfileSite *recorded = site->recorded;
        if (!site_accesses(site, PTX_SHARED))
            continue;
        ArrayTraffic *traffic = shared_traffic(arena, &arrays, site);
        *(recorded->kind == ACCESS_LOAD ? &traffic->loaded : &traffic->stored) +=
            site_lane_bytes(site);
        if (recorded->kind == ACCESS_LOAD)
            neighbours_add(&in_shared, (uintptr_t)site->step->address->variable, recorded);
    }
    const ArrayTraffic *buffers = traffic_by_buffer(sketch);
    Operand *operands = ARENA_ARRAY(arena, Operand, sketch->sites.count + 1);
    ARRAY_EACH (site, &sketch->sites) {
        Operand *operand = &operands[site - sketch->sites.items];
        if (site->step->address->traits & PTX_FROM_GATHER)
            continue;
        if (is_plain(site, PTX_OP_LD, PTX_SHARED)) {
            const ArrayTraffic *traffic = shared_traffic(arena, &arrays, site);
            // An asynchronous copy is no store, so a tile that one fills counts as filled once.
            double given = traffic->stored > 0
                               ? traffic->stored
                               : sketch->group->workload.blocks *
                                     workload_request(&sketch->group->workload).shared_bytes;
            *operand = (Operand){use_of(&in_shared, (uintptr_t)site->step->address->variable, site),
                                 traffic->loaded / MAX(given, 1)};
        } else if (is_plain(site, PTX_OP_LD, PTX_GLOBAL)) {
            size_t place = sketch_buffer_place(sketch, site);
            *operand =
                (Operand){use_of(sketch->neighbours, place, site), traffic_uses(&buffers[place])};
        }
    }
    return operands;
}

ThreadOutputs operands_outputs(const Sketch *sketch)
{
    const ArrayTraffic *buffers = traffic_by_buffer(sketch);
    double threads = sketch_recorded_threads(sketch);
    ThreadOutputs outputs = {0};
    ARRAY_EACH (site, &sketch->sites) {
        const ProfileSite *access = site->recorded;
        if (!site_accesses(site, PTX_GLOBAL) || access->kind == ACCESS_LOAD)
            continue;
        const ArrayTraffic *buffer = &buffers[sketch_buffer_place(sketch, site)];
        double distinct = buffer->stored > buffer->touched ? buffer->touched / buffer->stored : 1;
        double lanes = (double)access->executed.enabled_lanes * distinct / threads;
        outputs.count += lanes * site->step->instruction->vector;
        outputs.bytes += lanes * access->bytes;
    }
    return outputs;
}
