// Reads launch comments. One holds words such as `grid=64x64` and `n=4096`. It may also be written
// with the command line's options, so that a launch can be pasted from one to the other.
#include "check/statement.h"

#include "support/file.h"
#include "support/text.h"
#include "toolchain/flags.h"

#include <ctype.h>
#include <string.h>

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
        bool understood = !comment || flags_split(arena, comment, &words, error);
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
