// The text of --help, made from the tables of commands and options.
#pragma once

#include "cli/command_table.h"

#define USAGE_SUMMARY "find the slow lines of a CUDA program, with no GPU"

enum { USAGE_EXIT_CODES = EXIT_PROGRAM + 1 };
extern const char *const usage_exit_codes[USAGE_EXIT_CODES];

void usage_overview(Text *text);
void usage_of_command(Text *text, CommandId id);
