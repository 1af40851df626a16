// Parses the statements of a function: scopes, declarations, labels and source locations.
#include "ptx/parser.h"

#include "support/bits.h"

static Binding *declare(Parser *parser, Map *names, const char *name, size_t size, Binding binding)
{
    Binding *kept = arena_copy(&parser->scratch, &binding, sizeof binding);
    *map_slot(&parser->scratch, names, name, size) = kept;
    return kept;
}

static void bind_variable(Parser *parser, const PtxVariable *variable)
{
    declare(parser, &parser->scope->names, variable->name, strlen(variable->name),
            (Binding){BOUND_VARIABLE, .variable = variable});
}

// `.reg .b32 %r<100>` declares %r0 to %r99, each of which is bound when first used.
static Binding *find_in_range(Parser *parser, Scope *scope, Token name)
{
    uint64_t number = 0, place = 1;
    for (size_t size = name.size; size > 1 && place < UINT32_MAX; place *= 10) {
        char digit = name.start[--size];
        if (digit < '0' || digit > '9')
            break;
        number += place * (uint64_t)(digit - '0');
        const Binding *range = map_find(&scope->ranges, name.start, size);
        if (range && number < range->number)
            return declare(parser, &scope->names, name.start, name.size,
                           (Binding){BOUND_REGISTER, range->type, PTX_UNUSED});
    }
    return NULL;
}

Binding *parser_find(Parser *parser, Scope *scope, Token name)
{
    Binding *found = NULL;
    for (; scope && !found; scope = scope->outer)
        if (!(found = map_find(&scope->names, name.start, name.size)))
            found = find_in_range(parser, scope, name);
    return found;
}

static void parse_registers(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    PtxVariable declared = parse_variable_type(parser, PTX_GENERIC);
    bool is_vector = declared.size > MAX(ptx_types[declared.type].bits / 8, 1);
    do {
        Token name = lexer_expect_kind(lexer, TOKEN_NAME, "a register's name");
        Binding binding = {BOUND_REGISTER, declared.type, PTX_UNUSED};
        Map *names = &parser->scope->names;
        if (lexer_accept(lexer, "<")) {
            binding.kind = BOUND_RANGE;
            binding.number = lexer_expect_kind(lexer, TOKEN_INTEGER, "a count").bits;
            names = &parser->scope->ranges;
            lexer_expect(lexer, ">");
        }
        if (!is_vector) // left unbound, so that what uses one is reported as not understood
            declare(parser, names, name.start, name.size, binding);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ";");
}

static void parse_variables(Parser *parser, PtxSpace space)
{
    Lexer *lexer = &parser->lexer;
    lexer_take(lexer);
    PtxVariable type = parse_variable_type(parser, space);
    do {
        PtxVariable *variable = parse_declarator(parser, &type);
        ARRAY_PUSH(parser->arena, &parser->function->variables, variable);
        bind_variable(parser, variable);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ";");
}

typedef struct Position {
    uint64_t file, line, column;
} Position;

static Position parse_position(Lexer *lexer)
{
    Position position;
    position.file = lexer_expect_kind(lexer, TOKEN_INTEGER, "a file number").bits;
    position.line = lexer_expect_kind(lexer, TOKEN_INTEGER, "a line").bits;
    position.column = lexer_expect_kind(lexer, TOKEN_INTEGER, "a column").bits;
    return position;
}

static const PtxLocation *add_location(Parser *parser, Position position,
                                       const PtxLocation *inlined_at, const char *function)
{
    const char *file = map_find(&parser->unit->files, &position.file, sizeof position.file);
    if (!file)
        return NULL;
    PtxLocation *location = ARENA_NEW(parser->arena, PtxLocation);
    *location = (PtxLocation){file, (uint32_t)position.line, (uint32_t)position.column, inlined_at,
                              function};
    *map_slot(&parser->scratch, &parser->locations, &position, sizeof position) = location;
    return location;
}

// `inlined_at` names the latest .loc at that position, which has its own chain.
static void parse_location(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Position position = parse_position(lexer);
    const PtxLocation *caller = NULL;
    const char *function = NULL;
    while (lexer_accept(lexer, ",")) {
        if (lexer_accept(lexer, "inlined_at")) {
            Position call = parse_position(lexer);
            caller = map_find(&parser->locations, &call, sizeof call);
            caller = caller ? caller : add_location(parser, call, NULL, NULL);
            continue;
        }
        lexer_expect(lexer, "function_name");
        function = parser_inlined_name(parser, lexer_take(lexer));
        if (lexer_accept(lexer, "+"))
            lexer_take(lexer);
    }
    const PtxLocation *location = add_location(parser, position, caller, function);
    // Line 0 marks code that belongs to no one line; the line before is the best guess.
    if (position.line)
        parser->location = location;
}

