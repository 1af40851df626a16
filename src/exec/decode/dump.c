// Prints a decoded kernel, in the notation that dump.h gives. What became of an instruction is
// found by comparing the draft with the listing, so the passes keep no records for it.
#include "exec/decode/dump.h"

#include "exec/barrier.h"
#include "exec/call.h"
#include "exec/general.h"
#include "exec/inputs.h"
#include "exec/plain.h"
#include "exec/wait.h"
#include "support/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

struct CodeDump {
    Decoder *decoder;
    Arena *arena;
    const char *path;
    Text text;
    Map inputs;                         // the name of each slot and cell that is an Input
    size_t launch_inputs, block_inputs; // how many of each have been named
    size_t prologue;                    // how many of its operations have been printed
    // Of the function being printed.
    const Draft *draft;
    Strings lines;    // its PTX, from the line of its opening brace
    bool *is_hoisted; // by instruction: all or part of it runs in the prologue
};

#define FORMAT(...) arena_format(dump->arena, __VA_ARGS__)

// ---- Operands

static const char *literal(CodeDump *dump, uint64_t value)
{
    enum { LARGEST_DECIMAL = 1 << 16 };
    if (value + LARGEST_DECIMAL <= 2ULL * LARGEST_DECIMAL)
        return FORMAT("#%" PRId64, (int64_t)value);
    return FORMAT("#0x%" PRIx64, value);
}

static void name_inputs(CodeDump *dump, const Input *inputs, size_t count, size_t *named)
{
    for (; *named < count; ++*named) {
        const Input *input = &inputs[*named];
        const char *name =
            input->is_special ? ptx_special_names[input->value] : literal(dump, input->value);
        *map_slot(dump->arena, &dump->inputs, &input->slot, sizeof input->slot) = (void *)name;
    }
}

static unsigned slot_number(Slot slot)
{
    return (slot - (unsigned)sizeof(Warp)) / NARROW_SLOT;
}

static const char *slot_name(CodeDump *dump, Slot slot)
{
    const char *input = map_find(&dump->inputs, &slot, sizeof slot);
    return input ? input : slot < sizeof(Warp) ? "_" : FORMAT("s%u", slot_number(slot));
}

// A cell by its place, even if it starts as a literal, as a memo does.
static const char *cell_place(CodeDump *dump, Slot cell)
{
    return FORMAT("c%u.%zu", slot_number(cell),
                  (cell - sizeof(Warp)) % NARROW_SLOT / sizeof(uint64_t));
}

static const char *cell_name(CodeDump *dump, Slot cell)
{
    const char *input = map_find(&dump->inputs, &cell, sizeof cell);
    return input ? input : cell_place(dump, cell);
}

// These two leave out what changes nothing.
static const char *sum(CodeDump *dump, const char *a, const char *b)
{
    return text_equal(b, "#0") ? a : text_equal(a, "#0") ? b : FORMAT("%s + %s", a, b);
}

static const char *product(CodeDump *dump, const char *a, const char *b)
{
    return text_equal(b, "#1") || text_equal(a, "#0") ? a : FORMAT("%s * %s", a, b);
}

static const char *value_name(CodeDump *dump, const SlotValue *value)
{
    const char *name = sum(dump, slot_name(dump, value->slot), literal(dump, value->offset));
    return value->flip ? FORMAT("%s%s", value->is_predicate ? "!" : "-", name) : name;
}

// "results <- sources", from the operation's slots if it has a vector form.
static const char *operands(CodeDump *dump, const Op *op, bool in_slots)
{
    const Plain *plain = op->plain;
    Text text = {dump->arena};
    for (unsigned i = 0; i < plain->value_count; i++) {
        text_add(&text, i == 0 ? "" : i == plain->result_count ? " <- " : ", ");
        text_add(&text,
                 in_slots ? slot_name(dump, op->slots[i]) : value_name(dump, &plain->values[i]));
    }
    return text_string(&text);
}

static const char *address(CodeDump *dump, const Op *op)
{
    static const char *const extensions[] = {[ADDRESS_NARROW] = "u32",
                                             [ADDRESS_SIGNED_INDEX] = "sext",
                                             [ADDRESS_UNSIGNED_INDEX] = "zext"};
    const char *text = slot_name(dump, op->slots[VECTOR_SLOT]);
    if (op->address_kind != ADDRESS_WIDE)
        text = FORMAT("%s(%s)", extensions[op->address_kind],
                      sum(dump, text, cell_name(dump, op->slots[INNER_SLOT])));
    text = product(dump, text, literal(dump, op->scale));
    text = sum(dump, text, cell_name(dump, op->slots[OUTER_SLOT]));
    return FORMAT("[%s]", sum(dump, text, literal(dump, (uint64_t)op->offset)));
}

