// The lexer. Tokens are cut on demand, and point into the text. There are no keywords: the parser
// knows each name or dotted word by its spelling.
#include "ptx/lexer.h"

#include "support/bits.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_part(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || is_digit(c) || c == '_' || c == '$';
}

void lexer_fail(Lexer *lexer, const char *format, ...)
{
    if (lexer->failed)
        return;
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(lexer->error, "PTX line %u: %s", lexer->token.line, cause);
    lexer->failed = true;
    lexer->next = "";
    lexer->token = (Token){.kind = TOKEN_END, .start = lexer->next};
}

void lexer_fail_expected(Lexer *lexer, const char *what)
{
    if (lexer->token.kind == TOKEN_END)
        lexer_fail(lexer, "expected %s, but the text ends", what);
    else
        lexer_fail(lexer, "expected %s, found `%.*s`", what, (int)MIN(lexer->token.size, 40),
                   lexer->token.start);
}

// Each gives the character after the comment or string that starts at `at`.
static const char *after_comment(Lexer *lexer, const char *at)
{
    if (at[1] == '/')
        return strchrnul(at, '\n');
    for (at += 2; *at && !(at[0] == '*' && at[1] == '/'); at++)
        lexer->line += *at == '\n';
    return *at ? at + 2 : at;
}

static const char *after_string(const char *at)
{
    for (at++; *at && *at != '"' && *at != '\n'; at++)
        at += at[0] == '\\' && at[1] && at[1] != '\n';
    return at + (*at == '"');
}

static bool at_comment(const char *at)
{
    return at[0] == '/' && (at[1] == '/' || at[1] == '*');
}

static const char *after_blanks(Lexer *lexer, const char *at)
{
    for (;;) {
        if (at_comment(at))
            at = after_comment(lexer, at);
        else if (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            lexer->line += *at++ == '\n';
        else
            return at;
    }
}

// The user's program may have chosen a locale with a decimal comma.
static double read_decimal(const char *at, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double value = strtod_l(at, end, plain);
    freelocale(plain);
    return value;
}

static const char *read_number(Token *token, const char *at)
{
    char *end, base = at[0] == '0' ? at[1] | 0x20 : 0;
    char after_digits = at[strspn(at, "0123456789")];
    if (base == 'f' || base == 'd') {
        token->kind = base == 'f' ? TOKEN_FLOAT32 : TOKEN_FLOAT64;
        token->bits = strtoull(at + 2, &end, 16);
    } else if (after_digits == '.' || (after_digits | 0x20) == 'e') {
        double value = read_decimal(at, &end);
        token->kind = TOKEN_FLOAT64;
        memcpy(&token->bits, &value, sizeof value);
    } else {
        token->kind = TOKEN_INTEGER;
        token->bits = base == 'b' ? strtoull(at + 2, &end, 2) : strtoull(at, &end, 0);
        end += *end == 'U';
    }
    return end;
}

static const char *after_name(const char *at, bool dotted)
{
    for (at++;; at++) {
        if (dotted && at[0] == ':' && at[1] == ':')
            at++;
        else if (!is_name_part(*at))
            return at;
    }
}

Token lexer_take(Lexer *lexer)
{
    Token taken = lexer->token, *token = &lexer->token;
    const char *at = after_blanks(lexer, lexer->next), *end;
    *token = (Token){.start = at, .line = lexer->line};
    if (!*at) {
        end = at;
    } else if (is_digit(*at)) {
        end = read_number(token, at);
    } else if (is_name_part(*at) || ((*at == '%' || *at == '.') && is_name_part(at[1]))) {
        token->kind = *at == '.' ? TOKEN_DOTTED : TOKEN_NAME;
        end = after_name(at, *at == '.');
    } else if (*at == '"') {
        token->kind = TOKEN_STRING;
        end = after_string(at);
    } else {
        token->kind = TOKEN_PUNCTUATION;
        end = at + ((*at == '<' || *at == '>') && at[1] == *at ? 2 : 1);
    }
    token->size = (size_t)(end - at);
    lexer->next = end;
    return taken;
}

void lexer_start(Lexer *lexer, const char *text, uint32_t line, Error *error)
{
    *lexer = (Lexer){.next = text, .line = line, .error = error};
    lexer_take(lexer);
}

bool lexer_at(const Lexer *lexer, const char *spelling)
{
    const Token *token = &lexer->token;
    return *token->start == *spelling && strlen(spelling) == token->size &&
           memcmp(token->start, spelling, token->size) == 0;
}

bool lexer_accept(Lexer *lexer, const char *spelling)
{
    if (!lexer_at(lexer, spelling))
        return false;
    lexer_take(lexer);
    return true;
}

void lexer_expect(Lexer *lexer, const char *spelling)
{
    if (lexer_accept(lexer, spelling))
        return;
    char quoted[32];
    snprintf(quoted, sizeof quoted, "`%s`", spelling);
    lexer_fail_expected(lexer, quoted);
}

Token lexer_expect_kind(Lexer *lexer, TokenKind kind, const char *what)
{
    if (lexer->token.kind != kind)
        lexer_fail_expected(lexer, what);
    return lexer_take(lexer);
}

const char *lexer_skip_braces(Lexer *lexer)
{
    if (!lexer_at(lexer, "{"))
        lexer_fail_expected(lexer, "`{`");
    const char *at = lexer->next;
    for (size_t depth = 1; depth;) {
        at += strcspn(at, "{}/\"\n");
        if (!*at) {
            lexer_fail(lexer, "this `{` is never closed");
            return at;
        }
        lexer->line += *at == '\n';
        depth += (size_t)((*at == '{') - (*at == '}'));
        at = at_comment(at) ? after_comment(lexer, at) : *at == '"' ? after_string(at) : at + 1;
    }
    lexer->next = at;
    lexer_take(lexer);
    return at;
}

void lexer_skip_statement(Lexer *lexer)
{
    while (lexer->token.kind != TOKEN_END && !lexer_at(lexer, ";"))
        lexer_take(lexer);
    lexer_expect(lexer, ";");
}
