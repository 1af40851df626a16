// Looks an instruction up in the tables of vector handlers, and builds its operation.
#include "exec/decode/select.h"

#include "exec/barrier.h"
#include "exec/call.h"
#include "exec/decode/layout.h"
#include "exec/decode/slots.h"
#include "exec/events.h"
#include "exec/general.h"
#include "exec/inputs.h"
#include "exec/plain.h"
#include "exec/transfer.h"
#include "support/bits.h"

#define SCRATCH_SLOT ((Slot)offsetof(Warp, scratch))

typedef ARRAY(const VectorForm *) VectorForms;

static void add_forms(Decoder *decoder, const VectorForm *form)
{
    for (; form->run; form++)
        for (const char *word = form->spellings; *word; word += strspn(word, " ")) {
            size_t size = strcspn(word, " ");
            VectorForms **forms =
                (VectorForms **)map_slot(&decoder->scratch, &decoder->forms, word, size);
            if (!*forms)
                *forms = ARENA_NEW(&decoder->scratch, VectorForms);
            ARRAY_PUSH(&decoder->scratch, *forms, form);
            word += size;
        }
}

void select_prepare(Decoder *decoder)
{
    for (size_t i = 0; i < COUNT_OF(decoder->set->forms) && !decoder->is_plain; i++)
        add_forms(decoder, decoder->set->forms[i]);
}

static Slot find_input(Decoder *decoder, Input input)
{
    ExecKernel *kernel = decoder->kernel;
    uint64_t key[] = {input.value, 4U * input.is_scalar + 2U * input.is_wide + input.is_special};
    void **known = map_slot(&decoder->scratch, &decoder->inputs, key, sizeof key);
    if (!*known) {
        input.slot =
            input.is_scalar ? slots_add_cells(decoder, 1) : slots_add(decoder, input.is_wide);
        input.is_constant = !input.is_special;
        *known = (void *)(uintptr_t)input.slot;
        if (input.is_special && special_is_per_block((PtxSpecial)input.value))
            ARRAY_PUSH(decoder->arena, &kernel->block_inputs, input);
        else
            ARRAY_PUSH(decoder->arena, &kernel->launch_inputs, input);
    }
    return (Slot)(uintptr_t)*known;
}

static Slot input_slot(Decoder *decoder, bool is_wide, bool is_special, uint64_t value)
{
    return find_input(decoder,
                      (Input){0, is_wide, is_special, false, is_wide ? value : (uint32_t)value});
}

Slot select_scalar(Decoder *decoder, bool is_special, uint64_t value)
{
    return find_input(decoder, (Input){0, false, is_special, true, value});
}

Slot select_word(Decoder *decoder, const Draft *draft, const PtxOperand *operand)
{
    return operand->kind == PTX_REGISTER ? draft->registers[operand->index].slot
                                         : input_slot(decoder, false, false, operand->value);
}

Slot select_literal(Decoder *decoder, bool is_wide, uint64_t value)
{
    return input_slot(decoder, is_wide, false, value);
}

Slot select_special(Decoder *decoder, PtxSpecial special)
{
    return input_slot(decoder, special_is_wide(special), true, special);
}

static Slot zero_slot(Decoder *decoder)
{
    return input_slot(decoder, false, false, 0);
}

// The bits that an operand's `negated` flips. The meanings of video instructions negate for
// themselves.
static uint64_t negation(const PtxInstruction *instruction, bool is_predicate)
{
    PtxType type = instruction->types[0];
    uint64_t sign = low_mask(ptx_types[type].bits) ^ low_mask(ptx_types[type].bits) >> 1;
    if (instruction->opcode != PTX_OP_FMA)
        return is_predicate;
    return type == PTX_F16X2 || type == PTX_BF16X2 || type == PTX_F32X2
               ? sign | sign >> ptx_types[type].bits / 2
               : sign;
}

