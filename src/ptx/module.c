// Parses the top level of a PTX text: its header, its variables, and its functions less their
// bodies. Also looks names up among the texts of a module.
#include "ptx/parser.h"

#include "support/bits.h"
#include "support/text.h"
#include "support/utf8.h"

enum { LARGEST_PARAMETERS = 1 << 20 };

static void add_word(Arena *arena, Map *table, const char *word, intptr_t number)
{
    map_put(arena, table, word, (void *)(number + 1));
}

PtxModule *ptx_module_create(Arena *arena)
{
    PtxModule *module = ARENA_NEW(arena, PtxModule);
    struct PtxSymbols *words = ARENA_NEW(arena, struct PtxSymbols);
    *module = (PtxModule){.arena = arena, .symbols = words};
    for (int i = 0; i < PTX_OPCODE_COUNT; i++)
        add_word(arena, &words->opcodes, ptx_opcodes[i].name, i);
    for (int i = 0; i < PTX_TYPE_COUNT; i++)
        add_word(arena, &words->types, ptx_types[i].name, i);
    for (int i = 0; i < PTX_MODIFIER_COUNT; i++)
        add_word(arena, &words->modifiers, ptx_modifier_names[i], i);
    for (int i = 0; i < PTX_SPECIAL_COUNT; i++)
        add_word(arena, &words->specials, ptx_special_names[i], i);
    for (int i = PTX_GLOBAL; i < PTX_SPACE_COUNT; i++)
        add_word(arena, &words->spaces, ptx_space_names[i], i);
    add_word(arena, &words->spaces, "shared::cta", PTX_SHARED);
    add_word(arena, &words->spaces, "shared::cluster", PTX_SHARED); // a cluster of one block
    add_word(arena, &words->spaces, "param::entry", PTX_PARAM);
    add_word(arena, &words->spaces, "param::func", PTX_PARAM);
    return module;
}

static const Namespace *names_of(const PtxSource *source)
{
    return &((const ParsedSource *)source)->names;
}

PtxFunction *ptx_function(const PtxModule *module, const PtxSource *source, const char *name)
{
    PtxFunction *own = source ? map_get(&names_of(source)->functions, name) : NULL;
    if (own && own->is_defined)
        return own;
    PtxFunction *found = map_get(&module->symbols->exported.functions, name);
    for (size_t i = 0; !source && !found && i < module->sources.count; i++)
        found = ptx_function(module, module->sources.items[i], name);
    return found ? found : own;
}

const PtxVariable *ptx_variable(const PtxModule *module, const PtxSource *source, const char *name)
{
    const PtxVariable *own = source ? map_get(&names_of(source)->variables, name) : NULL;
    if (own && !own->is_extern)
        return own;
    const PtxVariable *found = map_get(&module->symbols->exported.variables, name);
    for (size_t i = 0; !source && !found && i < module->sources.count; i++)
        found = ptx_variable(module, module->sources.items[i], name);
    return found ? found : own;
}

// Adds a parenthesised list to the function's results or parameters, and gives their size.
static uint32_t parse_parameters(Parser *parser, PtxFunction *function, bool are_results)
{
    Lexer *lexer = &parser->lexer;
    uint64_t size = 0;
    if (!lexer_accept(lexer, "(") || lexer_accept(lexer, ")"))
        return 0;
    do {
        lexer_expect(lexer, ".param");
        PtxVariable type = parse_variable_type(parser, PTX_PARAM);
        PtxVariable *parameter = parse_declarator(parser, &type);
        parameter->offset = (uint32_t)round_up(size, parameter->alignment);
        size = parameter->offset + parameter->size;
        if (size > LARGEST_PARAMETERS)
            lexer_fail(lexer, "the parameters are larger than the limit of 1 MiB");
        ARRAY_PUSH(parser->arena, are_results ? &function->results : &function->parameters,
                   parameter);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ")");
    return (uint32_t)size;
}

static Dim3 parse_numbers(Lexer *lexer)
{
    uint32_t numbers[3] = {1, 1, 1};
    for (int i = 0; i < 3 && lexer->token.kind == TOKEN_INTEGER; i++) {
        numbers[i] = (uint32_t)lexer_take(lexer).bits;
        lexer_accept(lexer, ",");
    }
    return (Dim3){numbers[0], numbers[1], numbers[2]};
}

