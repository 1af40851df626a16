// A launch comment holds words such as `grid=64x64` and `n=4096`. It may also be written with the
// command line's options, so that a launch can be pasted from one to the other.
#include "analysis/check/statement.h"

#include "support/bits.h"
#include "support/file.h"
#include "support/text.h"
#include "toolchain/build.h"

#include <ctype.h>
#include <string.h>

// Line tables put a function at its name, its brace, or a decorator or template line above it.
enum { LINES_BEFORE = 64, LINES_AFTER = 8, LONGEST_PREAMBLE = 64 };

bool statement_add_argument(Arena *arena, Statement *statement, const char *text,
                            const char *folder, Error *error)
{
    const char *value = strchr(text, '=');
    if (!value || value == text || !value[1])
        return error_set(error, "expected NAME=VALUE, such as n=4096 or a=@data.npy, found \"%s\"",
                         text);
    StatedArgument *argument = ARENA_NEW(arena, StatedArgument);
    argument->name = arena_copy(arena, text, value++ - text);
    argument->value = *value == '@' && folder
                          ? arena_format(arena, "@%s", path_join(arena, folder, value + 1))
                          : value;
    ARRAY_PUSH(arena, &statement->arguments, argument);
    return true;
}

static bool read_bytes(const char *text, uint64_t *bytes, Error *error)
{
    char *unit;
    uint64_t count = strtoull(text, &unit, 10);
    if (!isdigit((unsigned char)*text) || count > UINT32_MAX || (*unit && !text_equal(unit, "K")))
        return error_set(error, "expected a size in bytes, such as 4096 or 48K, found \"%s\"",
                         text);
    *bytes = *unit ? 1024 * count : count;
    return true;
}

static bool read_word(Arena *arena, Statement *statement, const char *word, const char *folder,
                      Error *error)
{
    const char *equals = strchr(word, '='), *value = equals ? equals + 1 : "";
    if (text_starts_with(word, "grid="))
        return dim3_parse(value, &statement->grid, error);
    if (text_starts_with(word, "block="))
        return dim3_parse(value, &statement->block, error);
    if (text_starts_with(word, "shared="))
        return read_bytes(value, &statement->shared_bytes, error);
    if (text_starts_with(word, "instantiate="))
        return ARRAY_PUSH(arena, &statement->instantiations, value);
    return statement_add_argument(arena, statement, text_starts_with(word, "arg=") ? value : word,
                                  folder, error);
}

// What follows "warplint: launch" in a comment on this line, or null.
static const char *launch_words(Arena *arena, const char *line)
{
    const char *mark = strstr(line, "warplint:");
    size_t indent = strspn(line, " \t");
    if (!mark || line + indent == mark || mark != line + strspn(line, " \t/*#"))
        return NULL;
    mark += strlen("warplint:");
    mark += strspn(mark, " \t");
    if (!text_starts_with(mark, "launch"))
        return NULL;
    mark += strlen("launch");
    const char *end = strstr(mark, "*/");
    return end ? arena_copy(arena, mark, end - mark) : mark;
}

bool statement_read_comments(Arena *arena, Statement *statement, const char *text,
                             const char *folder, Error *error)
{
    Strings lines = text_split(arena, text, '\n');
    ARRAY_EACH (line, &lines) {
        const char *comment = launch_words(arena, *line);
        Strings words = {0};
        bool understood = !comment || build_split_flags(arena, comment, &words, error);
        for (size_t i = 0; understood && i < words.count; i++) {
            const char *word = words.items[i] + strspn(words.items[i], "-");
            if (word != words.items[i] && !strchr(word, '=') && i + 1 < words.count)
                word = arena_format(arena, "%s=%s", word, words.items[++i]);
            understood = read_word(arena, statement, word, folder, error);
        }
        if (!understood)
            return error_wrap(error, "in the comment `warplint: launch%.*s`",
                              (int)strcspn(comment, "\r"), comment);
    }
    return true;
}

void statement_override(Arena *arena, Statement *statement, const Statement *with)
{
    if (with->grid.x)
        statement->grid = with->grid;
    if (with->block.x)
        statement->block = with->block;
    if (with->shared_bytes)
        statement->shared_bytes = with->shared_bytes;
    ARRAY_EACH (argument, &with->arguments)
        ARRAY_PUSH(arena, &statement->arguments, *argument);
}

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
static Strings read_parameters(Arena *arena, const char *at, bool is_python)
{
    Strings names = {0};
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
            is_compiled_in |= is_python && text_equal(word, "constexpr");
            name = depth || is_settled ? name : word;
            continue;
        }
        char mark = *at++;
        depth += (strchr("([<", mark) != NULL) - (strchr(")]>", mark) != NULL);
        is_settled |= !depth && (mark == '=' || (is_python && mark == ':'));
        if (!depth && !is_settled && (mark == '*' || mark == '&'))
            name = "";
        if ((mark == ',' && !depth) || (depth < 0 && (*name || start[-1] == '*'))) {
            if (!is_compiled_in)
                ARRAY_PUSH(arena, &names, name);
            name = "";
            is_settled = is_compiled_in = false;
        }
    }
    return names;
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
                definition->line = number;
                break;
            }
        }
        at = end + (*end != '\0');
    }
    if (!found)
        return false;
    bool is_python =
        text_starts_with(line_start(text, found) + strspn(line_start(text, found), " \t"), "def ");
    definition->parameters = read_parameters(arena, strchr(found, '(') + 1, is_python);
    definition->preamble = read_preamble(arena, text, found);
    return true;
}
