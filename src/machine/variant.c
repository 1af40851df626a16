// Builds the variants of a kernel. Each change is an edit to the kernel's PTX text that keeps every
// line where it is, so that the new machine code maps back to the same listing and takes the same
// counts.
#include "machine/variant.h"

#include "machine/map.h"
#include "ptx/divisions.h"
#include "ptx/worklist.h"
#include "support/bits.h"
#include "support/text.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

// The registers that ptxas allows a block, on every architecture that it targets.
enum { REGISTER_FILE = 1 << 16 };

typedef struct PtxEdit {
    size_t start, end;
    const char *text;
} PtxEdit;

typedef struct PtxEditor {
    Arena *arena;
    const MachineKernel *kernel;
    const MachineMap *map;
    const ExecCount *executed;
    MachineChange change;
    const char *options;
    ARRAY(PtxEdit) edits;
    ARRAY(size_t) line_starts; // filled at the first edit
} PtxEditor;

static const char *source_text(const PtxEditor *editor)
{
    return editor->map->listing->kernel->source->text;
}

// Where an instruction's mnemonic is in the text; null if it is in another source's.
static const char *find_instruction(PtxEditor *editor, const PtxInstruction *ptx)
{
    const char *text = source_text(editor);
    if (!editor->line_starts.count)
        for (size_t at = 0; text[at]; at += strcspn(text + at, "\n"), at += text[at] != 0)
            ARRAY_PUSH(editor->arena, &editor->line_starts, at);
    if (ptx->function->source->text != text || ptx->ptx_line > editor->line_starts.count)
        return NULL;
    const char *line = text + editor->line_starts.items[ptx->ptx_line - 1];
    return memmem(line, strcspn(line, "\n"), ptx->mnemonic, strlen(ptx->mnemonic));
}

static void replace(PtxEditor *editor, const char *start, size_t size, const char *text)
{
    size_t offset = (size_t)(start - source_text(editor));
    ARRAY_PUSH(editor->arena, &editor->edits, (PtxEdit){offset, offset + size, text});
}

static void rename_instruction(PtxEditor *editor, const PtxInstruction *ptx, const char *mnemonic)
{
    const char *at = find_instruction(editor, ptx);
    if (at)
        replace(editor, at, strlen(ptx->mnemonic), mnemonic);
}

// Replaces the kernel's launch bounds and register limit.
static void set_limits(PtxEditor *editor, const char *directive)
{
    static const char *const limits[] = {".maxntid", ".minnctapersm", ".maxnreg"};
    const PtxFunction *kernel = editor->map->listing->kernel;
    const char *start = source_text(editor) + kernel->text_start;
    size_t size = kernel->body_start - kernel->text_start;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *at = memmem(start, size, limits[i], strlen(limits[i]));
        size_t length = strlen(limits[i]);
        if (at)
            replace(editor, at, length + strspn(at + length, " \t,0123456789"), "");
    }
    replace(editor, start + size, 0, directive);
    Strings words = text_split(editor->arena, editor->options, ' ');
    for (size_t i = 0; i < words.count; i++) {
        if (!strstr(words.items[i], "-maxrregcount"))
            continue;
        if (!strchr(words.items[i], '=') && i + 1 < words.count)
            words.items[i + 1] = "";
        words.items[i] = "";
    }
    editor->options = text_join(editor->arena, &words, " ");
}

static void lift_cap(PtxEditor *editor)
{
    const KernelResources *now = &editor->kernel->resources;
    if (!now->register_cap || !(now->spill_loads + now->spill_stores || now->local_bytes))
        return;
    // A block must still fit in the register file.
    bool is_large = editor->change.value * UINT8_MAX > REGISTER_FILE;
    set_limits(editor,
               is_large ? arena_format(editor->arena, ".maxntid %" PRIu64 " ", editor->change.value)
                        : "");
}

static void lower_cap(PtxEditor *editor)
{
    if (editor->change.value < editor->kernel->resources.registers)
        set_limits(editor,
                   arena_format(editor->arena, ".maxnreg %" PRIu64 " ", editor->change.value));
}

// Makes a branch that always went one way unconditional, or removes it, so that ptxas drops what is
// then out of reach.
static void settle_branch(PtxEditor *editor, uint32_t index)
{
    const PtxInstruction *ptx = map_ptx(editor->map, index);
    const char *at = ptx->opcode == PTX_OP_BRA && ptx->guard ? find_instruction(editor, ptx) : NULL;
    const char *guard = at ? memrchr(source_text(editor), '@', at - source_text(editor)) : NULL;
    if (!guard)
        return;
    const char *end = editor->executed[index].enabled_warps ? at : at + strcspn(at, ";") + 1;
    replace(editor, guard, (size_t)(end - guard), "");
}

