// Parses the declarations of variables: their types, dimensions and initialisers.
#include "ptx/parser.h"

#include "support/bits.h"

#define LARGEST_VARIABLE (UINT64_C(1) << 40)
enum { LARGEST_ALIGNMENT = 1 << 16 };

int parser_dotted(const Parser *parser, const Map *table)
{
    const Token *token = &parser->lexer.token;
    return token->kind == TOKEN_DOTTED ? parser_word(table, token->start + 1, token->size - 1) : -1;
}

bool parser_descend(Parser *parser)
{
    if (++parser->depth > PTX_DEEPEST_NESTING)
        lexer_fail(&parser->lexer, "nested more than %d deep", PTX_DEEPEST_NESTING);
    return !parser->lexer.failed;
}

static uint32_t parse_alignment(Parser *parser)
{
    uint64_t alignment = lexer_expect_kind(&parser->lexer, TOKEN_INTEGER, "an alignment").bits;
    if (alignment && alignment <= LARGEST_ALIGNMENT && !(alignment & (alignment - 1)))
        return (uint32_t)alignment;
    lexer_fail(&parser->lexer, "an alignment must be a power of two up to %d", LARGEST_ALIGNMENT);
    return 1;
}

PtxVariable parse_variable_type(Parser *parser, PtxSpace space)
{
    Lexer *lexer = &parser->lexer;
    const struct PtxSymbols *words = parser->module->symbols;
    PtxVariable variable = {.space = space, .source = &parser->unit->source};
    unsigned elements = 1;
    while (lexer->token.kind == TOKEN_DOTTED) {
        int type = parser_dotted(parser, &words->types);
        int pointee = parser_dotted(parser, &words->spaces);
        if (lexer_accept(lexer, ".align")) {
            uint32_t alignment = parse_alignment(parser);
            variable.alignment = variable.is_pointer ? variable.alignment : alignment;
            continue;
        }
        if (lexer_accept(lexer, ".attribute")) {
            for (; lexer->token.kind != TOKEN_END && !lexer_accept(lexer, ")"); lexer_take(lexer))
                variable.is_managed |= lexer_at(lexer, ".managed");
            continue;
        }
        if (type >= 0)
            variable.type = (PtxType)type;
        else if (pointee >= 0)
            variable.pointee_space = (PtxSpace)pointee;
        else if (lexer_at(lexer, ".ptr"))
            variable.is_pointer = true;
        else if (lexer_at(lexer, ".v2") || lexer_at(lexer, ".v4"))
            elements = (unsigned)(lexer->token.start[2] - '0');
        else if (lexer_at(lexer, ".texref") || lexer_at(lexer, ".surfref") ||
                 lexer_at(lexer, ".samplerref"))
            variable.type = PTX_U64;
        else
            break;
        lexer_take(lexer);
    }
    if (variable.type == PTX_NONE)
        lexer_fail_expected(lexer, "a type");
    variable.size = elements * MAX(ptx_types[variable.type].bits / 8, 1);
    variable.alignment = variable.alignment ? variable.alignment : (uint32_t)variable.size;
    return variable;
}

// `name`, `generic(name)`, and either plus an offset.
static PtxInitialAddress parse_initial_address(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    PtxInitialAddress address = {.is_generic = lexer_accept(lexer, "generic")};
    if (address.is_generic)
        lexer_expect(lexer, "(");
    Token name = lexer_expect_kind(lexer, TOKEN_NAME, "a name");
    address.symbol = arena_copy(parser->arena, name.start, name.size);
    if (address.is_generic)
        lexer_expect(lexer, ")");
    if (lexer_accept(lexer, "+") || lexer_at(lexer, "-"))
        address.addend = (int64_t)parse_constant(parser, PTX_S64);
    return address;
}

static void parse_initial_value(Parser *parser, PtxVariable *variable)
{
    Lexer *lexer = &parser->lexer;
    size_t size = MAX(ptx_types[variable->type].bits / 8, 1);
    uint64_t value[2] = {parser_at_constant(parser) ? 1 : 0};
    bool is_address = !value[0], is_masked = false;
    if (value[0]) {
        value[0] = parse_constant(parser, variable->type);
        is_address = is_masked = lexer_accept(lexer, "("); // 0xff00(name) is one byte of it
    }
    if (is_address) {
        PtxInitialAddress address = parse_initial_address(parser);
        address.offset = variable->initial.count;
        address.first_byte = value[0] ? (uint8_t)(__builtin_ctzll(value[0]) / 8) : 0;
        address.size = is_masked ? 1 : (uint8_t)MIN(size, sizeof(uint64_t));
        ARRAY_PUSH(parser->arena, &variable->initial_addresses, address);
        value[0] = 0;
    }
    if (is_masked)
        lexer_expect(lexer, ")");
    ARRAY_RESERVE(parser->arena, &variable->initial, size);
    memcpy(variable->initial.items + variable->initial.count, value, size);
    variable->initial.count += size;
}

static void parse_initialiser(Parser *parser, PtxVariable *variable)
{
    Lexer *lexer = &parser->lexer;
    if (!lexer_accept(lexer, "{")) {
        parse_initial_value(parser, variable);
    } else if (parser_descend(parser)) {
        if (!lexer_at(lexer, "}"))
            do
                parse_initialiser(parser, variable);
            while (lexer_accept(lexer, ","));
        lexer_expect(lexer, "}");
        parser->depth--;
    }
}

PtxVariable *parse_declarator(Parser *parser, const PtxVariable *type)
{
    Lexer *lexer = &parser->lexer;
    PtxVariable *variable = arena_copy(parser->arena, type, sizeof *type);
    Token name = lexer_expect_kind(lexer, TOKEN_NAME, "a name");
    variable->name = arena_copy(parser->arena, name.start, name.size);
    while (lexer_accept(lexer, "[")) {
        uint64_t count = lexer_at(lexer, "]") ? 0 : parse_constant(parser, PTX_U64);
        if (__builtin_mul_overflow(variable->size, count, &variable->size) ||
            variable->size > LARGEST_VARIABLE)
            lexer_fail(lexer, "`%s` is larger than the limit of 1 TiB", variable->name);
        variable->is_array = true;
        lexer_expect(lexer, "]");
    }
    if (lexer_accept(lexer, "="))
        parse_initialiser(parser, variable);
    if (!variable->size)
        variable->size = variable->initial.count;
    if (variable->initial.count > variable->size)
        lexer_fail(lexer, "`%s` has more values than room", variable->name);
    return variable;
}
