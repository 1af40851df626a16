// Reduces each line of a program's output to its letters, and compares two outputs by those.
#include "fix/proof/printed.h"

#include "support/bits.h"
#include "support/text.h"

#include <ctype.h>
#include <string.h>

static bool speaks_of_time(Arena *arena, const char *line)
{
    static const char *const words[] = {"time", "sec", "elapsed", "took", " ms ", " us ",
                                        " ns ", " s ", "flop",    "b/s",  "speed"};
    char *spaced = arena_format(arena, " %s ", line);
    for (char *at = spaced; *at; at++)
        *at = isalpha((unsigned char)*at) || *at == '/' ? (char)tolower((unsigned char)*at) : ' ';
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(spaced, words[i]))
            return true;
    return false;
}

static bool is_file_name(const char *word, size_t length)
{
    return memchr(word, '/', length) || memmem(word, length, ".c", 2) ||
           memmem(word, length, ".h", 2);
}

// A line without its numbers, which may be timings or differ in rounding, and without file names,
// which differ in the copy. A closing " 0" stays, as it is how programs count their errors.
static const char *words_of(Arena *arena, const char *line)
{
    Text words = {arena};
    for (const char *at = line; *at;) {
        char *end = (char *)at;
        bool starts_word = at == line || at[-1] == ' ';
        if (starts_word && is_file_name(at, strcspn(at, " ")))
            end += strcspn(at, " ");
        else if (isdigit((unsigned char)*at))
            strtod(at, &end);
        else if (isalpha((unsigned char)*at))
            text_add_bytes(&words, at, 1);
        at = MAX(end, at + 1);
    }
    text_add(&words, text_ends_with(line, " 0") && words.size ? "0" : "");
    return text_string(&words);
}

// The lines that may tell of success or failure: those that have words, and are not about time.
static Strings verdict_lines(Arena *arena, const ProcessResult *result)
{
    Strings all =
        text_split(arena, arena_format(arena, "%s\n%s", result->output, result->errors), '\n');
    Strings lines = {0};
    ARRAY_EACH (line, &all)
        if (*words_of(arena, *line) && !speaks_of_time(arena, *line))
            ARRAY_PUSH(arena, &lines, *line);
    return lines;
}

bool printed_compare(const Program *program, const ProcessResult *expected,
                     const ProcessResult *actual, Error *error)
{
    if (text_equal(expected->output, actual->output) &&
        text_equal(expected->errors, actual->errors))
        return true;
    Arena scratch = {0};
    Strings before = verdict_lines(&scratch, expected), after = verdict_lines(&scratch, actual);
    bool same = true;
    for (size_t i = 0; same && i < MAX(before.count, after.count); i++) {
        const char *old = i < before.count ? before.items[i] : "";
        const char *now = i < after.count ? after.items[i] : "";
        if (!text_equal(words_of(&scratch, old), words_of(&scratch, now)))
            same = error_set(error, "the program prints \"%.70s\" for \"%.70s\"",
                             program_hide_secrets(&scratch, program, now),
                             program_hide_secrets(&scratch, program, old));
    }
    arena_free(&scratch);
    return same;
}