// Settles the branches that lead from code that ran towards a call that never did.
static void cut_off(PtxEditor *editor, uint32_t call, bool *visited)
{
    const MachineMap *map = editor->map;
    const PtxSide *source = &map->sources[call];
    PtxIndices pending = {0};
    ARRAY_PUSH(editor->arena, &pending, source->block);
    while (pending.count) {
        const PtxBlock *block = map_ptx_block(map, pending.items[--pending.count]);
        ARRAY_EACH (from, &block->predecessors) {
            uint32_t last = source->start + map_ptx_flow(map, call)->blocks.items[*from].end - 1;
            if (visited[last])
                continue;
            visited[last] = true;
            if (editor->executed[last].warps)
                settle_branch(editor, last);
            else
                ARRAY_PUSH(editor->arena, &pending, last);
        }
    }
}

static void drop_debug_calls(PtxEditor *editor)
{
    size_t count = editor->map->listing->instructions.count;
    bool *visited = ARENA_ARRAY(editor->arena, bool, count);
    for (uint32_t i = 0; i < count; i++) {
        const PtxFunction *callee = ptx_callee(map_ptx(editor->map, i));
        if (callee && !editor->executed[i].warps &&
            (text_equal(callee->name, "vprintf") || text_equal(callee->name, "__assertfail")))
            cut_off(editor, i, visited);
    }
}

// The parameter that an instruction loads whole, or NONE.
static uint32_t loaded_parameter(const PtxFunction *kernel, const PtxInstruction *ptx)
{
    const PtxOperand *address = ptx->opcode == PTX_OP_LD ? ptx_address(ptx) : NULL;
    bool is_whole = address && address->kind == PTX_VARIABLE && !address->value &&
                    ptx->vector == 1 && ptx->operands[0].kind == PTX_REGISTER;
    int number = is_whole ? ptx_parameter_number(kernel, address->variable) : -1;
    return number < 0 ? NONE : (uint32_t)number;
}

// Roughly how many instructions an instruction would lose if the registers marked `known` were
// constants. Marks its result, if that would be one too.
static unsigned folding_gain(const PtxInstruction *ptx, bool *known)
{
    enum { CHOICE = 4 };
    bool any = false, all = ptx_is_pure(ptx), last = false;
    for (uint32_t i = ptx->result_count; i < ptx->operand_count; i++) {
        last = ptx->operands[i].kind == PTX_REGISTER && known[ptx->operands[i].index];
        any |= last;
        all &= last || ptx->operands[i].kind == PTX_LITERAL;
    }
    for (uint32_t i = 0; i < ptx->result_count; i++)
        if (ptx->operands[i].kind == PTX_REGISTER)
            known[ptx->operands[i].index] = any && all;
    if (ptx->guard && ptx->guard->kind == PTX_REGISTER && known[ptx->guard->index])
        return CHOICE;
    return (any && all && ptx_class(ptx) != PTX_CLASS_MOVE) || (last && ptx->opcode == PTX_OP_SELP);
}

// Most arguments are sizes that cost nothing to leave as they are. A divisor gains nothing here
// either: it is nvcc's front end, not ptxas, that turns division by a constant into shifts.
static bool is_worth_folding(const PtxEditor *editor)
{
    const double least_gain = 0.08;
    const PtxFunction *kernel = editor->map->listing->kernel;
    bool *known = ARENA_ARRAY(editor->arena, bool, kernel->registers.count);
    double gain = 0, total = 0;
    for (size_t i = 0; i < kernel->instructions.count; i++) {
        const PtxInstruction *ptx = &kernel->instructions.items[i];
        double warps = (double)editor->executed[i].warps;
        total += warps;
        gain += warps * folding_gain(ptx, known);
        if (loaded_parameter(kernel, ptx) == editor->change.parameter)
            known[ptx->operands[0].index] = true;
    }
    return gain > least_gain * total;
}

static void fold_constant(PtxEditor *editor)
{
    const PtxFunction *kernel = editor->map->listing->kernel;
    if (editor->executed && !is_worth_folding(editor))
        return;
    ARRAY_EACH (ptx, &kernel->instructions) {
        if (loaded_parameter(kernel, ptx) != editor->change.parameter)
            continue;
        const char *at = find_instruction(editor, ptx), *open = at ? strchr(at, '[') : NULL;
        unsigned loaded = ptx_types[ptx->types[0]].bits;
        unsigned held = ptx_types[kernel->registers.items[ptx->operands[0].index]].bits;
        if (!open || !loaded || !held || MAX(loaded, held) > 64)
            continue;
        uint64_t value = editor->change.value << (64 - loaded);
        value = ptx_types[ptx->types[0]].kind == PTX_KIND_SIGNED
                    ? (uint64_t)((int64_t)value >> (64 - loaded)) & UINT64_MAX >> (64 - held)
                    : value >> (64 - loaded);
        rename_instruction(editor, ptx, arena_format(editor->arena, "mov.b%u", held));
        replace(editor, open, strcspn(open, "]") + 1,
                arena_format(editor->arena, "0x%" PRIx64, value));
    }
}

