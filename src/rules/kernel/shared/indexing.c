// Follows an address back to the loads that it is computed from.
#include "rules/kernel/shared/indexing.h"

#include "device/geometry.h"
#include "ptx/worklist.h"

// By listing index: whether a step goes into the address, as far back as the nearest loads.
static const bool *address_slice(const Sketch *sketch, const SketchSite *site)
{
    PtxIndices wanted = {0};
    code_add_base(sketch->arena, sketch->code, site->step, &wanted);
    return code_slice(sketch->arena, sketch->code, &wanted);
}

// Whether a load's address comes from an earlier load of the same buffer.
static bool leads_to_itself(const Sketch *sketch, const SketchSite *load)
{
    const bool *feeds = address_slice(sketch, load);
    ARRAY_EACH (earlier, &sketch->sites)
        if (feeds[earlier->step->index] && site_is_global_load(earlier) &&
            earlier->recorded->buffer == load->recorded->buffer)
            return true;
    return false;
}

static bool scrambles(const CodeStep *step)
{
    switch (step->instruction->opcode) {
    case PTX_OP_XOR:
    case PTX_OP_BREV: return true;
    case PTX_OP_AND:
    case PTX_OP_REM:
    case PTX_OP_SHR:
    case PTX_OP_BFE: return !(step->inputs->traits & PTX_FROM_COORDINATE);
    default: return false;
    }
}

IndexSource indexing_source(const Sketch *sketch, const SketchSite *site)
{
    enum { MOST_FOLLOWED = 8 }; // loads
    const bool *feeds = address_slice(sketch, site);
    bool is_calculated = false;
    size_t followed = 0;
    ARRAY_EACH (source, &sketch->sites) {
        const CodeStep *step = source->step;
        if (!feeds[step->index])
            continue;
        if (!ptx_uses_memory(step->instruction)) {
            is_calculated |= step->inputs->traits & PTX_FROM_GATHER &&
                             step->instruction->types[0] != PTX_PRED && scrambles(step);
            continue;
        }
        if (!(step->address->traits & PTX_FROM_THREAD))
            continue;
        if (followed++ < MOST_FOLLOWED && leads_to_itself(sketch, source))
            return INDEX_CHASED;
        const ProfileBuffer *buffer = sketch_buffer(sketch, source);
        bool is_position = site->step->address->traits & PTX_FROM_COORDINATE;
        is_calculated |= source->recorded->space != PTX_GLOBAL ||
                         source->recorded->kind != ACCESS_LOAD ||
                         (buffer && buffer->written && !is_position);
    }
    if (is_calculated)
        return INDEX_CALCULATED;
    return site->step->address->traits & PTX_FROM_COORDINATE ? INDEX_POSITION : INDEX_LISTED;
}

bool indexing_is_ordered(const SketchSite *site)
{
    const WarpSample *sample = site->geometry->worst;
    size_t pairs = 0, close = 0;
    for (int lane = 1; sample && lane < WARP_SIZE; lane++) {
        if ((sample->mask >> (lane - 1) & 3) != 3)
            continue;
        pairs++;
        close +=
            llabs((int64_t)(sample->addresses[lane] - sample->addresses[lane - 1])) <= LINE_BYTES;
    }
    return 4 * close > 3 * pairs;
}
