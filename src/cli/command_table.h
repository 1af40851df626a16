// The table of commands: what each takes, and the words that describe it. Parsing, --help, the man
// page and shell completion all read it.
#pragma once

#include "cli/options.h"

typedef struct Command {
    const char *name;
    const char *operands; // a line for each form of usage
    const char *summary;  // one line
    const char *details;  // a paragraph
    const char *examples; // lines of arguments, a tab, and what they do
    size_t most_operands;
    bool runs_program; // then what follows `--` is the program's, and no operand
} Command;

extern const Command commands[COMMAND_COUNT];

// Null, with a suggestion in the error, if there is none of that name.
const Command *command_find(const char *name, Error *error);