// For each register of the kernel, whether it is a pointer made from one of the parameters in the
// bit mask. That is narrower than having it as an origin: only 64-bit arithmetic carries a pointer.
static const uint8_t *mark_pointers(Arena *arena, const PtxListing *listing, uint64_t parameters)
{
    const PtxFunction *kernel = listing->kernel;
    const PtxValues *values = ptx_values(listing);
    uint32_t count = (uint32_t)kernel->instructions.count;
    PtxMarks marks = ptx_marks(arena, values, values->parts, 0, count);
    ptx_marks_visit(&marks, 0, count);
    for (uint32_t index; ptx_marks_next(&marks, &index);) {
        const PtxInstruction *ptx = &kernel->instructions.items[index];
        if (ptx->result_count != 1 || ptx->operands[0].kind != PTX_REGISTER ||
            ptx_types[kernel->registers.items[ptx->operands[0].index]].bits != 64)
            continue;
        uint32_t parameter = loaded_parameter(kernel, ptx);
        ptx_mark_results(&marks, ptx,
                         ptx_is_pure(ptx) ? ptx_marks_of_operands(&marks, ptx, 1)
                                          : parameter < 64 && parameters >> parameter & 1);
    }
    return marks.of;
}

// The first instruction that can run after a global store: only later loads are held back by one.
static uint32_t first_after_store(const PtxEditor *editor)
{
    const PtxFlow *flow = map_ptx_flow(editor->map, 0);
    uint32_t first = NONE;
    for (uint32_t i = 0; i < flow->function->instructions.count; i++) {
        const PtxInstruction *ptx = &flow->function->instructions.items[i];
        if (ptx->opcode != PTX_OP_ST || ptx->spaces[0] > PTX_GLOBAL || !editor->executed[i].warps)
            continue;
        uint32_t loop = map_ptx_block(editor->map, i)->loop;
        first = MIN(first, loop == PTX_NO_BLOCK ? i : flow->blocks.items[loop].first);
    }
    return first;
}

static void mark_read_only(PtxEditor *editor)
{
    const char *const plain = "ld.global.";
    const PtxFunction *kernel = editor->map->listing->kernel;
    const uint8_t *is_pointer =
        mark_pointers(editor->arena, editor->map->listing, editor->change.value);
    uint32_t first = first_after_store(editor);
    bool can_matter = false;
    for (uint32_t i = 0; i < kernel->instructions.count; i++) {
        const PtxInstruction *ptx = &kernel->instructions.items[i];
        const PtxOperand *address = ptx_address(ptx);
        if (!text_starts_with(ptx->mnemonic, plain) || ptx->modifier_count || !address ||
            address->kind != PTX_REGISTER || !is_pointer[address->index])
            continue;
        can_matter |= i >= first && editor->executed[i].warps;
        rename_instruction(
            editor, ptx,
            arena_format(editor->arena, "%snc.%s", plain, ptx->mnemonic + strlen(plain)));
    }
    if (!can_matter)
        editor->edits.count = 0;
}

// What --use_fast_math makes of an instruction, or null if it stays. The math library's functions
// are replaced before there is any PTX, so they stay here.
static const char *approximation(const PtxEditor *editor, uint32_t index)
{
    const PtxInstruction *ptx = map_ptx(editor->map, index);
    if (ptx->types[0] != PTX_F32 || ptx_class(ptx) != PTX_CLASS_MATH ||
        ptx->opcode == PTX_OP_TANH ||
        (ptx_has(ptx, PTX_MOD_APPROX) ? ptx_has(ptx, PTX_MOD_FTZ)
                                      : !ptx_has(ptx, PTX_MOD_RN) && !ptx_has(ptx, PTX_MOD_FULL)))
        return NULL;
    const PtxValues *values = editor->map->values;
    uint32_t source = ptx_definition(values, ptx_operand_value(values, index, 1));
    if (ptx->opcode == PTX_OP_RCP && source != PTX_NO_STEP &&
        map_ptx(editor->map, source)->opcode == PTX_OP_SQRT)
        return "mov.f32"; // the two become one inverse root
    return arena_format(editor->arena, "%s.approx.ftz.f32", ptx_opcodes[ptx->opcode].name);
}

