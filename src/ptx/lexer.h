// PTX text as tokens, with one token of lookahead.
// The first error sticks: after it the lexer gives only TOKEN_END, so that every loop ends and
// callers need test for failure only once.
#pragma once

#include "support/error.h"

#include <stddef.h>
#include <stdint.h>

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,   // ld, %r1, $L__BB0_2
    TOKEN_DOTTED, // .global, .L2::128B
    TOKEN_INTEGER,
    TOKEN_FLOAT32,
    TOKEN_FLOAT64,
    TOKEN_STRING,
    TOKEN_PUNCTUATION,
} TokenKind;

typedef struct Token {
    TokenKind kind;
    const char *start;
    size_t size;
    uint64_t bits; // of a number
    uint32_t line;
} Token;

typedef struct Lexer {
    Token token;
    const char *next; // in text that ends with a zero byte
    uint32_t line;
    bool failed;
    Error *error;
} Lexer;

void lexer_start(Lexer *lexer, const char *text, uint32_t line, Error *error);
Token lexer_take(Lexer *lexer);
bool lexer_at(const Lexer *lexer, const char *spelling);
bool lexer_accept(Lexer *lexer, const char *spelling);
void lexer_expect(Lexer *lexer, const char *spelling);
// Takes a token of this kind, or fails by saying that `what` was expected.
Token lexer_expect_kind(Lexer *lexer, TokenKind kind, const char *what);
// Passes over the braces that open at the current token, quickly. Gives the end of them.
const char *lexer_skip_braces(Lexer *lexer);
void lexer_skip_statement(Lexer *lexer); // up to and including its ';'
__attribute__((format(printf, 2, 3))) void lexer_fail(Lexer *lexer, const char *format, ...);
void lexer_fail_expected(Lexer *lexer, const char *what);
