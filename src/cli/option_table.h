// The table of options: each one's names, the kind of its value, the commands that take it, and its
// help.
#pragma once

#include "cli/options.h"

// What an option's value is, and so the type of its member in Options.
typedef enum OptionKind {
    OPTION_SWITCH,     // bool
    OPTION_CHOICE,     // an enum, in the order of the words in `value`
    OPTION_PATH,       // const char *
    OPTION_COUNT,      // uint64_t, above zero
    OPTION_BYTES,      // uint64_t: 4096, 48K
    OPTION_SECONDS,    // double: 90, 1.5m
    OPTION_FRACTION,   // double
    OPTION_PERCENT,    // double: 5, 5%
    OPTION_SHAPE,      // Dim3: 256, 32x8, 32,8
    OPTION_LIST,       // Strings, one for each use; this and those below may be repeated
    OPTION_DEVICES,    // Strings, split at commas
    OPTION_RULES,      // Strings, split at commas, each the name of a rule
    OPTION_NVCC_WORDS, // Strings, split as a shell would
    OPTION_NVCC_FLAG,  // Strings: the option's letter and its value
} OptionKind;

typedef struct Option {
    const char *name;
    char letter;       // or 0
    const char *value; // as help shows it: "FILE", "warm|cold"; null for a switch
    OptionKind kind;
    size_t offset;     // of its member in Options
    unsigned commands; // a bit for each that takes it; options may share a name if these differ
    bool is_setting;   // warplint.json may give it
    const char *help;
} Option;

extern const Option option_table[]; // ended by a null name

static inline bool option_is_for(const Option *option, CommandId command)
{
    return option->commands >> command & 1;
}
