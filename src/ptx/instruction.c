// One instruction: its dotted words, then its operands. Whatever is not understood makes it
// PTX_OP_UNKNOWN, with the offending word in its mnemonic, and parsing goes on.
#include "ptx/parser.h"

#include "support/bits.h"
#include "support/text.h"

typedef struct Reading {
    Parser *parser;
    PtxInstruction instruction;
    PtxOperand operands[PTX_MOST_OPERANDS];
    PtxType last_type;
    uint8_t group;
    bool understood;
    Text mnemonic;
    Token label;
} Reading;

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

static bool read_dotted(Reading *reading, unsigned *types, unsigned *spaces)
{
    const Parser *parser = reading->parser;
    const struct PtxSymbols *words = parser->module->symbols;
    const Lexer *lexer = &parser->lexer;
    PtxInstruction *instruction = &reading->instruction;
    const char *word = lexer->token.start + 1;
    int found;
    if ((found = parser_dotted(parser, &words->types)) >= 0 &&
        *types < COUNT_OF(instruction->types))
        instruction->types[(*types)++] = reading->last_type = (PtxType)found;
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

static PtxOperand *add_operand(Reading *reading, PtxOperand operand)
{
    uint32_t *count = &reading->instruction.operand_count;
    if (*count == PTX_MOST_OPERANDS) {
        reading->understood = false;
        --*count;
    }
    operand.group = reading->group;
    reading->operands[*count] = operand;
    return &reading->operands[(*count)++];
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

static PtxOperand *read_register(Reading *reading, Binding *binding)
{
    Parser *parser = reading->parser;
    uint32_t index = register_index(parser, binding);
    PtxOperand *operand = add_operand(reading, (PtxOperand){PTX_REGISTER, .index = index});
    if (binding->type == PTX_B128)
        add_operand(reading, (PtxOperand){PTX_REGISTER, .index = index + 1});
    if (parser->lexer.token.kind == TOKEN_DOTTED) {
        Token selector = lexer_take(&parser->lexer);
        operand->selector = arena_copy(parser->arena, selector.start + 1, selector.size - 1);
    }
    return operand;
}

static PtxOperand read_outer_name(Reading *reading, Token token)
{
    Parser *parser = reading->parser;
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
        reading->understood = false;
        text_addf(&reading->mnemonic, " %.80s", name);
    }
    return (PtxOperand){PTX_SINK};
}

static PtxOperand *read_name(Reading *reading)
{
    Parser *parser = reading->parser;
    Token name = lexer_take(&parser->lexer);
    Binding *binding = parser_find(parser, parser->scope, name);
    if (binding && binding->kind == BOUND_REGISTER)
        return read_register(reading, binding);
    if (binding && binding->kind == BOUND_VARIABLE)
        return add_operand(reading, (PtxOperand){PTX_VARIABLE, .variable = binding->variable});
    return add_operand(reading, read_outer_name(reading, name));
}

static bool at_negated_name(const Lexer *lexer)
{
    if (!lexer_at(lexer, "!") && !lexer_at(lexer, "-"))
        return false;
    Lexer ahead = *lexer;
    lexer_take(&ahead);
    return ahead.token.kind == TOKEN_NAME;
}

// The last type written, but for the two values that slct chooses between.
static PtxType literal_type(const Reading *reading)
{
    bool is_choice = reading->instruction.opcode == PTX_OP_SLCT && reading->group < 3;
    return is_choice ? reading->instruction.types[0] : reading->last_type;
}

static void read_scalar(Reading *reading, bool is_address)
{
    Parser *parser = reading->parser;
    Lexer *lexer = &parser->lexer;
    bool negated = at_negated_name(lexer);
    if (negated)
        lexer_take(lexer);
    PtxOperand *operand;
    if (parser_at_constant(parser)) {
        uint64_t bits = parse_constant(parser, literal_type(reading));
        operand = add_operand(reading, (PtxOperand){PTX_LITERAL, .value = bits});
    } else if (lexer->token.kind == TOKEN_NAME) {
        operand = read_name(reading);
        if (lexer_accept(lexer, "+") || lexer_at(lexer, "-"))
            operand->value = parse_constant(parser, PTX_S64);
    } else {
        lexer_fail_expected(lexer, "an operand");
        return;
    }
    operand->negated = negated;
    operand->is_address = is_address;
}

static void read_list(Reading *reading, const char *closing)
{
    Lexer *lexer = &reading->parser->lexer;
    if (!lexer_at(lexer, closing))
        do
            read_scalar(reading, false);
        while (lexer_accept(lexer, ","));
    lexer_expect(lexer, closing);
}

static void read_values(Reading *reading)
{
    if (lexer_accept(&reading->parser->lexer, "{"))
        read_list(reading, "}");
    else
        read_scalar(reading, false);
}

static void read_group(Reading *reading)
{
    Lexer *lexer = &reading->parser->lexer;
    if (lexer_accept(lexer, "[")) {
        read_scalar(reading, true);
        while (lexer_accept(lexer, ","))
            read_values(reading);
        lexer_expect(lexer, "]");
    } else {
        read_values(reading);
        if (lexer_accept(lexer, "|"))
            read_scalar(reading, false);
    }
    reading->group++;
}

// call (results), target, (arguments), prototype; with all but the target optional.
static void read_call(Reading *reading)
{
    Lexer *lexer = &reading->parser->lexer;
    if (lexer_accept(lexer, "(")) {
        read_list(reading, ")");
        lexer_expect(lexer, ",");
        reading->instruction.result_count = (uint8_t)reading->instruction.operand_count;
        reading->group++;
    }
    read_scalar(reading, false);
    reading->group++;
    while (lexer_accept(lexer, ",")) {
        if (lexer_accept(lexer, "("))
            read_list(reading, ")");
        else
            lexer_expect_kind(lexer, TOKEN_NAME, "a prototype");
    }
}

static void read_branch(Reading *reading)
{
    Lexer *lexer = &reading->parser->lexer;
    if (reading->instruction.opcode == PTX_OP_BRX) {
        read_group(reading);
        reading->understood &= reading->instruction.operand_count == 1;
        lexer_expect(lexer, ",");
    }
    reading->label = lexer_expect_kind(lexer, TOKEN_NAME, "a label");
    add_operand(reading, (PtxOperand){PTX_LABEL});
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

static void read_operands(Reading *reading)
{
    Lexer *lexer = &reading->parser->lexer;
    PtxInstruction *instruction = &reading->instruction;
    if (instruction->opcode == PTX_OP_CALL) {
        read_call(reading);
    } else if (instruction->opcode == PTX_OP_BRA || instruction->opcode == PTX_OP_BRX) {
        read_branch(reading);
    } else if (!lexer_at(lexer, ";")) {
        read_group(reading);
        if (writes_first_group(instruction) && !reading->operands[0].is_address)
            instruction->result_count = (uint8_t)instruction->operand_count;
        for (unsigned i = 0; i < instruction->result_count; i++)
            reading->understood &=
                reading->operands[i].kind == PTX_REGISTER || reading->operands[i].kind == PTX_SINK;
        while (lexer_accept(lexer, ","))
            read_group(reading);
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
    Reading reading = {.parser = parser, .understood = known >= 0, .mnemonic = {&parser->scratch}};
    PtxInstruction *instruction = &reading.instruction;
    *instruction = (PtxInstruction){.opcode = known >= 0 ? (PtxOpcode)known : PTX_OP_UNKNOWN,
                                    .vector = 1,
                                    .guard = guard,
                                    .ptx_line = opcode.line,
                                    .location = parser->location,
                                    .function = parser->function};
    text_add_bytes(&reading.mnemonic, opcode.start, opcode.size);
    for (unsigned types = 0, spaces = 0; lexer->token.kind == TOKEN_DOTTED; lexer_take(lexer)) {
        reading.understood &= read_dotted(&reading, &types, &spaces);
        text_add_bytes(&reading.mnemonic, lexer->token.start, lexer->token.size);
    }
    bool is_refused = ptx_class(instruction) == PTX_CLASS_REFUSED;
    if (reading.understood && !is_refused)
        read_operands(&reading);
    else
        lexer_skip_statement(lexer);
    if (!reading.understood && !is_refused) {
        instruction->opcode = PTX_OP_UNKNOWN;
        instruction->operand_count = instruction->result_count = 0;
    }
    PtxFunction *function = parser->function;
    if (reading.label.size && reading.understood)
        ARRAY_PUSH(&parser->scratch, &parser->branches,
                   (PendingBranch){function->instructions.count, parser->scope, reading.label});
    instruction->mnemonic = arena_string(parser->arena, text_string(&reading.mnemonic));
    instruction->operands = arena_copy(parser->arena, reading.operands,
                                       instruction->operand_count * sizeof(PtxOperand));
    ARRAY_PUSH(parser->arena, &function->instructions, *instruction);
    if (function->instructions.count > PTX_MOST_INSTRUCTIONS)
        lexer_fail(lexer, "a function may have at most %d instructions", PTX_MOST_INSTRUCTIONS);
}
