// Prices double arithmetic as the same instructions on the float pipes. Conversions between the two
// go, and divisions and library calls also get shorter.
#include "rules/kernel/shared/precision.h"

static void move_pipe(MachineCounts *machine, MachinePipe from, MachinePipe to)
{
    machine->warps[to] += machine->warps[from];
    machine->threads[to] += machine->threads[from];
    machine->waits[to] += to == PIPE_FP32 ? 0 : machine->waits[from];
    machine->warps[from] = machine->threads[from] = machine->waits[from] = 0;
}

static bool changes_precision(const PtxInstruction *instruction)
{
    return instruction->opcode == PTX_OP_CVT && code_has_type(instruction, PTX_F64) &&
           code_has_type(instruction, PTX_F32);
}

double precision_use_float(Sketch *sketch, const bool *is_double)
{
    double removed = 0;
    ARRAY_EACH (site, &sketch->sites) {
        if (!is_double[site - sketch->sites.items])
            continue;
        const PtxInstruction *instruction = site->step->instruction;
        Cost better = *site->cost;
        MachineCounts *machine = &better.machine;
        site->blame = machine->warps[PIPE_FP64] + machine->warps[PIPE_CONVERT64];
        removed += machine->fp64_threads;
        // A dependent double instruction stalls longer than a float one.
        if (machine->warps[PIPE_FP64] > 0)
            machine->stall_cycles *=
                sketch->device->arithmetic_cycles / sketch->device->fp64_cycles;
        move_pipe(machine, PIPE_FP64, PIPE_FP32);
        move_pipe(machine, PIPE_CONVERT64, PIPE_CONVERT);
        machine->flops32 += machine->flops64;
        machine->flops64 = machine->fp64_threads = 0;
        if (changes_precision(instruction) || ptx_is_library_table(site->step->address))
            better = (Cost){0};
        else if (ptx_class(instruction) == PTX_CLASS_MATH)
            cost_scale(&better, sketch->device->float_division_share);
        else if (instruction->opcode == PTX_OP_SELP || instruction->opcode == PTX_OP_MOV)
            cost_scale(&better, 0.5); // one register in place of two
        else if (site->step->in_library)
            cost_scale(&better, sketch->device->float_library_share);
        sketch_replace(sketch, site, &better);
    }
    return removed;
}
