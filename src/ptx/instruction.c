// Parses one instruction: its dotted words, then its operands. Whatever is not understood makes it
// PTX_OP_UNKNOWN, with the offending word in its mnemonic, and parsing goes on.
#include "ptx/parser.h"

#include "support/bits.h"
#include "support/text.h"

typedef struct InstructionReader {
    Parser *parser;
    PtxInstruction instruction;
    PtxOperand operands[PTX_MOST_OPERANDS];
    PtxType last_type;
    uint8_t group;
    bool understood;
    Text mnemonic;
    Token label;
} InstructionReader;

static bool read_shape(PtxInstruction *instruction, const char *word)
{
    char *end;
    if (word[0] != 'm' || word[1] < '1' || word[1] > '9')
        return false;
    instruction->m = (uint16_t)strtoul(word + 1, &end, 10);
    if (*end == 'n')
        instruction->n = (uint16_t)strtoul(end + 1, &end, 10);
    if (*end == 'k')
        instruction->k = (uint16_t)strtoul(end + 1, &end, 10);
    return true;
}

static bool read_dotted(InstructionReader *reader, unsigned *types, unsigned *spaces)
{
    const Parser *parser = reader->parser;
    const struct PtxSymbols *words = parser->module->symbols;
    const Lexer *lexer = &parser->lexer;
    PtxInstruction *instruction = &reader->instruction;
    const char *word = lexer->token.start + 1;
    int found;
    if ((found = parser_dotted(parser, &words->types)) >= 0 &&
        *types < COUNT_OF(instruction->types))
        instruction->types[(*types)++] = reader->last_type = (PtxType)found;
    else if ((found = parser_dotted(parser, &words->spaces)) >= 0 &&
             *spaces < COUNT_OF(instruction->spaces))
        instruction->spaces[(*spaces)++] = (PtxSpace)found;
    else if ((found = parser_dotted(parser, &words->modifiers)) >= 0 &&
             instruction->modifier_count < PTX_MOST_MODIFIERS)
        instruction->modifiers[instruction->modifier_count++] = (uint16_t)found;
    else if (lexer_at(lexer, ".v2") || lexer_at(lexer, ".v4") || lexer_at(lexer, ".v8"))
        instruction->vector = (uint8_t)(word[1] - '0');
    else
        return read_shape(instruction, word) || text_starts_with(word, "L1::") ||
               text_starts_with(word, "L2::");
    return true;
}

static PtxOperand *add_operand(InstructionReader *reader, PtxOperand operand)
{
    uint32_t *count = &reader->instruction.operand_count;
    if (*count == PTX_MOST_OPERANDS) {
        reader->understood = false;
        --*count;
    }
    operand.group = reader->group;
    reader->operands[*count] = operand;
    return &reader->operands[(*count)++];
}

// Registers are numbered as they are first used, so that unused ones cost nothing.
static uint32_t register_index(Parser *parser, Binding *binding)
{
    if (binding->number == PTX_UNUSED) {
        bool is_pair = binding->type == PTX_B128;
        binding->number = parser->function->registers.count;
        for (int i = 0; i <= is_pair; i++)
            ARRAY_PUSH(parser->arena, &parser->function->registers,
                       is_pair ? PTX_B64 : binding->type);
    }
    return (uint32_t)binding->number;
}

static PtxOperand *read_register(InstructionReader *reader, Binding *binding)
{
    Parser *parser = reader->parser;
    uint32_t index = register_index(parser, binding);
    PtxOperand *operand = add_operand(reader, (PtxOperand){PTX_REGISTER, .index = index});
    if (binding->type == PTX_B128)
        add_operand(reader, (PtxOperand){PTX_REGISTER, .index = index + 1});
    if (parser->lexer.token.kind == TOKEN_DOTTED) {
        Token selector = lexer_take(&parser->lexer);
        operand->selector = arena_copy(parser->arena, selector.start + 1, selector.size - 1);
    }
    return operand;
}

