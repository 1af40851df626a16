// Decodes a kernel, by running the passes that decoder.h lists. These are the exec_kernel functions
// of exec.h.
#include "exec/decode/decoder.h"

#include "exec/compiled/heat.h"
#include "exec/decode/divergence.h"
#include "exec/decode/dump.h"
#include "exec/decode/emit.h"
#include "exec/decode/fuse.h"
#include "exec/decode/layout.h"
#include "exec/decode/rewrite.h"
#include "exec/decode/scalars.h"
#include "exec/decode/schedule.h"
#include "exec/decode/select.h"
#include "exec/decode/slots.h"
#include "exec/decode/spin.h"
#include "exec/general.h"
#include "exec/path.h"
#include "exec/state.h"

#include <assert.h>

enum { LARGEST_WARP = 8 << 20 };

static Draft copy_function(Decoder *decoder, size_t place)
{
    const PtxListing *listing = decoder->kernel->listing;
    Draft draft = {*listing->functions.items[place], &decoder->kernel->functions[place],
                   listing->starts.items[place]};
    draft.values = ptx_values(listing);
    draft.part = &draft.values->parts[place];
    PtxFunction *body = &draft.body;
    body->instructions.items = arena_copy(&decoder->scratch, body->instructions.items,
                                          body->instructions.count * sizeof(PtxInstruction));
    ARRAY_EACH (instruction, &body->instructions)
        instruction->operands = arena_copy(decoder->arena, instruction->operands,
                                           instruction->operand_count * sizeof(PtxOperand));
    // Each instruction may add a register.
    size_t count = body->instructions.count, registers = body->registers.count;
    PtxType *types = ARENA_ARRAY(&decoder->scratch, PtxType, registers + count);
    body->registers.items =
        registers ? memcpy(types, body->registers.items, registers * sizeof *types) : types;
    draft.registers = ARENA_ARRAY(&decoder->scratch, DraftRegister, registers + count);
    draft.steps = ARENA_ARRAY(&decoder->scratch, ScalarSteps, count);
    draft.addressings = ARENA_ARRAY(&decoder->scratch, Addressing, count);
    draft.boundings = ARENA_ARRAY(&decoder->scratch, Bounding, draft.part->flow->blocks.count);
    draft.added_scalars = ARENA_ARRAY(&decoder->scratch, Slot, count);
    return draft;
}

// The passes that must see every function before any is rewritten.
static Draft *draft_functions(Decoder *decoder)
{
    size_t count = decoder->kernel->listing->functions.count;
    Draft *drafts = ARENA_ARRAY(&decoder->scratch, Draft, count);
    for (size_t place = 0; place < count; place++) {
        Draft *draft = &drafts[place];
        *draft = copy_function(decoder, place);
        // Rewrites keep the blocks as they are.
        PtxFlow *flow = arena_copy(&decoder->scratch, draft->part->flow, sizeof *flow);
        flow->function = &draft->body;
        draft->flow = flow;
        spin_find_loops(decoder, draft);
        decoder->callees_diverge |= !draft->body.is_kernel && divergence_in_callee(draft);
    }
    return drafts;
}

static void decode_function(Decoder *decoder, Draft *draft, CodeDump *dump)
{
    rewrite_function(decoder, draft);
    if (!decoder->is_plain) {
        fuse_function(decoder, draft);
        scalars_split(decoder, draft);
    }
    schedule_function(decoder, draft);
    slots_assign(decoder, draft);
    ARRAY_EACH (hoisted, &draft->hoisted)
        emit_in_prologue(decoder,
                         select_operation(decoder, draft, &hoisted->instruction, hoisted->index));
    const uint32_t *labels = emit_function(decoder, draft);
    if (dump)
        dump_function(dump, draft, labels);
}

static bool decode(Decoder *decoder, Error *error)
{
    ExecKernel *kernel = decoder->kernel;
    const PtxListing *listing = kernel->listing;
    kernel->functions = ARENA_ARRAY(decoder->arena, Function, listing->functions.count);
    for (size_t i = 0; i < listing->functions.count; i++)
        kernel->functions[i].ptx = listing->functions.items[i];
    ARRAY_EACH (each, &listing->instructions) {
        const PtxInstruction *instruction = *each;
        decoder->polls |= instruction_polls(instruction);
        decoder->orders_memory |=
            ptx_class(instruction) == PTX_CLASS_FENCE || ptx_has(instruction, PTX_MOD_RELEASE) ||
            ptx_has(instruction, PTX_MOD_ACQ_REL) ||
            (instruction->opcode == PTX_OP_LD && instruction->spaces[0] != PTX_SHARED &&
             instruction_polls(instruction));
    }
    if (!layout_variables(decoder, error))
        return false;
    select_prepare(decoder);
    CodeDump *dump = dump_begin(decoder);
    ARRAY_PUSH(decoder->arena, &kernel->tallies, (TallyScope){TALLY_NONE});
    Draft *drafts = draft_functions(decoder);
    for (size_t i = 0; i < listing->functions.count; i++) {
        decode_function(decoder, &drafts[i], dump);
        if (kernel->warp_size > LARGEST_WARP)
            return error_set(error, "a warp's live registers and constants take more than 8 MiB");
    }
    ARRAY_PUSH(decoder->arena, &kernel->prologue, (Op){general_stop});

    kernel->totals = ARENA_ARRAY(decoder->arena, ExecCount, kernel->tallies.count);
    kernel->counts = ARENA_ARRAY(decoder->arena, ExecCount, listing->instructions.count);
    return heat_begin(decoder->arena, kernel, error) && (!dump || dump_end(dump, error));
}

ExecKernel *exec_kernel_decode(ExecModule *module, const PtxListing *listing, ExecPath path,
                               Error *error)
{
    assert(listing->module == module->ptx);
    Decoder decoder = {module->ptx->arena, .module = module};
    if (!(decoder.set = path_choose(&path, error)))
        return NULL;
    decoder.is_plain = path == EXEC_PATH_PLAIN;
    decoder.kernel = ARENA_NEW(decoder.arena, ExecKernel);
    *decoder.kernel = (ExecKernel){listing, module->memory, decoder.set, .warp_size = sizeof(Warp)};
    bool done = decode(&decoder, error);
    arena_free(&decoder.scratch);
    return done ? decoder.kernel : NULL;
}

bool exec_kernel_polls(const ExecKernel *kernel)
{
    return kernel->polls_remotely;
}

uint32_t exec_kernel_static_shared(const ExecKernel *kernel)
{
    return kernel->static_shared;
}

uint32_t exec_kernel_dynamic_shared_start(const ExecKernel *kernel)
{
    return kernel->dynamic_shared_at;
}
