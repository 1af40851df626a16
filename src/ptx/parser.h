// What the parts of the parser share. module.c reads the top level, declaration.c variables,
// constant.c expressions, body.c the statements of a function, and instruction.c one instruction.
#pragma once

#include "ptx/lexer.h"
#include "ptx/ptx.h"
#include "support/map.h"

typedef struct Namespace {
    Map functions, variables;
} Namespace;

typedef struct ParsedSource {
    PtxSource source; // first, so that a pointer to it is a pointer to this
    Namespace names;
    Map files;                               // by number
    const char *strings_start, *strings_end; // of .debug_str, until it is indexed
    Map strings;                             // by label
} ParsedSource;

struct PtxSymbols {
    Namespace exported;
    Map opcodes, types, modifiers, spaces, specials; // each word's number plus one
};

// A name declared in a function.
typedef struct Binding {
    enum { BOUND_REGISTER, BOUND_RANGE, BOUND_VARIABLE, BOUND_LABEL, BOUND_TABLE } kind;
    PtxType type;
    uint64_t number; // a register's index or PTX_UNUSED, a range's size, or a label's instruction
    const PtxVariable *variable;
    ARRAY(Token) labels; // of a branch table
} Binding;

#define PTX_UNUSED UINT64_MAX

typedef struct Scope {
    struct Scope *outer;
    Map names, ranges;
} Scope;

// A branch whose label may come later.
typedef struct PendingBranch {
    size_t instruction;
    Scope *scope;
    Token label;
} PendingBranch;

typedef struct Parser {
    Lexer lexer;
    PtxModule *module;
    Arena *arena;
    ParsedSource *unit;
    unsigned depth;

    // Within a function's body.
    Arena scratch;
    PtxFunction *function;
    Scope *scope;
    ARRAY(PendingBranch) branches;
    const PtxLocation *location;
    Map locations;
} Parser;

// The number of a word in one of the module's tables, or -1.
static inline int parser_word(const Map *table, const char *word, size_t size)
{
    return (int)(intptr_t)map_find(table, word, size) - 1;
}

// The number of the current token in such a table, if it is a word after a dot; or -1.
int parser_dotted(const Parser *parser, const Map *table);
// Goes one level deeper, unless that passes the limit. Undo it with `depth--`.
bool parser_descend(Parser *parser);

bool parser_at_constant(const Parser *parser);
// A constant expression, as the bits of a value of `type`.
uint64_t parse_constant(Parser *parser, PtxType type);
// What follows a state space, up to the first name: alignment, type and attributes.
PtxVariable parse_variable_type(Parser *parser, PtxSpace space);
// One name, with its dimensions and initialiser.
PtxVariable *parse_declarator(Parser *parser, const PtxVariable *type);

// The symbol that a `.loc` gives as `function_name`; null if the text lacks it.
const char *parser_inlined_name(Parser *parser, Token label);

bool parse_body(PtxModule *module, PtxFunction *function, Error *error);
Binding *parser_find(Parser *parser, Scope *scope, Token name);
void parse_instruction(Parser *parser, const PtxOperand *guard, Token opcode);
const PtxOperand *parse_guard(Parser *parser);