static bool variable_value(Decoder *decoder, const Draft *draft, const PtxInstruction *instruction,
                           const PtxOperand *operand, SlotValue *value, Error *error)
{
    VariableAddress address;
    PtxSpace space = operand->variable->space;
    if (!layout_address(decoder, operand->variable, &address, error))
        return false;
    value->slot = address.is_in_frame ? draft->function->frame : zero_slot(decoder);
    value->offset += address.value;
    if (operand->is_address && instruction->spaces[0] == PTX_GENERIC && space != PTX_GLOBAL &&
        space != PTX_CONST)
        value->offset += space == PTX_SHARED ? SHARED_WINDOW : LOCAL_WINDOW;
    return true;
}

SlotValue select_register(const Draft *draft, uint32_t index)
{
    PtxType type = draft->body.registers.items[index];
    return (SlotValue){draft->registers[index].slot, type_is_wide(type), type == PTX_PRED,
                       .keep = low_mask(ptx_types[type].bits)};
}

static bool plain_value(Decoder *decoder, const Draft *draft, const PtxInstruction *instruction,
                        const PtxOperand *operand, SlotValue *value, Error *error)
{
    *value = (SlotValue){.offset = operand->value, .keep = UINT64_MAX};
    switch (operand->kind) {
    case PTX_REGISTER:
        *value = select_register(draft, operand->index);
        value->offset = operand->value;
        value->is_uniform = draft->registers[operand->index].is_uniform;
        value->is_last_read = draft->registers[operand->index].is_transient &&
                              draft->registers[operand->index].last_user == instruction;
        break;
    case PTX_SPECIAL:
        value->slot = select_special(decoder, operand->special);
        value->is_wide = special_is_wide(operand->special);
        break;
    case PTX_SINK: value->slot = SCRATCH_SLOT; break;
    case PTX_VARIABLE: return variable_value(decoder, draft, instruction, operand, value, error);
    case PTX_FUNCTION: value->offset = FUNCTION_BASE + operand->function->index; // fall through
    default: value->slot = zero_slot(decoder);
    }
    value->flip = operand->negated ? negation(instruction, value->is_predicate) : 0;
    return true;
}

static bool choose_call(const PtxInstruction *instruction, Plain *plain, Op *op, Error *error)
{
    const PtxFunction *callee = ptx_callee(instruction);
    if (!callee || callee->is_defined)
        return true;
    op->run = call_builtin;
    unsigned arguments = instruction->operand_count - instruction->result_count - 1;
    if (arguments != callee->parameters.count || instruction->result_count > callee->results.count)
        return error_set(error, "it does not match the declaration of `%s`", callee->name);
    return semantic_choose_builtin(callee, &plain->semantic, error);
}

static bool choose_barrier(Decoder *decoder, const PtxInstruction *instruction, Plain *plain,
                           Op *op, Error *error)
{
    if (ptx_has(instruction, PTX_MOD_CLUSTER))
        return error_set(error, "there is no support for thread block clusters");
    if (instruction->operand_count <= 2U * instruction->result_count)
        return error_set(error, "it has too few operands");
    op->run = barrier_choose(instruction, &plain->semantic) ? plain_run : NULL;
    decoder->kernel->keeps_warps_apart |= barrier_names_count(instruction);
    return true;
}

static bool choose_plain(Decoder *decoder, const PtxInstruction *instruction, Plain *plain, Op *op,
                         Error *error)
{
    switch (ptx_class(instruction)) {
    case PTX_CLASS_CONTROL: return choose_call(instruction, plain, op, error);
    case PTX_CLASS_BARRIER: return choose_barrier(decoder, instruction, plain, op, error);
    case PTX_CLASS_FENCE: op->run = general_fence; return true;
    default: op->run = plain_run;
    }
    if (transfer_choose(instruction, &plain->semantic))
        return plain->semantic.run || error_set(error, "this form of it is not supported");
    return semantic_choose(decoder->arena, instruction, &plain->semantic, error);
}

