// Assigns slots to registers, by linear scan. Transient registers draw on slots of their own, which
// handlers can then write in every lane, with no merging.
#include "exec/decode/slots.h"

#include "support/bits.h"

typedef struct LiveInterval {
    uint32_t first, last; // positions, from 1; an instruction reads at one and writes at the next
    uint32_t stretch;     // of code between two places where lanes can wait
    uint32_t number;      // in its pool
    struct LiveInterval *next_starting, *next_ending;
} LiveInterval;

typedef struct SlotPool {
    PtxIndices free;
    uint32_t count;
    Slot start;
} SlotPool;

typedef struct SlotScan {
    Draft *draft;
    LiveInterval *intervals;
    uint32_t position, stretch;
} SlotScan;

Slot slots_add(Decoder *decoder, bool is_wide)
{
    Slot slot = decoder->kernel->warp_size;
    decoder->kernel->warp_size += is_wide ? WIDE_SLOT : NARROW_SLOT;
    return slot;
}

Slot slots_add_cells(Decoder *decoder, unsigned count)
{
    if (decoder->next_cell + count * sizeof(uint64_t) > decoder->cells_end) {
        decoder->next_cell = slots_add(decoder, false);
        ARRAY_PUSH(decoder->arena, &decoder->kernel->cell_slots, decoder->next_cell);
        decoder->cells_end = decoder->next_cell + NARROW_SLOT;
    }
    Slot first = decoder->next_cell;
    decoder->next_cell += count * sizeof(uint64_t);
    return first;
}

static void touch(SlotScan *scan, const PtxInstruction *user, uint32_t index, uint32_t position,
                  bool defines)
{
    LiveInterval *interval = &scan->intervals[index];
    bool *is_transient = &scan->draft->registers[index].is_transient;
    if (!interval->first) {
        *interval = (LiveInterval){position, position, scan->stretch};
        *is_transient = defines;
    }
    scan->draft->registers[index].last_user = user;
    interval->last = MAX(interval->last, position);
    *is_transient &= interval->stretch == scan->stretch;
}

static void scan_instruction(SlotScan *scan, const PtxInstruction *instruction)
{
    uint32_t reading = ++scan->position, writing = ++scan->position;
    bool waits = instruction_may_wait(instruction);
    scan->stretch += waits;
    // With several results, one must not overwrite a source that the next still needs.
    if (instruction->result_count > 1)
        reading = writing;
    if (instruction->guard)
        touch(scan, instruction, instruction->guard->index, reading, false);
    for (unsigned i = instruction->operand_count; i--;) {
        bool is_result = i < instruction->result_count;
        if (instruction->operands[i].kind == PTX_REGISTER)
            touch(scan, instruction, instruction->operands[i].index, is_result ? writing : reading,
                  is_result && !instruction->guard && !waits);
    }
    scan->stretch += waits;
}

static void scan_function(Arena *scratch, SlotScan *scan)
{
    const PtxFlow *flow = scan->draft->flow;
    const PtxIndices *live = ptx_live_registers(scratch, flow);
    ARRAY_EACH (index, &flow->order) {
        const PtxBlock *block = &flow->blocks.items[*index];
        scan->stretch++;
        ARRAY_EACH (entering, &live[*index])
            touch(scan, NULL, *entering, scan->position + 1, false);
        for (uint32_t i = block->first; i < block->end; i++)
            scan_instruction(scan, &scan->draft->body.instructions.items[scan->draft->order[i]]);
        scan->stretch++;
        ARRAY_EACH (successor, &block->successors)
            ARRAY_EACH (leaving, &live[*successor])
                touch(scan, NULL, *leaving, scan->position, false);
    }
}

static SlotPool *pool_of(SlotPool pools[4], const SlotScan *scan, const LiveInterval *interval)
{
    uint32_t index = (uint32_t)(interval - scan->intervals);
    return &pools[2 * register_is_wide(scan->draft, index) +
                  scan->draft->registers[index].is_transient];
}

static void number_intervals(Arena *scratch, SlotScan *scan, SlotPool pools[4])
{
    LiveInterval **starting = ARENA_ARRAY(scratch, LiveInterval *, scan->position + 1);
    LiveInterval **ending = ARENA_ARRAY(scratch, LiveInterval *, scan->position + 1);
    for (size_t i = 0; i < scan->draft->body.registers.count; i++) {
        LiveInterval *interval = &scan->intervals[i];
        if (!interval->first || scan->draft->registers[i].is_invariant)
            continue;
        interval->next_starting = starting[interval->first];
        interval->next_ending = ending[interval->last];
        starting[interval->first] = ending[interval->last] = interval;
    }
    for (uint32_t position = 1; position <= scan->position; position++) {
        for (LiveInterval *interval = starting[position]; interval;
             interval = interval->next_starting) {
            SlotPool *pool = pool_of(pools, scan, interval);
            interval->number =
                pool->free.count ? pool->free.items[--pool->free.count] : pool->count++;
        }
        for (LiveInterval *interval = ending[position]; interval; interval = interval->next_ending)
            ARRAY_PUSH(scratch, &pool_of(pools, scan, interval)->free, interval->number);
    }
}

void slots_assign(Decoder *decoder, Draft *draft)
{
    Arena scratch = {0};
    Function *function = draft->function;
    SlotScan scan = {draft, ARENA_ARRAY(&scratch, LiveInterval, draft->body.registers.count)};
    SlotPool pools[4] = {0}; // narrow then wide, each lasting then transient
    scan_function(&scratch, &scan);
    number_intervals(&scratch, &scan, pools);

    function->narrow_start = function->frame = slots_add(decoder, false);
    for (unsigned i = 0; i < COUNT_OF(pools); i++) {
        pools[i].start = decoder->kernel->warp_size;
        decoder->kernel->warp_size += pools[i].count * (i < 2 ? NARROW_SLOT : WIDE_SLOT);
    }
    function->wide_start = pools[2].start;
    function->end = decoder->kernel->warp_size;
    if (function->is_reentered)
        function->frame_size += (function->end - function->narrow_start) / WARP_SIZE;

    for (uint32_t i = 0; i < draft->body.registers.count; i++)
        if (!draft->registers[i].is_invariant)
            draft->registers[i].slot =
                pool_of(pools, &scan, &scan.intervals[i])->start +
                scan.intervals[i].number * (register_is_wide(draft, i) ? WIDE_SLOT : NARROW_SLOT);
    arena_free(&scratch);
}
