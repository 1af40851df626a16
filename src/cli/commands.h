// The commands. Each is one file in this folder and one row of the table in commands.c.
// A command that fails fills the Error and returns false: main prints it and exits with its code.
#pragma once

#include "cli/options.h"

typedef bool CommandFunction(Arena *arena, const Options *options, Error *error);

typedef struct Command {
    const char *name;
    const char *operands; // a line for each form of usage
    const char *summary;  // one line
    const char *details;  // a paragraph
    const char *examples; // lines of arguments, a tab, and what they do
    size_t most_operands;
    bool runs_program; // then what follows `--` is the program's, and no operand
    CommandFunction *run;
} Command;

extern const Command commands[COMMAND_COUNT];

// Null, with a suggestion in the error, if there is none of that name.
const Command *command_find(const char *name, Error *error);

CommandFunction command_run;
CommandFunction command_check;
CommandFunction command_fix;
CommandFunction command_tune;
CommandFunction command_probe;
CommandFunction command_report;
CommandFunction command_diff;
CommandFunction command_occupancy;
CommandFunction command_devices;
CommandFunction command_explain;
CommandFunction command_help;
