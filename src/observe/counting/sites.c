// Finds a kernel's sites, and reads from the PTX what the counting of each memory instruction
// depends on.
#include "observe/counting/sites.h"

#include "device/access.h"
#include "ptx/values.h"
#include "support/bits.h"

#include <assert.h>
#include <string.h>

// nvcc writes `atom` even when nothing reads the result; ptxas then makes it a reduction.
static bool result_is_used(const PtxValues *values, uint32_t index)
{
    const PtxInstruction *atomic = ptx_step_instruction(values, index);
    uint32_t old = atomic->result_count ? ptx_operand_value(values, index, 0) : PTX_NO_VALUE;
    return old != PTX_NO_VALUE && (ptx_has(atomic, PTX_MOD_CAS) || ptx_has(atomic, PTX_MOD_EXCH) ||
                                   ptx_readers(values, old).count);
}

// Whether an instruction from `first` up to `end` has an access's base as its first result.
static bool moves_address(const PtxValues *values, uint32_t access, uint32_t first, uint32_t end)
{
    uint32_t base = ptx_base(values, access);
    if (base == PTX_NO_VALUE)
        return false;
    PtxSpan writers = ptx_steps_within(ptx_writers(values, base), first, end);
    PTX_EACH (writer, writers)
        if (ptx_operand_value(values, *writer, 0) == base)
            return true;
    return false;
}

// A retry loop branches back over its swap within a few instructions, and keeps to one address;
// a loop that probes a table does not.
static bool is_retried(const PtxValues *values, uint32_t swap)
{
    enum { NEAR = 12 };
    const PtxPart *part = ptx_step_part(values, swap);
    size_t function_end = part->start + part->flow->function->instructions.count;
    for (uint32_t end = swap + 1; end < MIN(swap + NEAR, function_end); end++) {
        const PtxInstruction *branch = ptx_step_instruction(values, end);
        if (branch->opcode != PTX_OP_BRA)
            continue;
        uint32_t target = part->start + branch->operands[0].index;
        if (target <= swap)
            return !moves_address(values, swap, target, end);
    }
    return false;
}

// Whether a compare-and-swap swaps a value for itself, and so only reads.
static bool only_reads(const PtxInstruction *swap)
{
    const PtxOperand *operands = swap->operands;
    return swap->operand_count == 4 && operands[2].kind == operands[3].kind &&
           operands[2].value == operands[3].value &&
           (operands[2].kind == PTX_LITERAL || operands[2].index == operands[3].index);
}

static bool takes_lock(const PtxInstruction *atomic)
{
    return ptx_has(atomic, PTX_MOD_EXCH) && atomic->spaces[0] != PTX_SHARED &&
           atomic->operand_count == 3 && atomic->operands[2].kind == PTX_LITERAL &&
           atomic->operands[2].value;
}

// Whether a swap offers the old value or a rival to it, and not something that is made from both.
static bool offers_rival(const PtxValues *values, uint32_t swap)
{
    uint32_t offered = ptx_operand_value(values, swap, 3), step = ptx_definition(values, offered);
    if (offered == PTX_NO_VALUE || step == PTX_NO_STEP)
        return false;
    const PtxFlow *flow = ptx_step_part(values, swap)->flow;
    uint32_t loop = ptx_step_block(values, swap)->loop;
    PtxOpcode opcode = ptx_step_instruction(values, step)->opcode;
    return opcode == PTX_OP_MIN || opcode == PTX_OP_MAX || opcode == PTX_OP_SELP ||
           (ptx_step_part(values, step)->flow == flow &&
            ptx_step_block(values, step)->loop != loop &&
            !ptx_literal(values, swap, 3, &(uint64_t){0}));
}

// The load that a value comes from, through at most `copies` moves.
static uint32_t load_behind(const PtxValues *values, uint32_t value, int copies)
{
    if (value == PTX_NO_VALUE || copies < 0)
        return PTX_NO_STEP;
    PTX_EACH (writer, ptx_writers(values, value)) {
        const PtxInstruction *instruction = ptx_step_instruction(values, *writer);
        if (instruction && instruction->opcode == PTX_OP_LD && instruction->spaces[0] <= PTX_GLOBAL)
            return *writer;
        if (!instruction || instruction->opcode != PTX_OP_MOV)
            continue;
        uint32_t load = load_behind(values, ptx_operand_value(values, *writer, 1), copies - 1);
        if (load != PTX_NO_STEP)
            return load;
    }
    return PTX_NO_STEP;
}

