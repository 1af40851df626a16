// Parses and checks the value of an option. The kinds of number differ only in their row of one
// table.
#include "cli/option_value.h"

#include "report/report.h"
#include "rules/registry.h"
#include "support/bits.h"
#include "toolchain/flags.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct NumberUnit {
    const char *suffix;
    double scale;
} NumberUnit;

typedef struct NumberKind {
    const char *expected;
    bool is_whole, may_be_zero;
    NumberUnit units[6];
} NumberKind;

static const NumberKind number_kinds[] = {
    [OPTION_COUNT] = {"a whole number above zero", true, false},
    [OPTION_BYTES] = {"a size in bytes, such as 4096 or 48K",
                      true,
                      true,
                      {{"B", 1}, {"K", 1024}, {"KB", 1024}, {"KiB", 1024}}},
    [OPTION_SECONDS] = {"a time in seconds, such as 90 or 1.5m",
                        false,
                        false,
                        {{"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}}},
    [OPTION_FRACTION] = {"a fraction, such as 1e-4", false, true, {{"%", 0.01}}},
    [OPTION_PERCENT] = {"a percentage, such as 5%", false, true, {{"%", 1}}},
};

static bool set_number(const NumberKind *kind, const char *text, void *member, Error *error)
{
    char *suffix;
    double value = strtod(text, &suffix);
    bool is_valid = suffix != text && !*suffix;
    for (const NumberUnit *unit = kind->units; suffix != text && unit->suffix; unit++)
        if (strcasecmp(suffix + (*suffix == ' '), unit->suffix) == 0) {
            value *= unit->scale;
            is_valid = true;
        }
    is_valid &= (value > 0 || (value == 0 && kind->may_be_zero)) && value < 0x1p53;
    if (!is_valid || (kind->is_whole && value != floor(value)))
        return error_set(error, "expected %s, found \"%s\"", kind->expected, text);
    if (kind->is_whole)
        *(uint64_t *)member = (uint64_t)value;
    else
        *(double *)member = value;
    return true;
}

static bool set_choice(Arena *arena, const char *choices, const char *text, unsigned *member,
                       Error *error)
{
    Strings words = text_split(arena, choices, '|');
    for (unsigned i = 0; i < words.count; i++)
        if (strcasecmp(words.items[i], text) == 0) {
            *member = i;
            return true;
        }
    const char *meant = text_closest(text, words.items, words.count);
    return error_set(error, "expected one of %s, found \"%s\"%s", text_join(arena, &words, ", "),
                     text, meant ? arena_format(arena, "; did you mean %s?", meant) : "");
}

static bool add_names(Arena *arena, OptionKind kind, const char *text, Strings *list, Error *error)
{
    Strings names = text_split(arena, text, ',');
    size_t before = list->count;
    ARRAY_EACH (part, &names) {
        const char *name = *part + strspn(*part, " ");
        if (*name && kind == OPTION_RULES && !text_equal(name, REPORT_UNUSED_IGNORE) &&
            !rules_find(name, error))
            return false;
        if (*name)
            ARRAY_PUSH(arena, list, name);
    }
    return list->count > before || error_set(error, "expected a name, found \"%s\"", text);
}

bool option_set(Arena *arena, const Option *option, const char *value, Options *options,
                Error *error)
{
    void *member = (char *)options + option->offset;
    Strings *list = member;
    if (value && !*value && option->kind != OPTION_NVCC_WORDS)
        return error_set(error, "the value is empty");
    switch (option->kind) {
    case OPTION_SWITCH: *(bool *)member = true; return true;
    case OPTION_PATH: *(const char **)member = value; return true;
    case OPTION_LIST: ARRAY_PUSH(arena, list, value); return true;
    case OPTION_NVCC_FLAG:
        ARRAY_PUSH(arena, list, arena_format(arena, "-%c%s", option->letter, value));
        return true;
    case OPTION_NVCC_WORDS: return flags_split(arena, value, list, error);
    case OPTION_CHOICE: return set_choice(arena, option->value, value, member, error);
    case OPTION_SHAPE: return dim3_parse(value, member, error);
    case OPTION_DEVICES:
    case OPTION_RULES: return add_names(arena, option->kind, value, list, error);
    default: return set_number(&number_kinds[option->kind], value, member, error);
    }
}