// The slot that holds an operand as a form's `letter` wants it, or 0.
static Slot vector_slot(Decoder *decoder, const Draft *draft, const PtxOperand *operand,
                        const SlotValue *value, char letter, bool is_result)
{
    bool is_wide = letter == 'w', is_predicate = letter == 'p';
    if (operand->kind == PTX_SINK)
        return is_result ? SCRATCH_SLOT : 0;
    if (letter == 'u' && operand->kind != PTX_LITERAL &&
        !(operand->kind == PTX_REGISTER && draft->registers[operand->index].is_uniform))
        return 0;
    if (operand->kind == PTX_REGISTER || operand->kind == PTX_SPECIAL) {
        unsigned bits = is_result ? register_bits(draft, operand) : 0;
        bool fits = value->is_wide == is_wide && value->is_predicate == is_predicate &&
                    (!is_result || (letter == 'h' ? bits == 16 : bits != 16 && bits != 8));
        return fits && !value->offset && !operand->selector ? value->slot : 0;
    }
    if (value->slot != zero_slot(decoder))
        return 0;
    return input_slot(decoder, is_wide, false, is_predicate ? -(value->offset & 1) : value->offset);
}

static bool try_form(Decoder *decoder, const Draft *draft, const VectorForm *form, Op *op)
{
    const PtxInstruction *instruction = op->plain->instruction;
    if (strcspn(form->signature, ":") != instruction->result_count ||
        strlen(form->signature) != instruction->operand_count + 1)
        return false;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const PtxOperand *operand = &instruction->operands[i];
        bool is_result = i < instruction->result_count;
        op->slots[i] = vector_slot(decoder, draft, operand, &op->plain->values[i],
                                   form->signature[i + !is_result], is_result);
        // A contracted fma's mnemonic tells its form what to negate.
        if (!op->slots[i] || (operand->negated && instruction->opcode != PTX_OP_FMA))
            return false;
    }
    op->run = form->run;
    return true;
}

static AccessVariety variety_of_atomic(const PtxInstruction *atomic)
{
    static const struct {
        PtxModifier operation;
        AccessVariety of_signed, of_unsigned;
    } varieties[] = {
        {PTX_MOD_ADD, ADD_INTEGER, ADD_INTEGER}, {PTX_MOD_MIN, MIN_SIGNED, MIN_UNSIGNED},
        {PTX_MOD_MAX, MAX_SIGNED, MAX_UNSIGNED}, {PTX_MOD_AND, AND_BITS, AND_BITS},
        {PTX_MOD_OR, OR_BITS, OR_BITS},          {PTX_MOD_XOR, XOR_BITS, XOR_BITS},
        {PTX_MOD_INC, NO_VARIETY, INCREMENT},    {PTX_MOD_DEC, NO_VARIETY, DECREMENT},
        {PTX_MOD_EXCH, EXCHANGE, EXCHANGE},      {PTX_MOD_CAS, COMPARE_AND_SWAP, COMPARE_AND_SWAP}};
    PtxTypeKind kind = ptx_types[atomic->types[0]].kind;
    if (kind == PTX_KIND_FLOAT)
        return ptx_has(atomic, PTX_MOD_ADD) && !ptx_has(atomic, PTX_MOD_NOFTZ) ? ADD_FLOAT
                                                                               : NO_VARIETY;
    for (size_t i = 0; i < COUNT_OF(varieties); i++)
        if (ptx_has(atomic, varieties[i].operation))
            return kind == PTX_KIND_SIGNED ? varieties[i].of_signed : varieties[i].of_unsigned;
    return NO_VARIETY;
}

// How many of an access's operands, after its address, are data.
static unsigned data_sources(const PtxInstruction *access)
{
    return access->opcode == PTX_OP_LD ? 0 : access->vector + ptx_has(access, PTX_MOD_CAS);
}