static const char *access_operands(CodeDump *dump, const Op *op, const VectorAccess *form)
{
    const Slot *slots = &op->slots[DATA_SLOTS];
    Strings data = {0};
    for (unsigned i = 0; i < form->count; i++)
        ARRAY_PUSH(dump->arena, &data, slot_name(dump, slots[i]));
    const char *registers = text_join(dump->arena, &data, ", "), *memory = address(dump, op);
    const char *text = form->variety == STORE  ? FORMAT("%s <- %s", memory, registers)
                       : form->variety < STORE ? FORMAT("%s <- %s", registers, memory)
                                               : FORMAT("%s <- %s %s %s", registers, memory,
                                                        form->variety <= ADD_FLOAT ? "+=" : "with",
                                                        slot_name(dump, slots[1]));
    return FORMAT("%s, memo %s, port %u%s", text, cell_place(dump, op->slots[MEMO_SLOT]), op->port,
                  dump->decoder->kernel->ports.items[op->port].is_blind_sum ? ", blind" : "");
}

static const char *scalar_step(CodeDump *dump, const ScalarStep *step)
{
    if (!step->keep)
        return FORMAT("forget memo %s", cell_place(dump, step->result));
    const char *a = cell_name(dump, step->a);
    if (step->keep != UINT64_MAX)
        a = FORMAT("%s(%s)", step->sign ? "sext" : "zext", a);
    a = sum(dump, product(dump, a, cell_name(dump, step->b)), cell_name(dump, step->c));
    return FORMAT("%s <- %s", cell_place(dump, step->result), a);
}

// ---- Operations

// Which of an operation's fields its handler reads.
typedef enum OpFields {
    SHOW_NOTHING,
    SHOW_VALUES,
    SHOW_JUMP,
    SHOW_BRANCH,
    SHOW_GUARD,
    SHOW_COMPARISON,
    SHOW_BOUND,
    SHOW_PACKING,
    SHOW_ADDED_CELL,
    SHOW_PARAMETER,
    SHOW_CLOCK,
    SHOW_STATE,
    SHOW_LATCH,
    SHOW_REFUSAL,
} OpFields;

typedef struct NamedHandler {
    Handler *run;
    const char *name;
    OpFields fields;
} NamedHandler;

#define NAMED(handler) handler, #handler

// Any handler but those of the vector forms and accesses, whose tables have their names.
static NamedHandler find_handler(const InstructionSet *set, Handler *run)
{
    const NamedHandler handlers[] = {
        {NAMED(plain_run), SHOW_VALUES},
        {set->jump, "jump", SHOW_JUMP},
        {set->branch[0], "branch", SHOW_BRANCH},
        {set->branch[1], "branch_packed", SHOW_BRANCH},
        {set->guard[0], "guard", SHOW_GUARD},
        {set->guard[1], "guard_packed", SHOW_GUARD},
        {set->branch_if[IF_EQUAL], "branch_if_equal", SHOW_COMPARISON},
        {set->branch_if[IF_LESS], "branch_if_less", SHOW_COMPARISON},
        {set->branch_if[IF_BELOW], "branch_if_below", SHOW_COMPARISON},
        {set->branch_on_bound[IF_EXACTLY], "branch_if_exactly", SHOW_BOUND},
        {set->branch_on_bound[IF_AT_MOST], "branch_if_at_most", SHOW_BOUND},
        {set->branch_on_bound[IF_AT_LEAST], "branch_if_at_least", SHOW_BOUND},
        {set->exit_lanes, "exit_lanes"},
        {set->synchronise, "synchronise", SHOW_VALUES},
        {set->measure_range, "measure_range", SHOW_PACKING},
        {set->pack_predicate, "pack_predicate", SHOW_PACKING},
        {set->add_scalar, "add_scalar", SHOW_ADDED_CELL},
        {NAMED(barrier_wait), SHOW_VALUES},
        {NAMED(call_builtin), SHOW_VALUES},
        {NAMED(call_enter), SHOW_VALUES},
        {NAMED(call_return)},
        {NAMED(general_breathe)},
        {NAMED(general_end_guard)},
        {NAMED(general_fence)},
        {NAMED(general_jump_table), SHOW_VALUES},
        {NAMED(general_refuse), SHOW_REFUSAL},
        {NAMED(general_run_scalars)},
        {NAMED(general_trap)},
        {NAMED(inputs_load_parameter), SHOW_PARAMETER},
        {NAMED(inputs_read_clock), SHOW_CLOCK},
        {NAMED(wait_begin_turn)},
        {NAMED(wait_count_fence)},
        {NAMED(wait_count_wait)},
        {NAMED(wait_end_turn), SHOW_LATCH},
        {NAMED(wait_enter_loop)},
        {NAMED(wait_leave_loop)},
        {NAMED(wait_note_work)},
        {NAMED(wait_until_due)},
        {NAMED(wait_watch_state), SHOW_STATE},
    };
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (handlers[i].run == run)
            return handlers[i];
    return (NamedHandler){run, "(unnamed)"};
}

