// Strips a launch down to what any version of it must do. Each distinct byte is read once and
// written once, from where the caches now have it. Arithmetic counts if it makes data, not
// addresses, and for its active lanes alone.
#include "rules/outlook/necessary.h"

#include "device/geometry.h"

#include <math.h>

// What the launches do with one buffer, in bytes.
typedef struct BufferTraffic {
    double touched, touched_by_loads; // distinct sectors, by what came to them first
    double loaded, stored;            // what the lanes asked for, repeats and all
    double from_dram, to_dram;
} BufferTraffic;

static void add_traffic(BufferTraffic *traffic, const SketchSite *site)
{
    const Counters *counters = &site->cost->counters;
    traffic->touched += counters->footprint_bytes;
    traffic->touched_by_loads +=
        site->recorded->kind == ACCESS_STORE ? 0 : counters->footprint_bytes;
    double atomic_bytes =
        site->recorded->kind == ACCESS_ATOMIC
            ? (double)site->recorded->executed.enabled_lanes * site->recorded->bytes
            : 0;
    traffic->loaded +=
        atomic_bytes +
        (counters->global_load_sectors_ideal + counters->texture_sectors) * SECTOR_BYTES;
    traffic->stored += counters->global_store_sectors_ideal * SECTOR_BYTES;
    traffic->from_dram += counters->dram_read_bytes;
    traffic->to_dram += counters->dram_write_bytes;
}

// A sector may be touched for one field of it, so the lanes' bytes bound the distinct ones too.
// What L2 spares DRAM now, it would spare it then.
static void add_bytes(const Sketch *sketch, Counters *needed)
{
    size_t count = sketch->group->buffers.count + 1;
    BufferTraffic *buffers = ARENA_ARRAY(sketch->arena, BufferTraffic, count);
    ARRAY_EACH (site, &sketch->sites)
        add_traffic(&buffers[sketch_buffer_place(sketch, site)], site);
    for (const BufferTraffic *buffer = buffers; buffer < buffers + count; buffer++) {
        double read = fmin(buffer->touched_by_loads, buffer->loaded);
        double written = fmin(buffer->touched, buffer->stored);
        needed->l2_read_sectors += read / SECTOR_BYTES;
        needed->l2_write_sectors += written / SECTOR_BYTES;
        needed->dram_read_bytes +=
            fmax(read - fmax(buffer->touched_by_loads - buffer->from_dram, 0), 0);
        needed->dram_write_bytes += fmax(written - fmax(buffer->touched - buffer->to_dram, 0), 0);
    }
}

// Copies, conversions and the long way round an integer division can all be designed away.
static bool is_necessary(const CodeStep *step)
{
    const PtxInstruction *instruction = step->instruction;
    bool divides = instruction->opcode == PTX_OP_DIV || instruction->opcode == PTX_OP_REM;
    return step->makes_data && !step->makes_address && ptx_class(instruction) != PTX_CLASS_MOVE &&
           ptx_class(instruction) != PTX_CLASS_CONVERT &&
           !(divides && !ptx_is_float(instruction->types[0]));
}

// A repair may have changed the kernel's sums and not its sites, so those bound them.
static void add_arithmetic(const Sketch *sketch, MachineCounts *needed)
{
    const MachineCounts *whole = &sketch->workload.cost.machine;
    for (MachinePipe pipe = PIPE_FP32; pipe < PIPE_TENSOR; pipe++) {
        double threads = 0;
        ARRAY_EACH (site, &sketch->sites)
            if (is_necessary(site->step))
                threads += site->cost->machine.threads[pipe];
        needed->warps[pipe] =
            fmin(fmin(threads, whole->threads[pipe]) / WARP_SIZE, whole->warps[pipe]);
        needed->warp_instructions += needed->warps[pipe];
    }
    for (TensorType type = 0; type < TENSOR_TYPE_COUNT; type++)
        needed->tensor_flops[type] = whole->tensor_flops[type];
}

Workload necessary_work(const Sketch *sketch)
{
    const Workload *whole = &sketch->workload;
    Workload needed = {.launches = whole->launches, .blocks = whole->blocks, .block = whole->block};
    add_bytes(sketch, &needed.cost.counters);
    if (!sketch->kernel->is_debug)
        add_arithmetic(sketch, &needed.cost.machine);
    return needed;
}