static const VectorAccess *find_access(const Decoder *decoder, const Draft *draft,
                                       const PtxInstruction *access)
{
    const PtxTypeInfo *type = &ptx_types[access->types[0]];
    bool is_load = access->opcode == PTX_OP_LD, is_atomic = !is_load && access->opcode != PTX_OP_ST;
    unsigned end = access->result_count + 1 + data_sources(access);
    bool is_ordered = ptx_is_coherent(access) || ptx_has(access, PTX_MOD_RELEASE);
    // Polled values must be read and written in one piece, and only the plain path promises that.
    if (decoder->is_plain || (access->vector > 1 && decoder->kernel->may_spin && is_ordered) ||
        access->result_count > access->vector ||
        (is_load && access->result_count != access->vector) || access->operand_count < end)
        return NULL;
    unsigned bits = 0; // of the registers, which must agree
    for (unsigned i = 0; i < end; i++) {
        const PtxOperand *operand = &access->operands[i];
        if (operand->is_address || operand->kind == PTX_LITERAL || operand->kind == PTX_SINK)
            continue;
        if (operand->kind != PTX_REGISTER || operand->value)
            return NULL;
        unsigned own = register_bits(draft, operand);
        if (own < type->bits || (bits && own != bits))
            return NULL;
        bits = own;
    }
    bits = bits ? bits : type->bits;
    bool extends = is_load && type->kind == PTX_KIND_SIGNED && bits > type->bits;
    AccessVariety variety = is_atomic   ? variety_of_atomic(access)
                            : !is_load  ? STORE
                            : !extends  ? LOAD
                            : bits < 32 ? LOAD_SIGNED_SHORT
                                        : LOAD_SIGNED;
    for (const VectorAccess *form = decoder->set->accesses[is_atomic]; form->bytes; form++)
        if (form->variety == variety && form->bytes * 8U == type->bits &&
            form->count == access->vector && form->is_wide == (bits > 32))
            return form;
    return NULL;
}

bool select_has_vector_access(Decoder *decoder, const Draft *draft, const PtxInstruction *access)
{
    Semantic semantic = {0};
    Error ignored;
    const PtxOperand *address = ptx_address(access);
    if (!address || address != &access->operands[access->result_count] ||
        (address->kind == PTX_REGISTER && (int64_t)address->value != (int32_t)address->value) ||
        !find_access(decoder, draft, access))
        return false;
    return transfer_choose(access, &semantic)
               ? semantic.run != NULL
               : semantic_choose(&decoder->scratch, access, &semantic, &ignored);
}

// The vector of a variable's address is its function's frame, or zero if it is in none. Frames move
// between calls, so then the memo is wiped each time.
static Addressing address_variable(Decoder *decoder, const Draft *draft, const SlotValue *address,
                                   Op *op)
{
    Addressing addressing = {ADDRESS_UNSIGNED_INDEX, 1, select_scalar(decoder, false, 0),
                             select_scalar(decoder, false, address->offset),
                             slots_add_cells(decoder, sizeof(AddressMemo) / sizeof(uint64_t))};
    Slot zero = addressing.inner;
    if (address->slot == zero_slot(decoder))
        ARRAY_PUSH(decoder->arena, &decoder->kernel->launch_inputs,
                   (Input){addressing.memo, .is_scalar = true});
    else
        ARRAY_PUSH(&decoder->scratch, &draft->steps[op->listed - draft->start],
                   (ScalarStep){addressing.memo, zero, zero, zero});
    op->slots[VECTOR_SLOT] = address->slot;
    return addressing;
}

static void try_access(Decoder *decoder, const Draft *draft, SlotValue *values, Op *op)
{
    const PtxInstruction *access = op->plain->instruction;
    Addressing addressing = draft->addressings[op->listed - draft->start];
    SlotValue *address = &values[access->result_count];
    if (addressing.memo) {
        op->offset = (int32_t)address->offset;
        op->slots[VECTOR_SLOT] = address->slot == zero_slot(decoder)
                                     ? input_slot(decoder, true, false, 0)
                                     : address->slot;
    } else if (select_has_vector_access(decoder, draft, access) &&
               ptx_address(access)->kind == PTX_VARIABLE) {
        addressing = address_variable(decoder, draft, address, op);
    } else {
        return;
    }
    const VectorAccess *form = find_access(decoder, draft, access);
    op->slots[INNER_SLOT] = addressing.inner;
    op->slots[OUTER_SLOT] = addressing.outer;
    op->slots[MEMO_SLOT] = addressing.memo;
    op->scale = addressing.scale;
    op->address_kind = (uint8_t)addressing.kind;
    *address = (SlotValue){SCRATCH_SLOT, true, .keep = UINT64_MAX}; // as recover_access leaves it
    Slot *data = &op->slots[DATA_SLOTS];
    for (unsigned i = 0; i < access->result_count; i++)
        *data++ = values[i].slot;
    if (access->opcode == PTX_OP_RED)
        *data++ = SCRATCH_SLOT;
    for (unsigned i = 1; i <= data_sources(access); i++)
        *data++ = address[i].slot == zero_slot(decoder)
                      ? input_slot(decoder, form->is_wide, false, address[i].offset)
                      : address[i].slot;
    op->run = form->run;
    const PtxOperand *old = access->result_count ? access->operands : NULL;
    Port *port = &decoder->kernel->ports.items[op->port];
    port->keeps_old = old && old->kind != PTX_SINK && register_read_count(draft, old->index);
    port->is_blind_sum =
        form->variety == ADD_INTEGER && !decoder->orders_memory && !port->keeps_old;
    port->may_use_tiles = !decoder->polls && !decoder->orders_memory && !decoder->kernel->may_spin;
}

