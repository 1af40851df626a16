// The commands. Each is the file with its name in this folder, and turns the parsed options into
// calls and output. One that fails fills the Error and returns false: main prints that, and exits
// with its code.
//
// To add a command, give it a CommandId (options.h), a row in command_table.c, a function here, and
// a row in main.c.
#pragma once

#include "cli/options.h"

typedef bool CommandFunction(Arena *arena, const Options *options, Error *error);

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
