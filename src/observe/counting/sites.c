// Reads from the PTX what the counting of each memory instruction depends on.
#include "observe/counting/sites.h"

#include "device/access.h"
#include "support/bits.h"

#include <string.h>

static bool names_memory(const PtxInstruction *instruction)
{
    PtxClass class = ptx_class(instruction);
    return (class == PTX_CLASS_MEMORY && instruction->spaces[0] != PTX_PARAM) ||
           class == PTX_CLASS_TEXTURE || instruction->opcode == PTX_OP_WMMA;
}

// nvcc writes `atom` even when nothing reads the result; ptxas then makes it a reduction.
static bool result_is_used(const PtxInstruction *atomic)
{
    if (!atomic->result_count || atomic->operands[0].kind != PTX_REGISTER)
        return false;
    if (ptx_has(atomic, PTX_MOD_CAS) || ptx_has(atomic, PTX_MOD_EXCH))
        return true;
    ARRAY_EACH (instruction, &atomic->function->instructions)
        for (uint32_t i = instruction->result_count; i < instruction->operand_count; i++)
            if (instruction->operands[i].kind == PTX_REGISTER &&
                instruction->operands[i].index == atomic->operands[0].index)
                return true;
    return false;
}

static bool moves_address(const PtxInstruction *instruction, const PtxInstruction *swap)
{
    const PtxOperand *address = ptx_address(swap);
    return address && address->kind == PTX_REGISTER && instruction->result_count &&
           instruction->operands[0].kind == PTX_REGISTER &&
           instruction->operands[0].index == address->index;
}

// A retry loop branches back over its swap within a few instructions, and keeps to one address;
// a loop that probes a table does not.
static bool is_retried(const PtxInstruction *swap)
{
    enum { NEAR = 12 };
    const PtxFunction *function = swap->function;
    const PtxInstruction *code = function->instructions.items;
    size_t at = (size_t)(swap - code);
    for (size_t end = at + 1; end < MIN(at + NEAR, function->instructions.count); end++) {
        const PtxInstruction *branch = &code[end];
        if (branch->opcode != PTX_OP_BRA || !branch->operand_count ||
            branch->operands[0].kind != PTX_LABEL || branch->operands[0].index > at)
            continue;
        for (size_t i = branch->operands[0].index; i < end; i++)
            if (moves_address(&code[i], swap))
                return false;
        return true;
    }
    return false;
}

// A swap of a value for itself.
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

static void describe_atomic(const PtxInstruction *atomic, Site *site)
{
    site->returns = result_is_used(atomic);
    site->is_float = ptx_types[atomic->types[0]].kind == PTX_KIND_FLOAT;
    bool swaps = (ptx_has(atomic, PTX_MOD_CAS) && !only_reads(atomic)) || takes_lock(atomic);
    site->swaps_in_loop = swaps && is_retried(atomic);
}

Sites sites_find(Arena *arena, const PtxListing *listing, const MachineKernel *machine)
{
    Sites sites = {.tap_count = 1};
    ARRAY_PUSH(arena, &sites.all, (Site){0});
    for (uint32_t index = 0; index < listing->instructions.count; index++) {
        const PtxInstruction *instruction = listing->instructions.items[index];
        if (!names_memory(instruction))
            continue;
        PtxOpcode opcode = instruction->opcode;
        Site site = {
            .index = index,
            .first_tap = sites.tap_count,
            .machine = machine->accesses[index],
            .skips_l1 = ptx_is_coherent(instruction),
            .one_request = opcode == PTX_OP_LD || opcode == PTX_OP_ST || opcode == PTX_OP_ATOM ||
                           opcode == PTX_OP_RED,
        };
        if (opcode == PTX_OP_ATOM || opcode == PTX_OP_RED)
            describe_atomic(instruction, &site);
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

// A sector holds 16 bytes of two rows, and a line two by two sectors.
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