static PtxOperand read_outer_name(InstructionReader *reader, Token token)
{
    Parser *parser = reader->parser;
    const PtxModule *module = parser->module;
    size_t size = token.size;
    if (parser->lexer.token.kind == TOKEN_DOTTED && parser->lexer.token.start == token.start + size)
        size += lexer_take(&parser->lexer).size;
    const char *name = arena_copy(&parser->scratch, token.start, size);
    int special = parser_word(&module->symbols->specials, name, size);
    if (special >= 0)
        return (PtxOperand){PTX_SPECIAL, .special = (PtxSpecial)special};
    const PtxVariable *variable = ptx_variable(module, &parser->unit->source, name);
    if (variable)
        return (PtxOperand){PTX_VARIABLE, .variable = variable};
    PtxFunction *function = ptx_function(module, &parser->unit->source, name);
    if (function)
        return (PtxOperand){PTX_FUNCTION, .function = function};
    if (!text_equal(name, "_")) {
        reader->understood = false;
        text_addf(&reader->mnemonic, " %.80s", name);
    }
    return (PtxOperand){PTX_SINK};
}

static PtxOperand *read_name(InstructionReader *reader)
{
    Parser *parser = reader->parser;
    Token name = lexer_take(&parser->lexer);
    Binding *binding = parser_find(parser, parser->scope, name);
    if (binding && binding->kind == BOUND_REGISTER)
        return read_register(reader, binding);
    if (binding && binding->kind == BOUND_VARIABLE)
        return add_operand(reader, (PtxOperand){PTX_VARIABLE, .variable = binding->variable});
    return add_operand(reader, read_outer_name(reader, name));
}

static bool at_negated_name(const Lexer *lexer)
{
    if (!lexer_at(lexer, "!") && !lexer_at(lexer, "-"))
        return false;
    Lexer ahead = *lexer;
    lexer_take(&ahead);
    return ahead.token.kind == TOKEN_NAME;
}

// A literal has the last type that its instruction names. The two values that slct chooses between
// have the first.
static PtxType literal_type(const InstructionReader *reader)
{
    bool is_choice = reader->instruction.opcode == PTX_OP_SLCT && reader->group < 3;
    return is_choice ? reader->instruction.types[0] : reader->last_type;
}

static void read_scalar(InstructionReader *reader, bool is_address)
{
    Parser *parser = reader->parser;
    Lexer *lexer = &parser->lexer;
    bool negated = at_negated_name(lexer);
    if (negated)
        lexer_take(lexer);
    PtxOperand *operand;
    if (parser_at_constant(parser)) {
        uint64_t bits = parse_constant(parser, literal_type(reader));
        operand = add_operand(reader, (PtxOperand){PTX_LITERAL, .value = bits});
    } else if (lexer->token.kind == TOKEN_NAME) {
        operand = read_name(reader);
        if (lexer_accept(lexer, "+") || lexer_at(lexer, "-"))
            operand->value = parse_constant(parser, PTX_S64);
    } else {
        lexer_fail_expected(lexer, "an operand");
        return;
    }
    operand->negated = negated;
    operand->is_address = is_address;
}

static void read_list(InstructionReader *reader, const char *closing)
{
    Lexer *lexer = &reader->parser->lexer;
    if (!lexer_at(lexer, closing))
        do
            read_scalar(reader, false);
        while (lexer_accept(lexer, ","));
    lexer_expect(lexer, closing);
}

static void read_values(InstructionReader *reader)
{
    if (lexer_accept(&reader->parser->lexer, "{"))
        read_list(reader, "}");
    else
        read_scalar(reader, false);
}

static void read_group(InstructionReader *reader)
{
    Lexer *lexer = &reader->parser->lexer;
    if (lexer_accept(lexer, "[")) {
        read_scalar(reader, true);
        while (lexer_accept(lexer, ","))
            read_values(reader);
        lexer_expect(lexer, "]");
    } else {
        read_values(reader);
        if (lexer_accept(lexer, "|"))
            read_scalar(reader, false);
    }
    reader->group++;
}

// call (results), target, (arguments), prototype; with all but the target optional.
static void read_call(InstructionReader *reader)
{
    Lexer *lexer = &reader->parser->lexer;
    if (lexer_accept(lexer, "(")) {
        read_list(reader, ")");
        lexer_expect(lexer, ",");
        reader->instruction.result_count = (uint8_t)reader->instruction.operand_count;
        reader->group++;
    }
    read_scalar(reader, false);
    reader->group++;
    while (lexer_accept(lexer, ",")) {
        if (lexer_accept(lexer, "("))
            read_list(reader, ")");
        else
            lexer_expect_kind(lexer, TOKEN_NAME, "a prototype");
    }
}

