// Recognises integer divisions, and gives the instructions of their short forms.
#include "rules/kernel/shared/division.h"

bool division_is_at(const SketchSite *site)
{
    const PtxInstruction *instruction = site->step->instruction;
    return (instruction->opcode == PTX_OP_DIV || instruction->opcode == PTX_OP_REM) &&
           !ptx_is_float(instruction->types[0]) && site_is_untouched(site);
}

bool division_is_wide(const SketchSite *site)
{
    return ptx_types[site->step->instruction->types[0]].bits == 64;
}

uint32_t division_divisor(const Sketch *sketch, const SketchSite *site)
{
    return ptx_operand_value(sketch->code->values, site->step->index, 2);
}

bool division_counts_trips(const Sketch *sketch, const SketchSite *site)
{
    uint32_t divisor = division_divisor(sketch, site);
    const PtxOrigin *origin = divisor == PTX_NO_VALUE ? NULL : &sketch->code->origins->of[divisor];
    return site->step->instruction->opcode == PTX_OP_DIV && origin && !origin->parameters &&
           (origin->traits == PTX_FROM_GRID_SIZE ||
            (!origin->traits && !site->step->makes_data && !site->step->makes_address));
}

static bool is_power(const Sketch *sketch, uint32_t step, uint32_t number, unsigned depth);

// A value that a loop doubles or halves leads back to itself, and so runs out of depth.
static bool holds_power(const Sketch *sketch, uint32_t value, unsigned depth)
{
    enum { MOST_WRITERS = 3 };
    const PtxValues *values = sketch->code->values;
    PtxSpan writers = ptx_writers(values, value);
    if (!depth)
        return true;
    PTX_EACH (writer, writers) {
        const PtxInstruction *instruction = ptx_step_instruction(values, *writer);
        PtxOpcode opcode = instruction ? instruction->opcode : PTX_OP_UNKNOWN;
        bool keeps_one_bit = opcode == PTX_OP_MOV || opcode == PTX_OP_CVT || opcode == PTX_OP_SHL ||
                             opcode == PTX_OP_SHR ||
                             (opcode == PTX_OP_MUL && !ptx_has(instruction, PTX_MOD_HI) &&
                              is_power(sketch, *writer, 2, depth - 1));
        if (writers.count > MOST_WRITERS || !keeps_one_bit ||
            !is_power(sketch, *writer, 1, depth - 1))
            return false;
    }
    return writers.count > 0;
}

static bool is_power(const Sketch *sketch, uint32_t step, uint32_t number, unsigned depth)
{
    const PtxOperand *operand = &sketch->code->steps.items[step].instruction->operands[number];
    Dim3 block = sketch->group->workload.block;
    switch (operand->kind) {
    case PTX_LITERAL: return __builtin_popcountll(operand->value) == 1;
    case PTX_REGISTER:
        return holds_power(sketch, ptx_operand_value(sketch->code->values, step, number), depth);
    case PTX_SPECIAL:
        return operand->special >= PTX_SPECIAL_NTID_X && operand->special <= PTX_SPECIAL_NTID_Z &&
               __builtin_popcountll(dim3_volume(block)) == 1;
    default: return false;
    }
}

bool division_is_power_of_two(const Sketch *sketch, uint32_t value)
{
    enum { DEPTH = 8 };
    return value != PTX_NO_VALUE && holds_power(sketch, value, DEPTH);
}

void division_shorten(Sketch *sketch, SketchSite *site, bool shifts)
{
    const PtxInstruction *instruction = site->step->instruction;
    bool is_wide = division_is_wide(site), is_remainder = instruction->opcode == PTX_OP_REM;
    // The high half of a product, at half the usual rate, and then a correction and a shift. A
    // remainder multiplies back.
    double products = shifts ? 0 : is_wide ? 10 + 4 * is_remainder : 2 + is_remainder;
    double others = is_wide ? (shifts ? 2 : 10) : (shifts ? 1 : 2);
    double warps = (double)site->recorded->executed.warps;
    Cost better = {0};
    cost_add_instructions(&better, PIPE_MULTIPLY, warps * products);
    cost_add_instructions(&better, PIPE_INTEGER, warps * others);
    better.machine.stall_cycles *= sketch->device->arithmetic_cycles / 2;
    double saved = site->cost->machine.warp_instructions - better.machine.warp_instructions;
    // The line table may give a 64-bit division's instructions to a neighbour.
    if (saved <= 0 && !is_wide)
        return;
    site->blame = MAX(saved, warps);
    sketch_replace(sketch, site, &better);
}
