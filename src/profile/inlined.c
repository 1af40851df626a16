// Tells accessors and bodies from other inlined functions, by the instructions that came of each.
#include "profile/inlined.h"

#include "binary/user_file.h"
#include "support/bits.h"
#include "support/text.h"
#include "toolchain/names.h"

#include <string.h>

enum { LONGEST_ACCESSOR = 8 /* lines */ };

// What a function does, with all that was inlined into it.
typedef struct InlinedFunction {
    const PtxLocation *first;
    uint32_t last_line, access_line;
    bool loads, stores;
    bool does_more;      // than an accessor may
    bool does_not_index; // some of its arithmetic is not of the kind that makes an address
} InlinedFunction;

static bool is_access(const PtxInstruction *instruction)
{
    PtxOpcode opcode = instruction->opcode;
    return (opcode == PTX_OP_LD || opcode == PTX_OP_ST) && ptx_uses_memory(instruction);
}

// An accessor may work out an index, test it, and convert the element. It has no loop.
static bool fits_an_accessor(const PtxInstruction *instruction)
{
    PtxClass class = ptx_class(instruction);
    if (instruction->opcode == PTX_OP_BRA)
        return instruction->operands[0].index >
               instruction - instruction->function->instructions.items;
    if (class == PTX_CLASS_ARITHMETIC || class == PTX_CLASS_MATH)
        return !ptx_is_float(instruction->types[0]);
    return class <= PTX_CLASS_VIDEO || class == PTX_CLASS_CONTROL ||
           instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ST;
}

static void add_instruction(InlinedFunction *function, const PtxInstruction *instruction,
                            const PtxLocation *place)
{
    if (!function->first || place->line < function->first->line)
        function->first = place;
    function->last_line = MAX(function->last_line, place->line);
    function->does_more |= !fits_an_accessor(instruction);
    if (!is_access(instruction)) {
        function->does_not_index |= !ptx_is_linear(instruction);
        return;
    }
    function->does_more |= function->access_line && function->access_line != place->line;
    function->access_line = place->line;
    *(instruction->opcode == PTX_OP_LD ? &function->loads : &function->stores) = true;
}

static bool is_accessor(const InlinedFunction *function)
{
    return !function->does_more && !(function->loads && function->stores) &&
           function->last_line - function->first->line < LONGEST_ACCESSOR;
}

// A view is called as a functor is, but it stores nothing itself.
static void find_body(Arena *arena, InlinedFunctions *functions, InlinedFunction *function,
                      const char *kernel)
{
    const char *called = name_called_type(arena, function->first->function);
    if (!called || !strstr(kernel, called) || !is_user_file(function->first->file))
        return;
    bool is_lambda = text_ends_with(called, "}");
    if (!is_lambda && is_accessor(function) && !function->stores)
        return;
    function->does_more = true;
    if (functions->body)
        return;
    functions->body = function->first;
    functions->body_type = is_lambda ? NULL : name_unqualified(arena, called);
}

InlinedFunctions inlined_functions(Arena *arena, const PtxListing *listing)
{
    InlinedFunctions functions = {0};
    ARRAY(InlinedFunction *) all = {0};
    ARRAY_EACH (instruction, &listing->instructions)
        for (const PtxLocation *place = (*instruction)->location; place;
             place = place->inlined_at) {
            if (!place->function || !place->line)
                continue;
            void **slot = map_slot(arena, &functions.by_symbol, &place->function, sizeof(char *));
            if (!*slot)
                *slot = *ARRAY_PUSH(arena, &all, ARENA_NEW(arena, InlinedFunction));
            add_instruction(*slot, *instruction, place);
        }
    const char *kernel = name_demangle(arena, listing->kernel->name);
    if (strchr(kernel, '<'))
        ARRAY_EACH (function, &all)
            find_body(arena, &functions, *function, kernel);
    return functions;
}

bool inlined_serves_caller(const InlinedFunctions *functions, const PtxInstruction *instruction,
                           const PtxLocation *place)
{
    const InlinedFunction *function =
        map_find(&functions->by_symbol, &place->function, sizeof(char *));
    return function && is_accessor(function) &&
           (is_access(instruction) || !function->does_not_index);
}