static void read_branch(InstructionReader *reader)
{
    Lexer *lexer = &reader->parser->lexer;
    if (reader->instruction.opcode == PTX_OP_BRX) {
        read_group(reader);
        reader->understood &= reader->instruction.operand_count == 1;
        lexer_expect(lexer, ",");
    }
    reader->label = lexer_expect_kind(lexer, TOKEN_NAME, "a label");
    add_operand(reader, (PtxOperand){PTX_LABEL});
}

static bool writes_first_group(const PtxInstruction *instruction)
{
    switch (ptx_class(instruction)) {
    case PTX_CLASS_BARRIER: return ptx_has(instruction, PTX_MOD_RED);
    case PTX_CLASS_FENCE:
    case PTX_CLASS_HINT:
    case PTX_CLASS_CONTROL: return false;
    default: return instruction->opcode != PTX_OP_CP && instruction->opcode != PTX_OP_STACKRESTORE;
    }
}

static void read_operands(InstructionReader *reader)
{
    Lexer *lexer = &reader->parser->lexer;
    PtxInstruction *instruction = &reader->instruction;
    if (instruction->opcode == PTX_OP_CALL) {
        read_call(reader);
    } else if (instruction->opcode == PTX_OP_BRA || instruction->opcode == PTX_OP_BRX) {
        read_branch(reader);
    } else if (!lexer_at(lexer, ";")) {
        read_group(reader);
        if (writes_first_group(instruction) && !reader->operands[0].is_address)
            instruction->result_count = (uint8_t)instruction->operand_count;
        for (unsigned i = 0; i < instruction->result_count; i++)
            reader->understood &=
                reader->operands[i].kind == PTX_REGISTER || reader->operands[i].kind == PTX_SINK;
        while (lexer_accept(lexer, ","))
            read_group(reader);
    }
    lexer_expect(lexer, ";");
}

const PtxOperand *parse_guard(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    PtxOperand *guard = ARENA_NEW(parser->arena, PtxOperand);
    guard->negated = lexer_accept(lexer, "!");
    Binding *binding = parser_find(parser, parser->scope, lexer->token);
    if (binding && binding->kind == BOUND_REGISTER && binding->type == PTX_PRED)
        guard->index = register_index(parser, binding);
    else
        lexer_fail_expected(lexer, "a predicate register");
    lexer_take(lexer);
    return guard;
}

void parse_instruction(Parser *parser, const PtxOperand *guard, Token opcode)
{
    Lexer *lexer = &parser->lexer;
    int known = parser_word(&parser->module->symbols->opcodes, opcode.start, opcode.size);
    InstructionReader reader = {
        .parser = parser, .understood = known >= 0, .mnemonic = {&parser->scratch}};
    PtxInstruction *instruction = &reader.instruction;
    *instruction = (PtxInstruction){.opcode = known >= 0 ? (PtxOpcode)known : PTX_OP_UNKNOWN,
                                    .vector = 1,
                                    .guard = guard,
                                    .ptx_line = opcode.line,
                                    .location = parser->location,
                                    .function = parser->function};
    text_add_bytes(&reader.mnemonic, opcode.start, opcode.size);
    for (unsigned types = 0, spaces = 0; lexer->token.kind == TOKEN_DOTTED; lexer_take(lexer)) {
        reader.understood &= read_dotted(&reader, &types, &spaces);
        text_add_bytes(&reader.mnemonic, lexer->token.start, lexer->token.size);
    }
    bool is_refused = ptx_class(instruction) == PTX_CLASS_REFUSED;
    if (reader.understood && !is_refused)
        read_operands(&reader);
    else
        lexer_skip_statement(lexer);
    if (!reader.understood && !is_refused) {
        instruction->opcode = PTX_OP_UNKNOWN;
        instruction->operand_count = instruction->result_count = 0;
    }
    PtxFunction *function = parser->function;
    if (reader.label.size && reader.understood)
        ARRAY_PUSH(&parser->scratch, &parser->branches,
                   (PendingBranch){function->instructions.count, parser->scope, reader.label});
    instruction->mnemonic = arena_string(parser->arena, text_string(&reader.mnemonic));
    instruction->operands =
        arena_copy(parser->arena, reader.operands, instruction->operand_count * sizeof(PtxOperand));
    ARRAY_PUSH(parser->arena, &function->instructions, *instruction);
    if (function->instructions.count > PTX_MOST_INSTRUCTIONS)
        lexer_fail(lexer, "a function may have at most %d instructions", PTX_MOST_INSTRUCTIONS);
}