static const char *condition(CodeDump *dump, const Op *op)
{
    const InstructionSet *set = dump->decoder->set;
    bool is_packed = op->run == set->branch[1] || op->run == set->guard[1];
    return FORMAT("%s %s", op->spare ? "unless" : "if",
                  is_packed ? cell_place(dump, op->slots[0]) : slot_name(dump, op->slots[0]));
}

static const char *fields(CodeDump *dump, const Op *op, size_t place, OpFields shown)
{
    const Slot *slots = op->slots;
    size_t target = place + (size_t)op->target;
    switch (shown) {
    case SHOW_VALUES: return operands(dump, op, false);
    case SHOW_JUMP: return FORMAT("@%zu", target);
    case SHOW_BRANCH: return FORMAT("@%zu %s", target, condition(dump, op));
    case SHOW_GUARD: return condition(dump, op);
    case SHOW_COMPARISON:
        return FORMAT("@%zu %s %s %s %s", target, op->spare ? "unless" : "if",
                      slot_name(dump, slots[0]),
                      op->run == dump->decoder->set->branch_if[IF_EQUAL] ? "==" : "<",
                      slot_name(dump, slots[1]));
    case SHOW_BOUND:
        return FORMAT(
            "@%zu %s %s%s, bound %s", target, op->spare ? "unless" : "if",
            slots[BOUND_BIAS] ? "signed " : "",
            sum(dump, slot_name(dump, slots[BOUND_VECTOR]), cell_name(dump, slots[BOUND_ADDED])),
            cell_name(dump, slots[BOUND_SCALAR]));
    case SHOW_PACKING:
        return FORMAT("%s <- %s", cell_place(dump, slots[0]), slot_name(dump, slots[1]));
    case SHOW_ADDED_CELL:
        return FORMAT("%s <- %s + %s", slot_name(dump, slots[0]), slot_name(dump, slots[1]),
                      cell_name(dump, slots[2]));
    case SHOW_PARAMETER:
        return FORMAT("%s%s <- byte %d", value_name(dump, op->plain->values),
                      op->plain->result_count > 1 ? ", ..." : "", op->offset);
    case SHOW_CLOCK: return slot_name(dump, slots[0]);
    case SHOW_STATE: return FORMAT("@%zu, watching %s", target, operands(dump, op, false));
    case SHOW_LATCH:
        return FORMAT("@%zu%s%s", target, slots[SPIN_MAY_TIME_OUT] ? ", may time out" : "",
                      slots[SPIN_TAKES_TURNS] ? ", takes turns" : "");
    case SHOW_REFUSAL: return op->plain->refusal;
    default: return "";
    }
}

// Gives the name of an operation's handler, and its operands.
static const char *describe(CodeDump *dump, const Op *op, size_t place, const char **text)
{
    const InstructionSet *set = dump->decoder->set;
    for (size_t i = 0; i < COUNT_OF(set->forms); i++)
        for (const VectorForm *form = set->forms[i]; form->run; form++)
            if (form->run == op->run) {
                *text = operands(dump, op, true);
                return form->name;
            }
    for (size_t i = 0; i < COUNT_OF(set->accesses); i++)
        for (const VectorAccess *form = set->accesses[i]; form->run; form++)
            if (form->run == op->run) {
                *text = access_operands(dump, op, form);
                return form->name;
            }
    NamedHandler handler = find_handler(set, op->run);
    *text = fields(dump, op, place, handler.fields);
    return handler.name;
}

// ---- Lines

// An instruction of the function, as it was written.
static const PtxInstruction *original(const CodeDump *dump, uint32_t index)
{
    return &dump->draft->function->ptx->instructions.items[index];
}

