// The plain meanings of loads, stores and the instructions that work on a thread's stack.
#include "exec/transfer.h"

#include "exec/state.h"

#include <string.h>

enum { WIDEST_ACCESS = 32 };

// Copies in one piece, since another worker may be polling for a status and its value together.
static void copy_whole(void *to, const void *from, unsigned width)
{
    typedef uint64_t Pair __attribute__((vector_size(16), aligned(1), may_alias));
    switch (width) {
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    case 16: *(volatile Pair *)to = *(const volatile Pair *)from; break;
    default: memcpy(to, from, width);
    }
}

// Bytes in each operand. An element of 128 bits is two operands.
static unsigned element_size(const PtxInstruction *instruction)
{
    return MIN(ptx_types[instruction->types[0]].bits, 64) / 8;
}

static bool run_load(SemanticCall *call)
{
    const PtxInstruction *instruction = call->instruction;
    unsigned width = ptx_access_width(instruction), size = element_size(instruction);
    unsigned unused_bits = 64 - 8 * size;
    bool is_signed = ptx_types[instruction->types[0]].kind == PTX_KIND_SIGNED;
    void *pointers[WARP_SIZE];
    if (!semantic_access(call, instruction->spaces[0], ACCESS_LOAD, width, call->sources[0],
                         call->mask, pointers))
        return false;
    char bytes[WIDEST_ACCESS + sizeof(uint64_t)] = {0};
    EACH_ACTIVE_LANE (lane, call->mask) {
        copy_whole(bytes, pointers[lane], width);
        for (unsigned i = 0; i < instruction->result_count; i++) {
            uint64_t bits;
            memcpy(&bits, bytes + i * size, sizeof bits);
            bits <<= unused_bits;
            call->results[i][lane] =
                is_signed ? (uint64_t)((int64_t)bits >> unused_bits) : bits >> unused_bits;
        }
    }
    return true;
}

static bool run_store(SemanticCall *call)
{
    const PtxInstruction *instruction = call->instruction;
    unsigned width = ptx_access_width(instruction), size = element_size(instruction);
    void *pointers[WARP_SIZE];
    if (!semantic_access(call, instruction->spaces[0], ACCESS_STORE, width, call->sources[0],
                         call->mask, pointers))
        return false;
    char bytes[WIDEST_ACCESS + sizeof(uint64_t)];
    EACH_ACTIVE_LANE (lane, call->mask) {
        for (unsigned i = 0; i * size < width; i++)
            memcpy(bytes + i * size, &call->sources[1 + i][lane], sizeof(uint64_t));
        copy_whole(pointers[lane], bytes, width);
    }
    return true;
}

static PtxSpace space_of(SemanticCall *call, uint64_t address)
{
    if (address - SHARED_WINDOW < WINDOW_SIZE)
        return PTX_SHARED;
    if (address - LOCAL_WINDOW < WINDOW_SIZE)
        return address - LOCAL_WINDOW < PARAMETER_BASE ? PTX_LOCAL : PTX_PARAM;
    if (call->instruction->spaces[0] != PTX_CONST)
        return PTX_GLOBAL;
    const Buffer *buffer = memory_find(semantic_memory(call), address);
    return buffer && buffer->kind == BUFFER_CONSTANT ? PTX_CONST : PTX_GLOBAL;
}

static bool run_isspacep(SemanticCall *call)
{
    EACH_ACTIVE_LANE (lane, call->mask)
        call->results[0][lane] =
            space_of(call, call->sources[0][lane]) == call->instruction->spaces[0];
    return true;
}

static bool run_stack(SemanticCall *call)
{
    const PtxInstruction *instruction = call->instruction;
    uint32_t size = call->warp->worker->run->kernel->stack_size;
    EACH_ACTIVE_LANE (lane, call->mask) {
        uint64_t top = call->warp->stack_top[lane];
        if (instruction->opcode == PTX_OP_ALLOCA) {
            uint64_t alignment = instruction->operand_count > 2 ? call->sources[1][lane] : 1;
            call->results[0][lane] = top = round_up(top, MAX(MIN(alignment, size), 16));
            top += MIN(call->sources[0][lane], UINT32_MAX);
        } else if (instruction->opcode == PTX_OP_STACKSAVE) {
            call->results[0][lane] = top;
        } else {
            top = call->sources[0][lane];
        }
        if (top > size)
            return semantic_fail(call, lane, EXEC_STACK_OVERFLOW, "the stack overflowed");
        call->warp->stack_top[lane] = (uint32_t)top;
    }
    return true;
}

static bool is_sound_access(const PtxInstruction *instruction, bool is_store)
{
    unsigned width = ptx_access_width(instruction), size = element_size(instruction);
    if (!size || width > WIDEST_ACCESS || ptx_has(instruction, PTX_MOD_ASYNC) ||
        ptx_has(instruction, PTX_MOD_BULK))
        return false;
    return instruction->result_count == (is_store ? 0 : width / size) &&
           instruction->operand_count > width / size &&
           instruction->operands[instruction->result_count].is_address;
}

bool transfer_choose(const PtxInstruction *instruction, Semantic *semantic)
{
    unsigned results = instruction->result_count, sources = instruction->operand_count - results;
    switch (instruction->opcode) {
    case PTX_OP_LD:
    case PTX_OP_LDU: semantic->run = is_sound_access(instruction, false) ? run_load : NULL; break;
    case PTX_OP_ST: semantic->run = is_sound_access(instruction, true) ? run_store : NULL; break;
    case PTX_OP_ISSPACEP: semantic->run = results == 1 && sources ? run_isspacep : NULL; break;
    case PTX_OP_ALLOCA: semantic->run = results == 1 && sources ? run_stack : NULL; break;
    case PTX_OP_STACKSAVE: semantic->run = results == 1 ? run_stack : NULL; break;
    case PTX_OP_STACKRESTORE: semantic->run = sources ? run_stack : NULL; break;
    default: return false;
    }
    return true;
}
