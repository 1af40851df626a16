// Hides the words of a command line wherever a text repeats them. A compiler splits a flag into
// tokens, and a program takes a URL apart, so whole words would be missed. What is hidden is each
// run of letters and digits in the words.
#include "process/secrets.h"

#include "support/map.h"
#include "support/text.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NUMBER = 12, SHORTEST_SECRET = 3 };

bool secrets_is_plain_number(const char *word)
{
    char *end;
    size_t size = strspn(word, "0123456789.+-eE");
    (void)strtod(word, &end);
    return size && size <= LONGEST_NUMBER && end == word + size && !*end;
}

static size_t run_length(const char *text)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) || text[size] == '_' || text[size] & 0x80)
        size++;
    return size;
}

static void add_runs(Arena *arena, Map *runs, const char *word)
{
    for (size_t size; *word; word += size ? size : 1) {
        char *run = arena_copy(arena, word, size = run_length(word));
        if (size >= SHORTEST_SECRET && !secrets_is_plain_number(run))
            map_put(arena, runs, run, run);
    }
}

const char *secrets_hide(Arena *arena, const Strings *words, const char *text)
{
    if (!text)
        return NULL;
    Map runs = {0};
    ARRAY_EACH (word, words) {
        add_runs(arena, &runs, *word);
        if (text_starts_with(*word, "-D"))
            add_runs(arena, &runs, *word + strlen("-D"));
    }
    Text hidden = {arena};
    for (size_t size; *text; text += size ? size : 1) {
        if ((size = run_length(text)) && map_find(&runs, text, size))
            text_add(&hidden, "***");
        else
            text_add_bytes(&hidden, text, size ? size : 1);
    }
    return text_string(&hidden);
}

const char *secrets_hide_settings(Arena *arena, const Strings *words, const char *line)
{
    const char *comment = line ? strstr(line, "//") : NULL;
    Strings settings = {0};
    ARRAY_EACH (word, words)
        if (comment && strchr(*word, '=') && !strchr(*word, ' '))
            ARRAY_PUSH(arena, &settings, *word);
    return settings.count ? arena_format(arena, "%.*s%s", (int)(comment - line), line,
                                         secrets_hide(arena, &settings, comment))
                          : line;
}