// Its listing index, and its line of PTX with the spaces evened out.
static const char *source(CodeDump *dump, uint32_t index)
{
    uint32_t number = original(dump, index)->ptx_line, line = number - dump->draft->body.ptx_line;
    Text text = {dump->arena};
    text_addf(&text, "; [%u] %u: ", dump->draft->start + index, number);
    for (const char *at = line < dump->lines.count ? dump->lines.items[line] : ""; *at; at++)
        if (!isspace((unsigned char)*at))
            text_add_bytes(&text, at, 1);
        else if (text.bytes[text.size - 1] != ' ')
            text_add(&text, " ");
    return text_string(&text);
}

static void add_line(CodeDump *dump, const char *place, const char *name, const char *text,
                     const char *comment)
{
    text_addf(&dump->text, "%7s  %-22s %-44s %s", place, name, text, comment);
    while (dump->text.bytes[dump->text.size - 1] == ' ')
        dump->text.size--;
    text_add(&dump->text, "\n");
}

static void add_operation(CodeDump *dump, const Op *op, size_t place)
{
    const char *text, *name = describe(dump, op, place, &text), *comment = "";
    // An operation that only keeps the books stands for no instruction, and gets no PTX.
    const Plain *plain = op->run == general_run_scalars ? NULL : op->plain;
    const PtxInstruction *form = plain ? plain->instruction : NULL;
    if (form) {
        const PtxInstruction *written = original(dump, op->listed - dump->draft->start);
        comment = source(dump, op->listed - dump->draft->start);
        if (!text_equal(form->mnemonic, written->mnemonic))
            comment = FORMAT("%s (rewritten as %s)", comment, form->mnemonic);
        else if (written->guard && !form->guard)
            comment = FORMAT("%s (fused with its comparison)", comment);
    }
    add_line(dump, FORMAT("%zu", place), name, text, comment);
}

static bool reads_result(const PtxInstruction *reader, const PtxInstruction *writer)
{
    if (!writer->result_count || writer->operands[0].kind != PTX_REGISTER)
        return false;
    uint32_t result = writer->operands[0].index;
    for (unsigned i = reader->result_count; i < reader->operand_count; i++)
        if (reader->operands[i].kind == PTX_REGISTER && reader->operands[i].index == result)
            return true;
    return reader->guard && reader->guard->index == result;
}

// Adds the line of an instruction that has no operation in its block.
static void add_absent(CodeDump *dump, const PtxBlock *block, uint32_t index)
{
    const PtxInstruction *written = original(dump, index);
    const char *fate = "(dropped)", *text = "";
    if (ptx_class(written) == PTX_CLASS_HINT) {
        fate = "(hint)";
    } else if (dump->draft->steps[index].count) {
        fate = dump->is_hoisted[index] ? "(hoisted and scalar)" : "(scalar)";
    } else if (dump->is_hoisted[index]) {
        fate = "(hoisted)";
    } else {
        for (uint32_t reader = index + 1; reader < block->end && !*text; reader++) {
            if (reads_result(original(dump, reader), written)) {
                fate = "(folded)";
                text = FORMAT("into [%u]", dump->draft->start + reader);
            }
        }
    }
    add_line(dump, "-", fate, text, source(dump, index));
}

static void add_heading(CodeDump *dump, uint32_t number)
{
    const PtxBlock *block = &dump->draft->flow->blocks.items[number];
    const Spin *spin = &dump->draft->spins[number];
    const PtxLocation *location = original(dump, block->first)->location;
    text_addf(&dump->text, "  block %u", number);
    if (block->loop == number)
        text_addf(&dump->text, ", heads a loop%s",
                  !spin->spins      ? ""
                  : spin->is_remote ? " that waits for another block or the host"
                                    : " that waits within its block");
    else if (block->loop != PTX_NO_BLOCK)
        text_addf(&dump->text, ", in the loop of block %u", block->loop);
    if (location && location->file)
        text_addf(&dump->text, " (%s:%u)", path_name(location->file), location->line);
    text_add(&dump->text, "\n");
}

static void add_scalar_steps(CodeDump *dump, const PtxBlock *block)
{
    for (uint32_t index = block->first; index < block->end; index++)
        ARRAY_EACH (step, &dump->draft->steps[index])
            add_line(dump, "", "", scalar_step(dump, step), source(dump, index));
}

// Adds the lines of the absent instructions from `*next` up to `end`.
static void add_absences(CodeDump *dump, const PtxBlock *block, uint32_t *next, uint32_t end)
{
    for (; *next < end; ++*next)
        if (ptx_class(&dump->draft->body.instructions.items[*next]) == PTX_CLASS_HINT)
            add_absent(dump, block, *next);
}

