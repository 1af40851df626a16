// Finds a kernel's definition in its source. This is plain scanning, so it needs no libclang, and
// serves CUDA, OpenCL C, PTX and Python alike.
#include "check/definition.h"

#include "support/text.h"

#include <ctype.h>
#include <string.h>

// Line tables put a function at its name, its brace, or a decorator or template line above it.
enum { LINES_BEFORE = 64, LINES_AFTER = 8, LONGEST_PREAMBLE = 64 };

static bool is_word_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '$';
}

static const char *skip_comment(const char *at, bool is_python)
{
    if (text_starts_with(at, "//") || (is_python && *at == '#'))
        return strchrnul(at, '\n');
    const char *end = text_starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
    return end ? end + 2 : at;
}

// A parameter's name is its last word outside brackets, before any default or annotation.
// Triton's `constexpr` parameters are compiled in, and so are left out.
static Definition read_parameters(Arena *arena, const char *at, bool is_python)
{
    Definition found = {0};
    Text declaration = {arena};
    const char *name = "";
    bool is_settled = false, is_compiled_in = false;
    for (int depth = 0; depth >= 0 && *at;) {
        const char *start = at;
        if ((at = skip_comment(at, is_python)) != start)
            continue;
        while (is_word_letter(*at))
            at++;
        if (at != start) {
            const char *word = arena_copy(arena, start, at - start);
            text_addf(&declaration, "%s ", word);
            is_compiled_in |= is_python && text_equal(word, "constexpr");
            name = depth || is_settled ? name : word;
            continue;
        }
        char mark = *at++;
        text_add_bytes(&declaration, &mark, 1);
        depth += (strchr("([<", mark) != NULL) - (strchr(")]>", mark) != NULL);
        is_settled |= !depth && (mark == '=' || (is_python && mark == ':'));
        if (!depth && !is_settled && (mark == '*' || mark == '&'))
            name = "";
        if ((mark == ',' && !depth) || (depth < 0 && (*name || start[-1] == '*'))) {
            if (!is_compiled_in)
                ARRAY_PUSH(arena, &found.parameters, name);
            if (!is_python)
                ARRAY_PUSH(arena, &found.declarations, text_string(&declaration));
            declaration = (Text){arena};
            name = "";
            is_settled = is_compiled_in = false;
        }
    }
    return found;
}

Strings definition_declarations(Arena *arena, const char *signature)
{
    const char *at = signature + strlen(signature);
    if (!text_ends_with(signature, ")"))
        return (Strings){0};
    for (int depth = 0; at > signature && (depth += (at[-1] == ')') - (at[-1] == '('));)
        at--;
    return read_parameters(arena, at, false).declarations;
}

static const char *line_start(const char *text, const char *at)
{
    const char *end = memrchr(text, '\n', at - text);
    return end ? end + 1 : text;
}

static const char *read_preamble(Arena *arena, const char *text, const char *name)
{
    const char *start = line_start(text, name);
    for (unsigned i = 0; i < LONGEST_PREAMBLE && start > text; i++) {
        const char *above = line_start(text, start - 1), *first = above + strspn(above, " \t");
        bool is_comment = strchr("/*#", *first);
        if (!is_comment && above + strcspn(above, ";}") < start)
            break;
        start = above;
    }
    return arena_copy(arena, start, name - start);
}

bool definition_find(Arena *arena, const char *text, uint32_t line, const char *name,
                     Definition *definition)
{
    const char *found = NULL, *at = text;
    size_t length = strlen(name);
    for (uint32_t number = 1; *at && number <= (found ? line : line + LINES_AFTER); number++) {
        const char *end = strchrnul(at, '\n'), *comment = memmem(at, end - at, "//", 2);
        const char *word = number + LINES_BEFORE < line ? NULL : at;
        for (; length && word &&
               (word = memmem(word, (comment ? comment : end) - word, name, length));
             word++) {
            if ((word == text || !is_word_letter(word[-1])) &&
                word[length + strspn(word + length, " \t\r\n")] == '(') {
                found = word;
                break;
            }
        }
        at = end + (*end != '\0');
    }
    if (!found)
        return false;
    bool is_python =
        text_starts_with(line_start(text, found) + strspn(line_start(text, found), " \t"), "def ");
    *definition = read_parameters(arena, strchr(found, '(') + 1, is_python);
    definition->preamble = read_preamble(arena, text, found);
    return true;
}
