// Makes a listing: gathers a kernel and the functions it can reach, parsing each on the way.
#include "ptx/parser.h"

typedef struct Gathering {
    PtxListing *listing;
    bool *is_listed; // by function index
    bool calls_indirectly;
} Gathering;

static void include(Gathering *gathering, const PtxFunction *function)
{
    if (!function || !function->is_defined || gathering->is_listed[function->index])
        return;
    if (function->is_kernel && gathering->listing->functions.count)
        return;
    gathering->is_listed[function->index] = true;
    ARRAY_PUSH(gathering->listing->module->arena, &gathering->listing->functions, function);
}

static void include_taken_by(Gathering *gathering, const PtxVariable *variable)
{
    ARRAY_EACH (address, &variable->initial_addresses)
        include(gathering,
                ptx_function(gathering->listing->module, variable->source, address->symbol));
}

// A pointer may come from any variable or kernel of the module, so take every function whose
// address is taken anywhere.
static bool include_pointed_at(Gathering *gathering, Error *error)
{
    PtxModule *module = gathering->listing->module;
    ARRAY_EACH (variable, &module->variables)
        include_taken_by(gathering, *variable);
    ARRAY_EACH (function, &module->functions) {
        if ((*function)->is_defined && !parse_body(module, *function, error))
            return false;
        ARRAY_EACH (variable, &(*function)->variables)
            include_taken_by(gathering, *variable);
        ARRAY_EACH (instruction, &(*function)->instructions)
            for (unsigned i = 0; i < instruction->operand_count; i++)
                if (instruction->opcode != PTX_OP_CALL &&
                    instruction->operands[i].kind == PTX_FUNCTION)
                    include(gathering, instruction->operands[i].function);
    }
    return true;
}

static bool append(Gathering *gathering, PtxFunction *function, Error *error)
{
    PtxListing *listing = gathering->listing;
    Arena *arena = listing->module->arena;
    if (!parse_body(listing->module, function, error))
        return false;
    if (listing->instructions.count + function->instructions.count > PTX_MOST_INSTRUCTIONS)
        return error_set(error, "a kernel may have at most %d instructions", PTX_MOST_INSTRUCTIONS);
    ARRAY_PUSH(arena, &listing->starts, (uint32_t)listing->instructions.count);
    ARRAY_EACH (instruction, &function->instructions) {
        ARRAY_PUSH(arena, &listing->instructions, instruction);
        if (instruction->opcode != PTX_OP_CALL)
            continue;
        include(gathering, ptx_callee(instruction));
        if (!ptx_callee(instruction) && !gathering->calls_indirectly) {
            gathering->calls_indirectly = true;
            if (!include_pointed_at(gathering, error))
                return false;
        }
    }
    return true;
}

const PtxListing *ptx_listing(PtxModule *module, PtxFunction *kernel, Error *error)
{
    if (!kernel->is_defined) {
        error_set(error, "`%s` is declared but not defined", kernel->name);
        return NULL;
    }
    PtxListing *listing = ARENA_NEW(module->arena, PtxListing);
    *listing = (PtxListing){.module = module,
                            .kernel = kernel,
                            .values = ARENA_NEW(module->arena, const struct PtxValues *)};
    Arena scratch = {0};
    Gathering gathering = {listing, ARENA_ARRAY(&scratch, bool, module->functions.count)};
    include(&gathering, kernel);
    bool done = true;
    for (size_t i = 0; done && i < listing->functions.count; i++)
        done =
            append(&gathering, module->functions.items[listing->functions.items[i]->index], error);
    arena_free(&scratch);
    return done ? listing : NULL;
}