static void use_fast_math(PtxEditor *editor)
{
    enum { PRECISE = 8, SCALED = 3 }; // about the instructions that go
    const double least_gain = 0.15;
    double gain = 0, total = 0;
    for (uint32_t i = 0; i < editor->map->listing->instructions.count; i++) {
        const PtxInstruction *ptx = map_ptx(editor->map, i);
        const char *mnemonic = approximation(editor, i);
        double warps = (double)editor->executed[i].warps;
        total += warps;
        if (!mnemonic)
            continue;
        gain += warps * (ptx_has(ptx, PTX_MOD_APPROX) ? SCALED : PRECISE);
        rename_instruction(editor, ptx, mnemonic);
    }
    if (gain < least_gain * total)
        editor->edits.count = 0;
}

static void drop_width_tests(PtxEditor *editor)
{
    enum { TESTED_DIVISION = 16 }; // about its instructions
    const double least_share = 0.2;
    double divisions = 0, total = 0;
    for (uint32_t i = 0; i < editor->map->listing->instructions.count; i++) {
        const ExecCount *executed = &editor->executed[i];
        PtxWidthTest test;
        total += (double)executed->warps;
        if (!executed->warps || !ptx_width_test(editor->map->values, i, &test) ||
            executed->lanes < editor->executed[test.branch].lanes)
            continue;
        divisions += (double)executed->warps;
        settle_branch(editor, test.branch);
    }
    if (divisions * TESTED_DIVISION < least_share * total)
        editor->edits.count = 0;
}

static int by_start(const void *a, const void *b)
{
    size_t first = ((const PtxEdit *)a)->start, second = ((const PtxEdit *)b)->start;
    return (first > second) - (first < second);
}

static const char *edited_text(PtxEditor *editor)
{
    const char *original = module_kernel_text(editor->arena, editor->map->listing);
    size_t size = editor->map->listing->kernel->source->size, done = 0;
    Text text = {editor->arena};
    ARRAY_SORT(&editor->edits, by_start);
    ARRAY_EACH (edit, &editor->edits) {
        if (edit->start < done || edit->end > size)
            continue;
        text_add_bytes(&text, original + done, edit->start - done);
        text_add(&text, edit->text);
        for (done = edit->start; done < edit->end; done++)
            text_add(&text, original[done] == '\n' ? "\n" : "");
    }
    text_add(&text, original + done);
    return text_string(&text);
}

DeviceCode machine_edit(Arena *arena, DeviceCode code, const PtxListing *listing,
                        const char *limits, const MachineChange *constants, size_t count)
{
    PtxEditor editor = {arena, .map = &(MachineMap){.listing = listing},
                        .options = code.ptxas_options ? code.ptxas_options : ""};
    if (limits)
        set_limits(&editor, limits);
    for (size_t i = 0; i < count; i++) {
        assert(constants[i].kind == CHANGE_CONSTANT);
        editor.change = constants[i];
        fold_constant(&editor);
    }
    return (DeviceCode){edited_text(&editor), code.ptx_architecture, editor.options};
}

const MachineKernel *machine_variant(const MachineKernel *kernel, const ExecCount *executed,
                                     MachineChange change)
{
    static void (*const changes[])(PtxEditor *) = {
        [CHANGE_NO_REGISTER_CAP] = lift_cap,        [CHANGE_REGISTER_CAP] = lower_cap,
        [CHANGE_NO_DEBUG_CALLS] = drop_debug_calls, [CHANGE_CONSTANT] = fold_constant,
        [CHANGE_NO_ALIASING] = mark_read_only,      [CHANGE_FAST_MATH] = use_fast_math,
        [CHANGE_NO_WIDTH_TESTS] = drop_width_tests};
    assert(executed && change.kind < COUNT_OF(changes));
    if (kernel->fidelity != MACHINE_MAPPED)
        return NULL;
    MachineMap *map = kernel->map;
    Arena scratch = {0};
    PtxEditor editor = {&scratch, kernel, map, executed, change, module_options(map)};
    changes[change.kind](&editor);
    // The same change may need other edits after another launch, so the edits are the key.
    Text key = {&scratch};
    ARRAY_EACH (edit, &editor.edits)
        text_addf(&key, "%zu %zu %s;", edit->start, edit->end, edit->text);
    const MachineKernel *result = NULL;
    if (key.size) {
        void **slot = map_slot(map->arena, &map->variants, key.bytes, key.size);
        if (!*slot) {
            result = module_assemble(map, edited_text(&editor), editor.options);
            *slot = (void *)(result ? result : kernel); // the kernel itself marks a failure
        }
        result = *slot == kernel ? NULL : *slot;
    }
    arena_free(&scratch);
    return result;
}