static void parse_tuning(Lexer *lexer, PtxFunction *function)
{
    while (lexer->token.kind == TOKEN_DOTTED) {
        if (lexer_accept(lexer, ".maxntid")) {
            function->most_threads = parse_numbers(lexer);
        } else if (lexer_accept(lexer, ".reqntid")) {
            function->required_threads = parse_numbers(lexer);
        } else if (lexer_accept(lexer, ".pragma")) {
            lexer_skip_statement(lexer);
        } else {
            bool sizes_cluster = lexer_at(lexer, ".reqnctapercluster");
            lexer_take(lexer);
            function->uses_clusters |= dim3_volume(parse_numbers(lexer)) > 1 && sizes_cluster;
        }
    }
}

static void export(Parser *parser, Map *table, const char *name, void *definition)
{
    if (!map_get(table, name)) // the first of several weak definitions wins
        map_put(parser->arena, table, name, definition);
}

static void parse_function(Parser *parser, const char *start, bool is_exported)
{
    Lexer *lexer = &parser->lexer;
    PtxModule *module = parser->module;
    const PtxSource *source = &parser->unit->source;
    PtxFunction *function = ARENA_NEW(parser->arena, PtxFunction);
    function->source = source;
    function->is_kernel = lexer_at(lexer, ".entry");
    lexer_take(lexer);
    parse_parameters(parser, function, true);
    Token name = lexer_expect_kind(lexer, TOKEN_NAME, "the function's name");
    function->name = arena_copy(parser->arena, name.start, name.size);
    function->parameter_size = parse_parameters(parser, function, false);
    parse_tuning(lexer, function);
    function->is_defined = !lexer_accept(lexer, ";");
    if (function->is_defined) {
        function->text_start = (size_t)(start - source->text);
        function->body_start = (size_t)((uintptr_t)lexer->token.start - (uintptr_t)source->text);
        function->ptx_line = lexer->token.line;
        function->text_end = (uintptr_t)lexer_skip_braces(lexer) - (uintptr_t)source->text;
    }
    PtxFunction *earlier = map_get(&parser->unit->names.functions, function->name);
    if (lexer->failed || (earlier && earlier->is_defined))
        return;
    map_put(parser->arena, &parser->unit->names.functions, function->name, function);
    function->index = earlier ? earlier->index : (uint32_t)module->functions.count;
    if (!earlier)
        ARRAY_PUSH(parser->arena, &module->functions, NULL);
    module->functions.items[function->index] = function;
    if (is_exported && function->is_defined)
        export(parser, &module->symbols->exported.functions, function->name, function);
}

static void parse_variables(Parser *parser, PtxSpace space, bool is_exported, bool is_extern)
{
    Lexer *lexer = &parser->lexer;
    lexer_take(lexer);
    PtxVariable type = parse_variable_type(parser, space);
    type.is_extern = is_extern;
    do {
        PtxVariable *variable = parse_declarator(parser, &type);
        if (lexer->failed)
            return;
        const PtxVariable *earlier = map_get(&parser->unit->names.variables, variable->name);
        Map *exported = &parser->module->symbols->exported.variables;
        if ((earlier && !earlier->is_extern) || (is_exported && map_get(exported, variable->name)))
            continue;
        map_put(parser->arena, &parser->unit->names.variables, variable->name, variable);
        ARRAY_PUSH(parser->arena, &parser->module->variables, variable);
        if (is_exported)
            export(parser, exported, variable->name, variable);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ";");
}

// A string's contents. Compilers write bytes outside ASCII as octal escapes.
static const char *unquote(Arena *arena, Token string)
{
    Text text = {arena};
    for (const char *at = string.start + 1; at + 1 < string.start + string.size; at++) {
        char byte = *at;
        if (byte == '\\' && strspn(at + 1, "01234567") >= 3) {
            byte = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 3;
        } else if (byte == '\\') {
            byte = *++at;
        }
        text_add_bytes(&text, &byte, 1);
    }
    return text_string(&text);
}

