// A kernel is chosen before it runs, when its symbol is all that is known. So the parts of a name
// that a report adds from the run, which are lines and numbers, are dropped from the pattern.
#include "toolchain/name_patterns.h"

#include "support/text.h"
#include "toolchain/names.h"

#include <fnmatch.h>
#include <string.h>

static const char *without_spaces(Arena *arena, const char *text)
{
    Strings words = text_split(arena, text, ' ');
    return text_join(arena, &words, "");
}

static const char *without_places(Arena *arena, const char *pattern)
{
    Text text = {arena};
    for (const char *at = pattern;
         *at && !text_starts_with(at, NAME_PLACE) && !text_starts_with(at, NAME_NUMBER); at++) {
        size_t digits = *at == ':' ? strspn(at + 1, "0123456789") : 0;
        if (digits)
            at += digits;
        else
            text_add_bytes(&text, at, 1);
    }
    return without_spaces(arena, text_string(&text));
}

// Tries the name with each leading namespace dropped in turn. A star in `parameters` is no
// wildcard.
static bool matches_name(Arena *arena, const char *pattern, const char *name,
                         const char *parameters)
{
    name = without_spaces(arena, name);
    const char *plain = arena_copy(arena, name, strcspn(name, "<"));
    const char *typed = arena_format(arena, "%s%s", name, without_spaces(arena, parameters ?: ""));
    for (size_t start = 0;;) {
        if (!fnmatch(pattern, name + start, 0) || !fnmatch(pattern, plain + start, 0) ||
            text_equal(pattern, name + start) || text_equal(pattern, typed + start))
            return true;
        const char *scope = strstr(plain + start, "::");
        if (!scope)
            return false;
        start = (size_t)(scope - plain) + 2;
    }
}

bool patterns_match_kernel(const char *patterns, const char *symbol)
{
    if (!patterns)
        return true;
    Arena arena = {0};
    const char *brief = name_readable(&arena, symbol), *whole = name_whole(&arena, symbol, 0);
    const char *parameters = name_parameters(&arena, symbol);
    Strings each = text_split(&arena, patterns, '\n');
    bool matches = false;
    ARRAY_EACH (typed, &each) {
        const char *pattern = without_places(&arena, *typed);
        matches |= !fnmatch(*typed, symbol, 0) || matches_name(&arena, pattern, brief, NULL) ||
                   matches_name(&arena, pattern, whole, parameters);
    }
    arena_free(&arena);
    return matches;
}
