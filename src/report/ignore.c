// Finds ignore comments with a scanner that knows strings from comments and counts braces. It needs
// no parser, so the comments work the same without libclang, and in OpenCL C and PTX.
#include "report/ignore.h"

#include <ctype.h>
#include <string.h>

typedef enum LexemeKind {
    LEXEME_END,
    LEXEME_COMMENT,
    LEXEME_DIRECTIVE,
    LEXEME_WORD,
    LEXEME_OTHER
} LexemeKind;

typedef struct Scanner {
    const char *at, *line_start;
    uint32_t line;
} Scanner;

typedef struct Lexeme {
    LexemeKind kind;
    const char *text;
    size_t size;
    uint32_t line, column;
} Lexeme;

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

static Lexeme next_lexeme(Scanner *scanner)
{
    move_to(scanner, scanner->at + strspn(scanner->at, " \t\r\n\f\v"));
    const char *start = scanner->at, *end = start + (*start != '\0');
    Lexeme lexeme = {*start ? LEXEME_OTHER : LEXEME_END, start, 0, scanner->line,
                     (uint32_t)(start - scanner->line_start) + 1};
    if (text_starts_with(start, "//")) {
        lexeme.kind = LEXEME_COMMENT;
        end = strchrnul(start, '\n');
    } else if (text_starts_with(start, "/*")) {
        lexeme.kind = LEXEME_COMMENT;
        end = strstr(start + 2, "*/");
        end = end ? end + 2 : start + strlen(start);
    } else if (*start == '#' && start == scanner->line_start + strspn(scanner->line_start, " \t")) {
        lexeme.kind = LEXEME_DIRECTIVE;
        while (*end && *end != '\n' && !text_starts_with(end, "//"))
            end++;
    } else if (*start == '"' || *start == '\'') {
        end = end_of_literal(start);
    } else if (is_word_letter(*start)) {
        lexeme.kind = LEXEME_WORD;
        while (is_word_letter(*end) || (*end == '\'' && isdigit((unsigned char)*start)))
            end++;
    }
    lexeme.size = (size_t)(end - start);
    move_to(scanner, end);
    return lexeme;
}

static bool opens_kernel(Lexeme lexeme)
{
    static const char *const words[] = {"__global__", "__kernel", "kernel", "entry", NULL};
    for (const char *const *word = words; *word; word++)
        if (strlen(*word) == lexeme.size && memcmp(*word, lexeme.text, lexeme.size) == 0)
            // `kernel` and `entry` are also common names. As keywords, a name follows them.
            return **word == '_' || (lexeme.text[lexeme.size] == ' ' &&
                                     is_word_letter(lexeme.text[lexeme.size + 1]));
    return false;
}

// Sets the lines covered from the statement or declaration at which `scanner` stands.
static void cover_statement(Scanner scanner, IgnoreComment *comment)
{
    int parentheses = 0, braces = 0;
    for (Lexeme lexeme; (lexeme = next_lexeme(&scanner)).kind != LEXEME_END;) {
        if (lexeme.kind == LEXEME_COMMENT)
            continue;
        char letter = *lexeme.text;
        if (!comment->first_line)
            comment->first_line = lexeme.line;
        comment->last_line = lexeme.line;
        comment->is_on_kernel |= opens_kernel(lexeme);
        parentheses += (letter == '(') - (letter == ')');
        braces += (letter == '{') - (letter == '}');
        bool ends_head = parentheses <= 0 && (letter == ';' || letter == '{' || letter == '}');
        if (ends_head && (braces <= 0 || !comment->is_on_kernel))
            return;
    }
}

// What follows "warplint: ignore" in a comment, or null if it is another comment.
static const char *request_of(Arena *arena, Lexeme lexeme)
{
    const char *text = lexeme.text + strspn(lexeme.text, "/*! \t");
    if (!text_starts_with(text, "warplint:") || text >= lexeme.text + lexeme.size)
        return NULL;
    text = arena_copy(arena, text, lexeme.size - (size_t)(text - lexeme.text));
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
    Lexeme code = {LEXEME_END};  // the latest lexeme that is no comment
    for (Scanner before = scanner;; before = scanner) {
        Lexeme lexeme = next_lexeme(&scanner);
        if (lexeme.kind == LEXEME_END)
            return comments;
        if (lexeme.kind != LEXEME_COMMENT) {
            if (code.kind == LEXEME_END || (lexeme.line > code.line && strchr(";{}#", *code.text)))
                statement = before;
            code = lexeme;
            continue;
        }
        const char *request = request_of(arena, lexeme);
        if (!request)
            continue;
        bool ends_line = code.kind != LEXEME_END && code.line == lexeme.line;
        IgnoreComment comment = {.line = lexeme.line, .column = lexeme.column};
        cover_statement(ends_line ? statement : scanner, &comment);
        if (ends_line && comment.last_line < lexeme.line)
            comment.last_line = lexeme.line;
        add_rules(arena, &comments, comment, request);
    }
}
