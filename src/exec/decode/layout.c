// Gives each variable its offset, and works out from the calls how much stack a thread needs.
#include "exec/decode/layout.h"

#include "exec/call.h"
#include "exec/transfer.h"
#include "support/bits.h"

enum {
    LARGEST_SHARED = 1 << 19,
    LARGEST_STACK = 1 << 20,
    // For recursion and alloca. Untouched pages cost nothing; the odd size spreads lanes over sets.
    OPEN_STACK = (128 << 10) + 192,
    FRAME_ALIGNMENT = 16,
};

static VariableAddress *find(const Decoder *decoder, const PtxVariable *variable)
{
    return map_find(&decoder->addresses, &variable, sizeof variable);
}

static void record(Decoder *decoder, const PtxVariable *variable, VariableAddress address)
{
    *map_slot(&decoder->scratch, &decoder->addresses, &variable, sizeof variable) =
        arena_copy(&decoder->scratch, &address, sizeof address);
}

static uint64_t place(Decoder *decoder, const PtxVariable *variable, uint64_t end, bool is_in_frame)
{
    uint64_t start = round_up(end, variable->alignment);
    record(decoder, variable, (VariableAddress){start, is_in_frame});
    return start + variable->size;
}

static bool lay_out_shared(Decoder *decoder, Error *error)
{
    ExecKernel *kernel = decoder->kernel;
    ARRAY(const PtxVariable *) dynamic = {0};
    uint64_t end = kernel->shared_low = RESERVED_SHARED, dynamic_alignment = FRAME_ALIGNMENT;
    ARRAY_EACH (instruction, &kernel->listing->instructions)
        for (unsigned i = 0; i < (*instruction)->operand_count; i++) {
            const PtxOperand *operand = &(*instruction)->operands[i];
            if (operand->kind == PTX_SPECIAL &&
                operand->special == PTX_SPECIAL_RESERVED_SMEM_OFFSET_1)
                kernel->shared_low = 0;
            if (operand->kind != PTX_VARIABLE || operand->variable->space != PTX_SHARED ||
                find(decoder, operand->variable))
                continue;
            if (operand->variable->is_extern) {
                dynamic_alignment = MAX(dynamic_alignment, operand->variable->alignment);
                ARRAY_PUSH(&decoder->scratch, &dynamic, operand->variable);
            } else if ((end = place(decoder, operand->variable, end, false)) > LARGEST_SHARED) {
                return error_set(error, "the kernel's shared variables take more than 512 KiB");
            }
        }
    kernel->static_shared = (uint32_t)end - RESERVED_SHARED;
    kernel->dynamic_shared_at = (uint32_t)round_up(end, dynamic_alignment);
    ARRAY_EACH (variable, &dynamic)
        record(decoder, *variable, (VariableAddress){kernel->dynamic_shared_at});
    return true;
}

static uint64_t place_signature(Decoder *decoder, Function *function, PtxVariable *const *variables,
                                size_t count, uint64_t start)
{
    uint64_t end = start;
    for (size_t i = 0; i < count; i++) {
        record(decoder, variables[i],
               (VariableAddress){start + variables[i]->offset, !function->ptx->is_kernel});
        end = start + variables[i]->offset + variables[i]->size;
    }
    return end;
}

static uint64_t lay_out_frame(Decoder *decoder, Function *function)
{
    const PtxFunction *ptx = function->ptx;
    uint32_t alignment = FRAME_ALIGNMENT;
    ARRAY_EACH (variable, &ptx->variables)
        alignment =
            (*variable)->space == PTX_SHARED ? alignment : MAX(alignment, (*variable)->alignment);
    function->frame_alignment = alignment;
    uint64_t end = 0;
    if (ptx->is_kernel) {
        place_signature(decoder, function, ptx->parameters.items, ptx->parameters.count,
                        PARAMETER_BASE);
    } else {
        function->parameters_at = (uint32_t)round_up(FRAME_HEADER, alignment);
        end = place_signature(decoder, function, ptx->parameters.items, ptx->parameters.count,
                              function->parameters_at);
        function->results_at = (uint32_t)round_up(end, alignment);
        end = place_signature(decoder, function, ptx->results.items, ptx->results.count,
                              function->results_at);
    }
    // Local variables come first, so that a kernel's have the offsets that they have on the device.
    for (PtxSpace space = PTX_LOCAL; space <= PTX_PARAM; space += PTX_PARAM - PTX_LOCAL)
        ARRAY_EACH (variable, &ptx->variables)
            if ((*variable)->space == space && end <= LARGEST_STACK)
                end = place(decoder, *variable, end, !ptx->is_kernel);
    return end;
}