static void parse_file(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Token number = lexer_expect_kind(lexer, TOKEN_INTEGER, "a file number");
    const char *path = unquote(parser->arena, lexer_expect_kind(lexer, TOKEN_STRING, "a path"));
    if (lexer->token.kind == TOKEN_STRING) { // the first was its folder
        const char *name = unquote(parser->arena, lexer_take(lexer));
        path = *name == '/' ? name : arena_format(parser->arena, "%s/%s", path, name);
    }
    *map_slot(parser->arena, &parser->unit->files, &number.bits, sizeof number.bits) = (void *)path;
    while (lexer_accept(lexer, ","))
        lexer_take(lexer);
}

static void parse_alias(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Map *functions = &parser->unit->names.functions;
    Token alias = lexer_expect_kind(lexer, TOKEN_NAME, "a name");
    lexer_expect(lexer, ",");
    Token name = lexer_expect_kind(lexer, TOKEN_NAME, "a name");
    lexer_expect(lexer, ";");
    void *function = map_find(functions, name.start, name.size);
    *map_slot(parser->arena, functions, alias.start, alias.size) = function;
}

static void parse_definition(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    const char *start = lexer->token.start;
    bool is_extern = lexer_accept(lexer, ".extern");
    bool is_exported = lexer_accept(lexer, ".visible") || lexer_accept(lexer, ".weak") ||
                       lexer_accept(lexer, ".common");
    int space = parser_dotted(parser, &parser->module->symbols->spaces);
    if (lexer_at(lexer, ".entry") || lexer_at(lexer, ".func"))
        parse_function(parser, start, is_exported);
    else if (space >= 0 && space != PTX_PARAM)
        parse_variables(parser, (PtxSpace)space, is_exported, is_extern);
    else
        lexer_fail_expected(lexer, "a function or a variable");
}

static void parse_section(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    bool has_strings = lexer_at(lexer, ".debug_str");
    const char *start = lexer_take(lexer).start, *end = lexer_skip_braces(lexer);
    if (has_strings && !lexer->failed) {
        parser->unit->strings_start = start;
        parser->unit->strings_end = end;
    }
}

static void parse_header(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    PtxSource *source = &parser->unit->source;
    lexer_expect(lexer, ".version");
    lexer_expect_kind(lexer, TOKEN_FLOAT64, "a version");
    lexer_expect(lexer, ".target");
    lexer_expect_kind(lexer, TOKEN_NAME, "an architecture");
    for (; lexer_accept(lexer, ","); lexer_take(lexer))
        source->is_debug |= lexer_at(lexer, "debug");
    if (lexer_accept(lexer, ".address_size") && !lexer_accept(lexer, "64"))
        lexer_fail(lexer, "only 64-bit addresses are supported");
}

bool ptx_module_add(PtxModule *module, const char *text, size_t size, Error *error)
{
    if (size > PTX_LARGEST_TEXT)
        return error_set(error, "the PTX is larger than the limit of 1 GiB");
    ParsedSource *unit = ARENA_NEW(module->arena, ParsedSource);
    unit->source.size = strnlen(text, size);
    unit->source.text = text = arena_copy(module->arena, text, unit->source.size);
    ARRAY_PUSH(module->arena, &module->sources, &unit->source);

    Parser parser = {.module = module, .arena = module->arena, .unit = unit};
    Lexer *lexer = &parser.lexer;
    lexer_start(lexer, text + utf8_mark_size(text, unit->source.size), 1, error);
    parse_header(&parser);
    while (lexer->token.kind != TOKEN_END) {
        if (lexer_accept(lexer, ".file")) {
            parse_file(&parser);
        } else if (lexer_accept(lexer, ".section")) {
            parse_section(&parser);
        } else if (lexer_accept(lexer, ".alias")) {
            parse_alias(&parser);
        } else if (lexer_accept(lexer, ".pragma")) {
            lexer_skip_statement(lexer);
        } else {
            parse_definition(&parser);
        }
    }
    return !lexer->failed;
}

int ptx_parameter_number(const PtxFunction *function, const PtxVariable *variable)
{
    for (size_t i = 0; i < function->parameters.count; i++)
        if (function->parameters.items[i] == variable)
            return (int)i;
    return -1;
}