static void describe_atomic(const PtxValues *values, Site *site)
{
    const PtxInstruction *atomic = ptx_step_instruction(values, site->index);
    site->returns = result_is_used(values, site->index);
    site->is_float = ptx_is_float(atomic->types[0]);
    bool swaps = (ptx_has(atomic, PTX_MOD_CAS) && !only_reads(atomic)) || takes_lock(atomic);
    site->swaps_in_loop = swaps && is_retried(values, site->index);
    site->settles =
        site->swaps_in_loop && ptx_has(atomic, PTX_MOD_CAS) && offers_rival(values, site->index);
    if (site->settles)
        site->guess = load_behind(values, ptx_operand_value(values, site->index, 2), 3);
}

// Other loads of parameters become operands.
static bool indexes_parameter(const PtxInstruction *instruction)
{
    return instruction->opcode == PTX_OP_LD && instruction->spaces[0] == PTX_PARAM &&
           ptx_address(instruction) && ptx_address(instruction)->kind == PTX_REGISTER;
}

Sites sites_find(Arena *arena, const PtxListing *listing, const MachineKernel *machine)
{
    Sites sites = {.tap_count = 1, .instruction_count = (uint32_t)listing->instructions.count};
    ARRAY_PUSH(arena, &sites.all, (Site){0});
    for (uint32_t index = 0; index < listing->instructions.count; index++) {
        const PtxInstruction *instruction = listing->instructions.items[index];
        if (!ptx_uses_memory(instruction) && !indexes_parameter(instruction))
            continue;
        PtxOpcode opcode = instruction->opcode;
        Site site = {
            .index = index,
            .first_tap = sites.tap_count,
            .guess = PTX_NO_STEP,
            .machine = machine->accesses[index],
            .skips_l1 = ptx_is_coherent(instruction),
            .one_request = opcode == PTX_OP_LD || opcode == PTX_OP_ST || opcode == PTX_OP_ATOM ||
                           opcode == PTX_OP_RED,
        };
        if (opcode == PTX_OP_ATOM || opcode == PTX_OP_RED)
            describe_atomic(ptx_values(listing), &site);
        assert(site.machine.piece_count <= MACHINE_MOST_PIECES);
        sites.tap_count += MAX(site.machine.piece_count, 1U);
        ARRAY_PUSH(arena, &sites.all, site);
    }
    sites.of = ARENA_ARRAY(arena, const Site *, listing->instructions.count);
    for (uint32_t index = 0; index < listing->instructions.count; index++)
        sites.of[index] = sites.all.items;
    sites.tap_of = ARENA_ARRAY(arena, uint32_t, listing->instructions.count);
    for (const Site *site = sites.all.items + 1; site < sites.all.items + sites.all.count; site++) {
        sites.of[site->index] = site;
        sites.tap_of[site->index] = site->first_tap;
    }
    return sites;
}

// Where a byte of a texture array lies. A sector holds 16 bytes of two rows, and a line two by two
// sectors. That shape is fixed at compile time, like those of device/geometry.h.
static uint64_t place_in_tiles(uint64_t offset, uint32_t pitch)
{
    uint64_t row = offset / pitch, x = offset % pitch;
    return row / 4 * 4 * round_up(pitch, 32) + x / 32 * LINE_BYTES +
           (row / 2 % 2 * 2 + x / 16 % 2) * SECTOR_BYTES + row % 2 * 16 + x % 16;
}

const ExecAccess *access_in_tiles(const ExecAccess *access, TiledAccess *room)
{
    if (access->kind < ACCESS_TEXTURE || !access->buffer || !access->buffer->row_pitch)
        return access;
    const LanePattern *pattern = access->pattern;
    uint64_t places[WARP_SIZE], lowest = UINT64_MAX;
    EACH_ACTIVE_LANE (lane, pattern->mask) {
        places[lane] =
            place_in_tiles(access->base - access->buffer->address + pattern->offsets[lane],
                           access->buffer->row_pitch);
        lowest = MIN(lowest, places[lane]);
    }
    memset(&room->pattern, 0, offsetof(LanePattern, memo));
    room->pattern.mask = pattern->mask;
    room->pattern.width = pattern->width;
    EACH_ACTIVE_LANE (lane, pattern->mask) {
        room->pattern.offsets[lane] = (uint32_t)(places[lane] - lowest);
        room->pattern.span = MAX(room->pattern.span, room->pattern.offsets[lane] + pattern->width);
    }
    room->access = *access;
    room->access.base = access->buffer->address + lowest;
    room->access.pattern = &room->pattern;
    return &room->access;
}
