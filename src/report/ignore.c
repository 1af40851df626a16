// Finding comments needs no parser, only a scanner that knows strings from comments and counts
// braces. So they work the same without libclang, and in OpenCL C and PTX.
#include "report/ignore.h"

#include <ctype.h>
#include <string.h>

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_COMMENT,
    TOKEN_DIRECTIVE,
    TOKEN_WORD,
    TOKEN_OTHER
} TokenKind;

typedef struct Scanner {
    const char *at, *line_start;
    uint32_t line;
} Scanner;

typedef struct Token {
    TokenKind kind;
    const char *text;
    size_t size;
    uint32_t line, column;
} Token;

static void move_to(Scanner *scanner, const char *end)
{
    for (; scanner->at < end; scanner->at++)
        if (*scanner->at == '\n') {
            scanner->line++;
            scanner->line_start = scanner->at + 1;
        }
}

static bool is_word_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static const char *end_of_literal(const char *at)
{
    char quote = *at++;
    for (; *at && *at != quote && *at != '\n'; at++)
        at += *at == '\\' && at[1];
    return at + (*at == quote);
}

static Token next_token(Scanner *scanner)
{
    move_to(scanner, scanner->at + strspn(scanner->at, " \t\r\n\f\v"));
    const char *start = scanner->at, *end = start + (*start != '\0');
    Token token = {*start ? TOKEN_OTHER : TOKEN_END, start, 0, scanner->line,
                   (uint32_t)(start - scanner->line_start) + 1};
    if (text_starts_with(start, "//")) {
        token.kind = TOKEN_COMMENT;
        end = strchrnul(start, '\n');
    } else if (text_starts_with(start, "/*")) {
        token.kind = TOKEN_COMMENT;
        end = strstr(start + 2, "*/");
        end = end ? end + 2 : start + strlen(start);
    } else if (*start == '#' && start == scanner->line_start + strspn(scanner->line_start, " \t")) {
        token.kind = TOKEN_DIRECTIVE;
        while (*end && *end != '\n' && !text_starts_with(end, "//"))
            end++;
    } else if (*start == '"' || *start == '\'') {
        end = end_of_literal(start);
    } else if (is_word_letter(*start)) {
        token.kind = TOKEN_WORD;
        while (is_word_letter(*end) || (*end == '\'' && isdigit((unsigned char)*start)))
            end++;
    }
    token.size = (size_t)(end - start);
    move_to(scanner, end);
    return token;
}

static bool opens_kernel(Token token)
{
    static const char *const words[] = {"__global__", "__kernel", "kernel", "entry", NULL};
    for (const char *const *word = words; *word; word++)
        if (strlen(*word) == token.size && memcmp(*word, token.text, token.size) == 0)
            // The last two are also common names; as keywords, a name follows them.
            return **word == '_' ||
                   (token.text[token.size] == ' ' && is_word_letter(token.text[token.size + 1]));
    return false;
}

// Sets the lines covered from the statement or declaration at which `scanner` stands.
static void cover_statement(Scanner scanner, IgnoreComment *comment)
{
    int parentheses = 0, braces = 0;
    for (Token token; (token = next_token(&scanner)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_COMMENT)
            continue;
        char letter = *token.text;
        if (!comment->first_line)
            comment->first_line = token.line;
        comment->last_line = token.line;
        comment->is_on_kernel |= opens_kernel(token);
        parentheses += (letter == '(') - (letter == ')');
        braces += (letter == '{') - (letter == '}');
        bool ends_head = parentheses <= 0 && (letter == ';' || letter == '{' || letter == '}');
        if (ends_head && (braces <= 0 || !comment->is_on_kernel))
            return;
    }
}

// What follows "warplint: ignore" in a comment, or null if it is another comment.
static const char *request_of(Arena *arena, Token token)
{
    const char *text = token.text + strspn(token.text, "/*! \t");
    if (!text_starts_with(text, "warplint:") || text >= token.text + token.size)
        return NULL;
    text = arena_copy(arena, text, token.size - (size_t)(text - token.text));
    text += strlen("warplint:");
    text += strspn(text, " \t");
    if (!text_starts_with(text, "ignore") || is_word_letter(text[strlen("ignore")]))
        return NULL;
    text += strlen("ignore");
    return text + strspn(text, " \t");
}

static void add_rules(Arena *arena, IgnoreComments *comments, IgnoreComment comment,
                      const char *request)
{
    if (*request != '[' && *request != '(') {
        ARRAY_PUSH(arena, comments, comment);
        return;
    }
    const char *end = request + strcspn(request, "])\r\n");
    for (const char *name = request + 1; (name += strspn(name, ", \t")) < end;) {
        size_t size = strcspn(name, ", \t])\r\n");
        comment.rule = arena_copy(arena, name, size);
        ARRAY_PUSH(arena, comments, comment);
        name += size;
    }
}

IgnoreComments ignore_scan(Arena *arena, const char *source)
{
    IgnoreComments comments = {0};
    Scanner scanner = {source, source, 1};
    Scanner statement = scanner; // where the latest one began
    Token code = {TOKEN_END};    // the latest token that is no comment
    for (Scanner before = scanner;; before = scanner) {
        Token token = next_token(&scanner);
        if (token.kind == TOKEN_END)
            return comments;
        if (token.kind != TOKEN_COMMENT) {
            if (code.kind == TOKEN_END || (token.line > code.line && strchr(";{}#", *code.text)))
                statement = before;
            code = token;
            continue;
        }
        const char *request = request_of(arena, token);
        if (!request)
            continue;
        bool ends_line = code.kind != TOKEN_END && code.line == token.line;
        IgnoreComment comment = {.line = token.line, .column = token.column};
        cover_statement(ends_line ? statement : scanner, &comment);
        if (ends_line && comment.last_line < token.line)
            comment.last_line = token.line;
        add_rules(arena, &comments, comment, request);
    }
}