static void parse_label(Parser *parser, Token name)
{
    Lexer *lexer = &parser->lexer;
    Binding *label =
        declare(parser, &parser->scope->names, name.start, name.size,
                (Binding){BOUND_LABEL, .number = parser->function->instructions.count});
    if (lexer_accept(lexer, ".branchtargets")) {
        label->kind = BOUND_TABLE;
        do
            ARRAY_PUSH(&parser->scratch, &label->labels,
                       lexer_expect_kind(lexer, TOKEN_NAME, "a label"));
        while (lexer_accept(lexer, ","));
        lexer_expect(lexer, ";");
    } else if (lexer_accept(lexer, ".callprototype") || lexer_accept(lexer, ".calltargets")) {
        lexer_skip_statement(lexer);
    }
}

static void parse_block(Parser *parser);

static void parse_statement(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    int space = parser_dotted(parser, &parser->module->symbols->spaces);
    if (lexer_at(lexer, "{")) {
        parse_block(parser);
    } else if (lexer_accept(lexer, ".loc")) {
        parse_location(parser);
    } else if (lexer_accept(lexer, ".reg")) {
        parse_registers(parser);
    } else if (lexer_accept(lexer, ".pragma") || lexer_at(lexer, ";")) {
        lexer_skip_statement(lexer);
    } else if (space >= 0) {
        parse_variables(parser, (PtxSpace)space);
    } else {
        const PtxOperand *guard = lexer_accept(lexer, "@") ? parse_guard(parser) : NULL;
        Token name = lexer_expect_kind(lexer, TOKEN_NAME, "an instruction");
        if (!guard && lexer_accept(lexer, ":"))
            parse_label(parser, name);
        else
            parse_instruction(parser, guard, name);
    }
}

static void open_scope(Parser *parser)
{
    Scope *scope = ARENA_NEW(&parser->scratch, Scope);
    scope->outer = parser->scope;
    parser->scope = scope;
}

static void parse_block(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    lexer_expect(lexer, "{");
    if (!parser_descend(parser))
        return;
    open_scope(parser);
    while (!lexer->failed && !lexer_accept(lexer, "}"))
        parse_statement(parser);
    parser->scope = parser->scope->outer;
    parser->depth--;
}

static PtxOperand resolve_label(Parser *parser, Scope *scope, Token name)
{
    const Binding *label = parser_find(parser, scope, name);
    if (label && label->kind == BOUND_LABEL)
        return (PtxOperand){PTX_LABEL, .index = (uint32_t)label->number};
    parser->lexer.token.line = name.line;
    lexer_fail(&parser->lexer, "there is no label `%.*s`", (int)MIN(name.size, 80), name.start);
    return (PtxOperand){PTX_LABEL};
}

// A branch's label is its last operand. That of brx names a table, which takes its place.
static void resolve_branch(Parser *parser, const PendingBranch *branch)
{
    PtxInstruction *instruction = &parser->function->instructions.items[branch->instruction];
    const Binding *table = parser_find(parser, branch->scope, branch->label);
    size_t last = instruction->operand_count - 1;
    if (instruction->opcode != PTX_OP_BRX || !table || table->kind != BOUND_TABLE) {
        instruction->operands[last] = resolve_label(parser, branch->scope, branch->label);
        return;
    }
    PtxOperand *operands = ARENA_ARRAY(parser->arena, PtxOperand, last + table->labels.count);
    memcpy(operands, instruction->operands, last * sizeof *operands);
    ARRAY_EACH (label, &table->labels)
        operands[last++] = resolve_label(parser, branch->scope, *label);
    instruction->operands = operands;
    instruction->operand_count = (uint32_t)last;
}

// Gives control somewhere to go if it can run off the end, or jump to it.
static void add_final_return(Parser *parser)
{
    PtxFunction *function = parser->function;
    size_t count = function->instructions.count;
    const PtxInstruction *last = count ? &function->instructions.items[count - 1] : NULL;
    bool reaches_end =
        !last || last->guard || (last->opcode != PTX_OP_RET && last->opcode != PTX_OP_BRA);
    ARRAY_EACH (instruction, &function->instructions)
        for (unsigned i = 0; i < instruction->operand_count; i++)
            reaches_end |= instruction->operands[i].kind == PTX_LABEL &&
                           instruction->operands[i].index == count;
    if (reaches_end)
        ARRAY_PUSH(parser->arena, &function->instructions,
                   (PtxInstruction){PTX_OP_RET, .vector = 1, .mnemonic = "ret",
                                    .ptx_line = last ? last->ptx_line + 1 : function->ptx_line,
                                    .location = parser->location, .function = function});
}

bool parse_body(PtxModule *module, PtxFunction *function, Error *error)
{
    if (function->is_parsed)
        return true;
    Parser parser = {.module = module,
                     .arena = module->arena,
                     .unit = (ParsedSource *)function->source,
                     .function = function};
    function->instructions.count = function->registers.count = function->variables.count = 0;
    lexer_start(&parser.lexer, function->source->text + function->body_start, function->ptx_line,
                error);
    open_scope(&parser);
    ARRAY_EACH (parameter, &function->parameters)
        bind_variable(&parser, *parameter);
    ARRAY_EACH (result, &function->results)
        bind_variable(&parser, *result);
    parse_block(&parser);
    ARRAY_EACH (branch, &parser.branches)
        resolve_branch(&parser, branch);
    add_final_return(&parser);
    arena_free(&parser.scratch);
    function->is_parsed = !parser.lexer.failed;
    return function->is_parsed;
}