// For each function, those it may call. An indirect call may reach any but the kernel.
static PtxIndices *find_callees(Decoder *decoder)
{
    const PtxListing *listing = decoder->kernel->listing;
    size_t count = listing->functions.count;
    uint32_t *listed = ARENA_ARRAY(&decoder->scratch, uint32_t, listing->module->functions.count);
    for (uint32_t i = 0; i < count; i++)
        listed[listing->functions.items[i]->index] = i;
    PtxIndices *callees = ARENA_ARRAY(&decoder->scratch, PtxIndices, count);
    for (size_t i = 0; i < count; i++) {
        bool calls_any = false;
        ARRAY_EACH (instruction, &listing->functions.items[i]->instructions) {
            const PtxFunction *callee = ptx_callee(instruction);
            calls_any |= instruction->opcode == PTX_OP_CALL && !callee;
            if (callee && listed[callee->index])
                ARRAY_PUSH(&decoder->scratch, &callees[i], listed[callee->index]);
        }
        for (uint32_t j = 1; j < count && calls_any; j++)
            ARRAY_PUSH(&decoder->scratch, &callees[i], j);
    }
    return callees;
}

static bool find_recursion(Decoder *decoder)
{
    size_t count = decoder->kernel->listing->functions.count;
    const PtxIndices *callees = find_callees(decoder);
    uint32_t *reached_from = ARENA_ARRAY(&decoder->scratch, uint32_t, count);
    PtxIndices pending = {0};
    bool any = false;
    for (uint32_t start = 1; start < count; start++) {
        pending.count = 0;
        ARRAY_PUSH(&decoder->scratch, &pending, start);
        while (pending.count && reached_from[start] != start) {
            const PtxIndices *next = &callees[pending.items[--pending.count]];
            ARRAY_EACH (callee, next)
                if (reached_from[*callee] != start) {
                    reached_from[*callee] = start;
                    ARRAY_PUSH(&decoder->scratch, &pending, *callee);
                }
        }
        any |= decoder->kernel->functions[start].is_reentered = reached_from[start] == start;
    }
    return any;
}

bool layout_variables(Decoder *decoder, Error *error)
{
    ExecKernel *kernel = decoder->kernel;
    bool is_open = find_recursion(decoder);
    ARRAY_EACH (instruction, &kernel->listing->instructions)
        is_open |= ptx_class(*instruction) == PTX_CLASS_STACK;
    uint64_t stack = 0;
    for (size_t i = 0; i < kernel->listing->functions.count; i++) {
        Function *function = &kernel->functions[i];
        uint64_t size = lay_out_frame(decoder, function);
        stack =
            round_up(stack, function->frame_alignment) + size + (i ? function->frame_alignment : 0);
        if (stack > LARGEST_STACK)
            return error_set(error, "a thread's local variables take more than 1 MiB");
        function->saved_at = function->frame_size = (uint32_t)size;
    }
    kernel->stack_size = (uint32_t)round_up(stack, FRAME_ALIGNMENT) + (is_open ? OPEN_STACK : 0);
    kernel->uses_stack = is_open || kernel->listing->functions.count > 1;
    return lay_out_shared(decoder, error);
}

bool layout_address(Decoder *decoder, const PtxVariable *variable, VariableAddress *address,
                    Error *error)
{
    const VariableAddress *placed = find(decoder, variable);
    const Buffer *buffer = placed ? NULL : exec_module_variable(decoder->module, variable, error);
    if (placed || buffer)
        *address = placed ? *placed : (VariableAddress){buffer->address};
    return placed || buffer;
}

int64_t layout_parameter_read(Decoder *decoder, const PtxInstruction *instruction)
{
    const PtxOperand *operand = ptx_address(instruction);
    Semantic semantic = {0};
    if (instruction->opcode != PTX_OP_LD || instruction->spaces[0] != PTX_PARAM || !operand ||
        operand->kind != PTX_VARIABLE || !transfer_choose(instruction, &semantic) || !semantic.run)
        return -1;
    const VariableAddress *address = find(decoder, operand->variable);
    uint64_t size = decoder->kernel->listing->kernel->parameter_size;
    uint64_t offset = address ? address->value + operand->value - PARAMETER_BASE : UINT64_MAX;
    return offset < size && offset + ptx_access_width(instruction) <= size ? (int64_t)offset : -1;
}
