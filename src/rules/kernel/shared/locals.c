// Tells a frame's arrays apart by following their addresses along the graph of values, and prices
// their accesses in other kinds of memory.
#include "rules/kernel/shared/locals.h"

#include "ptx/worklist.h"

// A set of arrays is a mask. The last stands for those past it, and for addresses that were lost.
enum { MOST_ARRAYS = 64, OTHER_ARRAYS = MOST_ARRAYS - 1 };

typedef struct ArrayStart {
    const PtxVariable *frame;
    uint64_t offset;
} ArrayStart;

typedef struct Frames {
    const Code *code;
    ArrayStart starts[MOST_ARRAYS];
    unsigned count;
    uint64_t *points_to; // by value
    uint64_t passed;
} Frames;

// The frame whose own address a step computes, or null.
static const PtxVariable *frame_at(const Code *code, const CodeStep *step)
{
    if (step && step->instruction->opcode == PTX_OP_CVTA)
        step = code_operand_source(code, step, 1);
    const PtxOperand *from =
        step && step->instruction->opcode == PTX_OP_MOV ? &step->instruction->operands[1] : NULL;
    return from && from->kind == PTX_VARIABLE && from->variable->space == PTX_LOCAL ? from->variable
                                                                                    : NULL;
}

// The array whose first byte a step finds, as a mask; or 0.
static uint64_t array_started_by(Frames *frames, const CodeStep *step)
{
    const Code *code = frames->code;
    ArrayStart start = {frame_at(code, step)};
    if (step->instruction->opcode == PTX_OP_ADD &&
        ptx_literal(code->values, step->index, 2, &start.offset))
        start.frame = frame_at(code, code_operand_source(code, step, 1));
    if (!start.frame)
        return 0;
    unsigned number = 0;
    while (number < frames->count && (frames->starts[number].frame != start.frame ||
                                      frames->starts[number].offset != start.offset))
        number++;
    if (number == frames->count && number < OTHER_ARRAYS)
        frames->starts[frames->count++] = start;
    return UINT64_C(1) << number;
}

static void follow_addresses(Arena *arena, Frames *frames)
{
    const PtxValues *values = frames->code->values;
    PtxWorklist work = ptx_worklist(arena, 0, values->step_count);
    ptx_worklist_add_range(&work, 0, values->step_count);
    for (uint32_t step; ptx_worklist_take(&work, &step);) {
        const PtxInstruction *instruction = ptx_step_instruction(values, step);
        if (instruction &&
            (ptx_uses_memory(instruction) || ptx_class(instruction) == PTX_CLASS_COMPARE))
            continue;
        uint64_t arrays =
            instruction ? array_started_by(frames, &frames->code->steps.items[step]) : 0;
        if (!arrays)
            PTX_EACH (read, ptx_reads(values, step))
                arrays |= frames->points_to[*read];
        if (instruction && instruction->opcode == PTX_OP_ST)
            frames->passed |= arrays;
        PTX_EACH (written, ptx_writes(values, step)) {
            if (arrays & ~frames->points_to[*written])
                ptx_worklist_add(&work, ptx_readers(values, *written));
            frames->points_to[*written] |= arrays;
        }
    }
}

// An array reaches to the next in its frame.
static uint32_t bytes_of(const Sketch *sketch, const Frames *frames, uint64_t arrays)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < frames->count; i++) {
        const ArrayStart *start = &frames->starts[i];
        uint64_t end = start->frame->size;
        for (const ArrayStart *next = frames->starts; next < frames->starts + frames->count; next++)
            if (next->frame == start->frame && next->offset > start->offset)
                end = MIN(end, next->offset);
        bytes += arrays >> i & 1 && end > start->offset ? end - start->offset : 0;
    }
    return arrays >> OTHER_ARRAYS ? MAX(sketch->kernel->resources.local_bytes, bytes) : bytes;
}

double local_requests(const SketchSite *site)
{
    return site->cost->counters.local_load_requests + site->cost->counters.local_store_requests;
}

static double local_sectors(const SketchSite *site)
{
    return site->cost->counters.local_load_sectors + site->cost->counters.local_store_sectors;
}

static uint64_t arrays_reached(const Frames *frames, const SketchSite *site)
{
    if (local_requests(site) <= 0)
        return 0;
    uint32_t base = ptx_base(frames->code->values, site->step->index);
    return (base == PTX_NO_VALUE ? 0 : frames->points_to[base]) ?: UINT64_C(1) << OTHER_ARRAYS;
}

// The math library reduces a huge angle in an array of its own, which it fills from a table.
static bool is_the_librarys(const Sketch *sketch, const SketchSite *site)
{
    const SketchSite *before = site;
    while (before > sketch->sites.items && before[-1].step->flow == site->step->flow &&
           before[-1].step->block == site->step->block)
        if ((--before)->recorded->bytes && ptx_is_library_table(before->step->address))
            return site->recorded->kind == ACCESS_STORE;
    return false;
}