// Adds a block's operations, and those of any latches that follow it, up to the place `end`.
static void add_block(CodeDump *dump, uint32_t number, const uint32_t *labels, size_t end)
{
    const PtxFlow *flow = dump->draft->flow;
    const PtxBlock *block = &flow->blocks.items[number];
    uint32_t next = block->first;
    add_heading(dump, number);
    for (size_t place = labels[2 * number]; place < end; place++) {
        const Op *op = &dump->decoder->kernel->code.items[place];
        for (uint32_t loop = block->loop; loop != PTX_NO_BLOCK;
             loop = flow->blocks.items[loop].outer_loop)
            if (place && labels[2 * loop + 1] == place)
                text_addf(&dump->text, "  latch of block %u\n", loop);
        // Absent instructions are put in by index, which for these two is that of the loop's poll.
        // A jump has the index of the block's last instruction, and comes after it.
        bool is_entrance = op->run == wait_begin_turn || op->run == wait_count_wait;
        uint32_t index = op->listed - dump->draft->start;
        if (!is_entrance && index < block->end)
            add_absences(dump, block, &next, index + (op->run == dump->decoder->set->jump));
        add_operation(dump, op, place);
        if (op->run == general_run_scalars)
            add_scalar_steps(dump, block);
    }
    add_absences(dump, block, &next, block->end);
}

CodeDump *dump_begin(Decoder *decoder)
{
    const char *path = getenv("WARPLINT_DUMP_CODE");
    if (!path || !*path)
        return NULL;
    CodeDump *dump = ARENA_NEW(&decoder->scratch, CodeDump);
    *dump = (CodeDump){decoder, &decoder->scratch, path, {&decoder->scratch}};
    text_addf(&dump->text, "kernel %s, on the %s path\n", decoder->kernel->listing->kernel->name,
              decoder->is_plain ? "plain" : decoder->set->name);
    return dump;
}

void dump_function(CodeDump *dump, const Draft *draft, const uint32_t *labels)
{
    const ExecKernel *kernel = dump->decoder->kernel;
    const PtxFunction *function = draft->function->ptx;
    const char *body = function->source->text + function->body_start;
    dump->draft = draft;
    dump->lines =
        text_split(dump->arena,
                   arena_copy(dump->arena, body, function->text_end - function->body_start), '\n');
    dump->is_hoisted = ARENA_ARRAY(dump->arena, bool, function->instructions.count);
    ARRAY_EACH (hoisted, &draft->hoisted)
        dump->is_hoisted[hoisted->index] = true;
    name_inputs(dump, kernel->launch_inputs.items, kernel->launch_inputs.count,
                &dump->launch_inputs);
    name_inputs(dump, kernel->block_inputs.items, kernel->block_inputs.count, &dump->block_inputs);

    text_addf(&dump->text, "function %s, at address %s\n", function->name,
              literal(dump, FUNCTION_BASE + function->index));
    if (dump->prologue < kernel->prologue.count)
        text_add(&dump->text, "  prologue\n");
    for (; dump->prologue < kernel->prologue.count; dump->prologue++)
        add_operation(dump, &kernel->prologue.items[dump->prologue], dump->prologue);
    const PtxIndices *order = &draft->flow->order;
    for (size_t i = 0; i < order->count; i++)
        add_block(dump, order->items[i], labels,
                  i + 1 < order->count ? labels[2 * order->items[i + 1]] : kernel->code.count);
}

// One write, so that kernels which several processes decode at once are not mixed up.
bool dump_end(CodeDump *dump, Error *error)
{
    const ExecKernel *kernel = dump->decoder->kernel;
    Text *text = &dump->text;
    text_addf(text, "end: %zu operations, %u narrow slots a warp, %u bytes of stack a thread%s\n\n",
              kernel->code.count, slot_number(kernel->warp_size), kernel->stack_size,
              kernel->keeps_warps_apart ? "; each warp runs alone" : "");
    int file = text_equal(dump->path, "-")
                   ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)
                   : open(dump->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    errno = file < 0 ? errno : ENOSPC; // which a short write leaves as it is
    bool is_written = file >= 0 && write(file, text->bytes, text->size) == (ssize_t)text->size;
    int cause = errno;
    if (file >= 0)
        close(file);
    return is_written || error_set(error, "cannot write to WARPLINT_DUMP_CODE, %s: %s", dump->path,
                                   strerror(cause));
}