static void try_vector(Decoder *decoder, const Draft *draft, SlotValue *values, Op *op)
{
    const PtxInstruction *instruction = op->plain->instruction;
    int64_t parameter = layout_parameter_read(decoder, instruction);
    Slot added = draft->added_scalars[op->listed - draft->start];
    if (parameter >= 0) {
        op->run = inputs_load_parameter;
        op->offset = (int32_t)parameter;
        return;
    }
    if (instruction_is_access(instruction)) {
        try_access(decoder, draft, values, op);
        return;
    }
    const VectorForms *forms = map_get(&decoder->forms, instruction->mnemonic);
    for (size_t i = 0; forms && i < forms->count && op->run == plain_run; i++)
        try_form(decoder, draft, forms->items[i], op);
    if (added && !draft->registers[instruction->operands[0].index].is_invariant) {
        op->run = decoder->set->add_scalar;
        op->slots[2] = added;
    }
    op->spare = instruction->result_count && !instruction->guard ? ALL_LANES : 0;
    for (unsigned i = 0; i < instruction->result_count; i++)
        if (instruction->operands[i].kind == PTX_REGISTER &&
            !draft->registers[instruction->operands[i].index].is_transient)
            op->spare = 0;
}

static void add_ports(Decoder *decoder, const PtxInstruction *instruction, Op *op)
{
    PtxClass class = ptx_class(instruction);
    if (class != PTX_CLASS_MEMORY && class != PTX_CLASS_TEXTURE &&
        instruction->opcode != PTX_OP_WMMA)
        return;
    op->port = (uint32_t)decoder->kernel->ports.count;
    for (int i = 0; i <= (instruction->opcode == PTX_OP_CP); i++)
        ARRAY_PUSH(decoder->arena, &decoder->kernel->ports,
                   (Port){{.pattern = &pattern_none,
                           .instruction = op->listed,
                           .ordering = events_ordering(instruction)},
                          .lowest = UINT64_MAX});
}

Op select_operation(Decoder *decoder, const Draft *draft, const PtxInstruction *instruction,
                    uint32_t index)
{
    Plain *plain = ARENA_NEW(decoder->arena, Plain);
    unsigned count = instruction->opcode == PTX_OP_BRX ? 1 : instruction->operand_count;
    SlotValue *values = ARENA_ARRAY(decoder->arena, SlotValue, count);
    *plain = (Plain){arena_copy(decoder->arena, instruction, sizeof *instruction), .values = values,
                     .result_count = instruction->result_count, .value_count = count};
    Op op = {.listed = draft->start + index, .plain = plain};
    Error error;
    bool supported = choose_plain(decoder, plain->instruction, plain, &op, &error);
    for (unsigned i = 0; i < count && supported; i++)
        supported =
            plain_value(decoder, draft, instruction, &instruction->operands[i], &values[i], &error);
    if (!supported) {
        op.run = general_refuse;
        plain->refusal = arena_format(
            decoder->arena, "cannot run `%s`: %s",
            decoder->kernel->listing->instructions.items[op.listed]->mnemonic, error.message);
    } else if (op.run == plain_run) {
        add_ports(decoder, instruction, &op);
        try_vector(decoder, draft, values, &op);
    }
    return op;
}