static int busiest_first(const void *first, const void *second)
{
    const LocalArray *a = first, *b = second;
    if (a->sectors != b->sectors)
        return a->sectors > b->sectors ? -1 : 1;
    return ptx_index_compare(a->accesses.items, b->accesses.items);
}

LocalArrays locals_find(const Sketch *sketch)
{
    LocalArrays found = {0};
    // Stores alone are the arguments of a call such as printf.
    if (!sketch->code || sketch->workload.cost.counters.local_load_requests <= 0)
        return found;
    Frames frames = {sketch->code, .points_to = ARENA_ARRAY(sketch->arena, uint64_t,
                                                            sketch->code->values->value_count)};
    follow_addresses(sketch->arena, &frames);
    uint64_t joined[MOST_ARRAYS] = {0};
    ARRAY_EACH (site, &sketch->sites) {
        uint64_t arrays = arrays_reached(&frames, site), all = arrays;
        for (; arrays; arrays &= arrays - 1)
            all |= joined[__builtin_ctzll(arrays)];
        for (arrays = all; arrays; arrays &= arrays - 1)
            joined[__builtin_ctzll(arrays)] = all;
    }
    for (int first = 0; first < MOST_ARRAYS; first++) {
        if (!joined[first] || __builtin_ctzll(joined[first]) != first)
            continue;
        LocalArray array = {bytes_of(sketch, &frames, joined[first]),
                            .is_passed = frames.passed & joined[first]};
        bool is_users = true;
        ARRAY_EACH (site, &sketch->sites) {
            if (!(arrays_reached(&frames, site) & joined[first]))
                continue;
            ARRAY_PUSH(sketch->arena, &array.accesses, (uint32_t)(site - sketch->sites.items));
            array.sectors += local_sectors(site);
            is_users &= !(site->step->in_library && is_the_librarys(sketch, site));
        }
        if (is_users && local_bytes_moved(sketch, &array, ACCESS_LOAD) > 0)
            ARRAY_PUSH(sketch->arena, &found, array);
    }
    ARRAY_SORT(&found, busiest_first);
    return found;
}

double local_bytes_moved(const Sketch *sketch, const LocalArray *array, AccessKind kind)
{
    double bytes = 0;
    ARRAY_EACH (place, &array->accesses) {
        const ProfileSite *site = sketch->sites.items[*place].recorded;
        bytes += site->kind == kind ? (double)site->executed.enabled_warps * site->bytes : 0;
    }
    return bytes / workload_warps(&sketch->group->workload);
}

void local_move(Sketch *sketch, SketchSite *site, MachinePipe pipe, double instructions,
                double passes)
{
    double requests = local_requests(site);
    Cost better = {0};
    cost_add_instructions(&better, pipe, requests * instructions);
    Counters *counters = &better.counters;
    switch (pipe) {
    case PIPE_SHARED:
        counters->shared_load_instructions = requests * instructions;
        counters->shared_wavefronts = counters->shared_wavefronts_ideal = requests * passes;
        break;
    case PIPE_CONSTANT:
        counters->constant_requests = requests * instructions;
        counters->constant_passes = requests * passes;
        break;
    default: break;
    }
    if (passes > 0)
        better.machine.waits[pipe] = site->cost->machine.waits[PIPE_LOCAL];
    site->blame = local_sectors(site);
    sketch_replace(sketch, site, &better);
}

void local_release(Sketch *sketch, const LocalArray *array)
{
    uint32_t *frame = &sketch->workload.resources.local_bytes;
    *frame -= MIN(*frame, array->bytes);
}

static uint32_t registers_with(const Sketch *sketch, const LocalArray *array)
{
    double used = MIN(array->bytes, local_bytes_moved(sketch, array, ACCESS_STORE));
    return sketch->workload.resources.registers + (uint32_t)(used / WORD_BYTES);
}

// A kernel that has all the registers already spills a few more, which no index scatters.
static uint32_t most_registers(const Sketch *sketch)
{
    const Device *device = sketch->device;
    uint64_t threads = divide_up(dim3_volume(sketch->workload.block), WARP_SIZE) * WARP_SIZE;
    return MIN(sketch->workload.resources.register_cap ?: device->max_registers_per_thread,
               device->max_registers_per_block / threads);
}

bool local_fits_registers(const Sketch *sketch, const LocalArray *array)
{
    enum { ALWAYS_FITS = 64 /* bytes */ };
    return array->bytes <= ALWAYS_FITS || registers_with(sketch, array) <= most_registers(sketch);
}

void local_to_registers(Sketch *sketch, const LocalArray *array)
{
    sketch->workload.resources.registers =
        MIN(registers_with(sketch, array), most_registers(sketch));
    ARRAY_EACH (place, &array->accesses)
        local_move(sketch, &sketch->sites.items[*place], PIPE_INTEGER, 0, 0);
    local_release(sketch, array);
}

bool local_spills_for_calls(const Sketch *sketch)
{
    const double least_spare = 0.3;
    return sketch->group->workload.cost.machine.calls > 0 &&
           sketch->kernel->resources.registers < (1 - least_spare) * most_registers(sketch);
}
