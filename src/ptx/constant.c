// Parses constant expressions. As in ptxas, they are worked out in 64 bits, signed or unsigned, or
// in double precision, and only the result takes the type of the place where it stands.
#include "ptx/parser.h"

#include "support/bits.h"

typedef struct Constant {
    // A single is a float given by its bits, which takes no part in arithmetic.
    enum { CONSTANT_SIGNED, CONSTANT_UNSIGNED, CONSTANT_DOUBLE, CONSTANT_SINGLE } kind;
    union {
        uint64_t bits;
        double real;
        float single;
    };
} Constant;

bool parser_at_constant(const Parser *parser)
{
    const Lexer *lexer = &parser->lexer;
    return (lexer->token.kind >= TOKEN_INTEGER && lexer->token.kind <= TOKEN_FLOAT64) ||
           lexer_at(lexer, "-") || lexer_at(lexer, "~") || lexer_at(lexer, "(") ||
           lexer_at(lexer, "WARP_SZ");
}

static Constant constant_of(Token number)
{
    if (number.kind != TOKEN_INTEGER)
        return (Constant){number.kind == TOKEN_FLOAT32 ? CONSTANT_SINGLE : CONSTANT_DOUBLE,
                          {number.bits}};
    bool is_unsigned = number.bits > INT64_MAX || number.start[number.size - 1] == 'U';
    return (Constant){is_unsigned ? CONSTANT_UNSIGNED : CONSTANT_SIGNED, {number.bits}};
}

static Constant negate(Constant value)
{
    switch (value.kind) {
    case CONSTANT_DOUBLE: value.bits ^= UINT64_C(1) << 63; break;
    case CONSTANT_SINGLE: value.bits ^= UINT64_C(1) << 31; break;
    default: value.bits = -value.bits;
    }
    return value;
}

static Constant parse_binary(Parser *parser, size_t level);

static Constant parse_unary(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Constant value = {CONSTANT_SIGNED};
    if (!parser_descend(parser))
        return value;
    if (lexer_accept(lexer, "-")) {
        value = negate(parse_unary(parser));
    } else if (lexer_accept(lexer, "~")) {
        value = (Constant){CONSTANT_UNSIGNED, {~parse_unary(parser).bits}};
    } else if (lexer_accept(lexer, "(")) {
        value = parse_binary(parser, 0);
        lexer_expect(lexer, ")");
    } else if (lexer_accept(lexer, "WARP_SZ")) {
        value.bits = WARP_SIZE;
    } else if (parser_at_constant(parser)) {
        value = constant_of(lexer_take(lexer));
    } else {
        lexer_fail_expected(lexer, "a number");
    }
    parser->depth--;
    return value;
}

static uint64_t apply_to_integers(char sign, uint64_t a, uint64_t b, bool is_signed)
{
    switch (sign) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return is_signed ? (uint64_t)((int64_t)a >> (b & 63)) : a >> (b & 63);
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: return is_signed ? (uint64_t)((__int128)(int64_t)a / (int64_t)b) : a / b;
    }
}

static Constant apply(Lexer *lexer, char sign, Constant a, Constant b)
{
    if (sign == '/' && (b.kind == CONSTANT_DOUBLE ? b.real == 0 : !b.bits)) {
        lexer_fail(lexer, "a constant is divided by zero");
    } else if (a.kind <= CONSTANT_UNSIGNED && b.kind <= CONSTANT_UNSIGNED) {
        if (sign != '<' && sign != '>') // a shift keeps the kind of what is shifted
            a.kind = MAX(a.kind, b.kind);
        a.bits = apply_to_integers(sign, a.bits, b.bits, a.kind == CONSTANT_SIGNED);
    } else if (a.kind == CONSTANT_DOUBLE && b.kind == CONSTANT_DOUBLE && strchr("+-*/", sign)) {
        a.real = sign == '+'   ? a.real + b.real
                 : sign == '-' ? a.real - b.real
                 : sign == '*' ? a.real * b.real
                               : a.real / b.real;
    } else {
        lexer_fail(lexer, "the types of two constants do not suit their operator");
    }
    return a;
}

static Constant parse_binary(Parser *parser, size_t level)
{
    static const char *const levels[][2] = {{"|", "|"},   {"^", "^"}, {"&", "&"},
                                            {"<<", ">>"}, {"+", "-"}, {"*", "/"}};
    if (level == COUNT_OF(levels))
        return parse_unary(parser);
    Lexer *lexer = &parser->lexer;
    Constant value = parse_binary(parser, level + 1);
    while (lexer_at(lexer, levels[level][0]) || lexer_at(lexer, levels[level][1])) {
        char sign = *lexer_take(lexer).start;
        value = apply(lexer, sign, value, parse_binary(parser, level + 1));
    }
    return value;
}

uint64_t parse_constant(Parser *parser, PtxType type)
{
    Constant value = parse_binary(parser, 0), converted = {0};
    if (value.kind == CONSTANT_DOUBLE && (type == PTX_F32 || type == PTX_B32))
        converted.single = (float)value.real;
    else if (value.kind == CONSTANT_SINGLE && type == PTX_F64)
        converted.real = value.single;
    else
        return value.bits;
    return converted.bits;
}
